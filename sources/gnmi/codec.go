package gnmi

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// A borrower is received into in place of a message. It may use the bytes until it returns.
type borrower interface{ borrow(msg []byte) }

// codec is the protobuf codec, except that it lends a borrower gRPC's own buffer.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

// Name is empty to keep the content type at plain application/grpc, which every proxy routes.
func (codec) Name() string { return "" }

func (c codec) Unmarshal(data mem.BufferSlice, into any) error {
	b, ok := into.(borrower)
	switch {
	case !ok:
		return c.CodecV2.Unmarshal(data, into)
	case len(data) == 1:
		b.borrow(data[0].ReadOnlyData())
	default:
		whole := data.MaterializeToBuffer(mem.DefaultBufferPool())
		b.borrow(whole.ReadOnlyData())
		whole.Free()
	}
	return nil
}
