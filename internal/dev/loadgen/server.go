package loadgen

import (
	"context"
	"slices"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

func (s *Switch) serve(ctx context.Context) {
	server := s.newServer()
	go func() { _ = server.Serve(s.listener) }() // it fails only once stopped
	<-ctx.Done()
	server.Stop()
	_ = s.listener.Close() // in case Serve has not begun
}

func (s *Switch) newServer() *grpc.Server {
	server := grpc.NewServer(grpc.ForceServerCodecV2(passBuffers{encoding.GetCodecV2(proto.Name)}), grpc.WaitForHandlers(true))
	pb.RegisterGNMIServer(server, service{s: s})
	return server
}

// passBuffers sends an encoded message as it is.
type passBuffers struct{ encoding.CodecV2 }

func (c passBuffers) Marshal(v any) (mem.BufferSlice, error) {
	if buffer, ok := v.(mem.Buffer); ok {
		return mem.BufferSlice{buffer}, nil
	}
	return c.CodecV2.Marshal(v)
}

type service struct {
	pb.UnimplementedGNMIServer
	s *Switch
}

func (service) Capabilities(context.Context, *pb.CapabilityRequest) (*pb.CapabilityResponse, error) {
	return &pb.CapabilityResponse{
		SupportedModels:    []*pb.ModelData{{Name: "openconfig-interfaces"}, {Name: "openconfig-qos"}},
		SupportedEncodings: []pb.Encoding{pb.Encoding_PROTO, pb.Encoding_JSON_IETF},
	}, nil
}

func (v service) Subscribe(call pb.GNMI_SubscribeServer) error {
	request, err := call.Recv()
	if err != nil {
		return err
	}
	return v.s.stream(call.Context(), request, func(block []byte) error {
		for block = slices.Clone(block); len(block) > 0; { // gRPC sends later
			end := grpcHeaderBytes + messageBytes(block)
			err := call.SendMsg(mem.SliceBuffer(block[grpcHeaderBytes:end]))
			if err != nil {
				return err
			}
			block = block[end:]
		}
		return nil
	})
}
