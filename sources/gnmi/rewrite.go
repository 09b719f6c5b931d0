package gnmi

import (
	"cmp"
	"fmt"
	"slices"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"railscope/fabric"
)

// A reportedError is one that the device put in a response, where newer ones end the call with it.
type reportedError struct{ error }

func (e reportedError) Unwrap() error { return e.error }

// rewrite is the slow path. It reads a response with the generated decoder, and encodes it
// again in the one form that the walk knows.
//
//nolint:staticcheck // Reading deprecated fields is its job.
func rewrite(msg []byte) ([]byte, error) {
	var response pb.SubscribeResponse
	err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(msg, &response)
	if err != nil {
		return nil, fmt.Errorf("unreadable gNMI response: %w", err)
	}
	if e := response.GetError(); e != nil {
		return nil, reportedError{status.Error(cmp.Or(codes.Code(e.GetCode()), codes.Unknown), e.GetMessage())}
	}
	for _, u := range response.GetUpdate().GetUpdate() {
		if u.GetVal().GetValue() == nil && u.GetValue() != nil {
			u.Val = typedValue(u.GetValue().GetType(), u.GetValue().GetValue())
		}
		u.Value = nil
	}
	supplyKey(response.GetUpdate())
	return proto.Marshal(&response)
}

func typedValue(encoding pb.Encoding, value []byte) *pb.TypedValue {
	if encoding == pb.Encoding_JSON || encoding == pb.Encoding_JSON_IETF {
		return &pb.TypedValue{Value: &pb.TypedValue_JsonVal{JsonVal: value}}
	}
	if encoding == pb.Encoding_ASCII {
		return &pb.TypedValue{Value: &pb.TypedValue_AsciiVal{AsciiVal: string(value)}}
	}
	return &pb.TypedValue{Value: &pb.TypedValue_BytesVal{BytesVal: value}}
}

// lacksKey returns the position of a list that has no key, or -1. With no schema at hand,
// a list is known by OpenConfig's habit of putting it in a container named for its plural.
func lacksKey(path fabric.Path) int {
	for i := 1; i < len(path); i++ {
		if len(path[i].Keys) == 0 && path[i-1].Name == path[i].Name+"s" {
			return i
		}
	}
	return -1
}

// supplyKey gives a keyless list in the prefix the key that came as a leaf.
func supplyKey(n *pb.Notification) {
	prefix, err := fromProto(n.GetPrefix())
	list := lacksKey(prefix)
	if err != nil || list < 0 {
		return
	}
	var key fabric.Key
	best := len(keyNames)
	for _, u := range n.GetUpdate() {
		elems := u.GetPath().GetElem()
		if len(elems) != 1 {
			continue
		}
		name, value := withoutModule(elems[0].GetName()), u.GetVal().GetStringVal()
		if number, ok := u.GetVal().GetValue().(*pb.TypedValue_UintVal); ok {
			value = fmt.Sprint(number.UintVal)
		}
		if rank := slices.Index(keyNames, name); rank >= 0 && rank < best && value != "" {
			key, best = fabric.Key{Name: name, Value: value}, rank
		}
	}
	if key.Name != "" {
		prefix[list].Keys = []fabric.Key{key}
		n.Prefix = toProto(prefix)
	}
}
