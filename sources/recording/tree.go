package recording

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strings"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/encoding/protojson"

	"railscope/fabric"
	"railscope/sources/gnmi"
)

// addTree adds the leaves of a JSON value under path. JSON does not mark the keys of
// lists, so the gNMI source walks it: a replay must find the keys that a live stream does.
func (d *decoder) addTree(path *knownPath, value []byte) error {
	if reading, ok := typedValue(value); ok {
		d.add(path, reading)
		return nil
	}
	update := &pb.Update{Path: &pb.Path{}, Val: &pb.TypedValue{Value: &pb.TypedValue_JsonVal{JsonVal: value}}}
	for _, elem := range join(d.record.prefix, path) {
		keys := map[string]string{}
		for _, key := range elem.Keys {
			keys[key.Name] = key.Value
		}
		update.Path.Elem = append(update.Path.Elem, &pb.PathElem{Name: elem.Name, Key: keys})
	}
	message, err := protojson.Marshal(&pb.SubscribeResponse{
		Response: &pb.SubscribeResponse_Update{Update: &pb.Notification{Update: []*pb.Update{update}}},
	})
	if err != nil {
		return err
	}
	sink := &leaves{decoder: d}
	err = gnmi.Read("", message, sink)
	if err != nil {
		return err
	}
	return sink.err
}

// leaves is a Sink that adds what it gets to the decoder's record.
type leaves struct {
	*decoder
	paths []*knownPath
	err   error
}

func (l *leaves) Resolve(path fabric.Path) fabric.Slot {
	below := path[min(len(path), len(l.record.prefix.Path)):]
	known, err := l.table.parse([]byte(below.String()), true)
	if err != nil {
		l.err = err
		return fabric.NoSlot
	}
	l.paths = append(l.paths, known)
	return fabric.Slot(len(l.paths))
}

func (l *leaves) Write(_ int64, readings []fabric.Reading) {
	for _, reading := range readings {
		if reading.Slot != fabric.NoSlot {
			reading.Data = l.keep(reading.Data)
			l.add(l.paths[reading.Slot-1], reading)
		}
	}
}

func (l *leaves) Problem(_ string, err error) {
	if err != nil {
		l.err = err
	}
}

func (*leaves) Plan([]string) fabric.Plan { return fabric.Plan{} }
func (*leaves) Epoch() uint64             { return 0 }
func (*leaves) Delete(fabric.Path)        {}
func (*leaves) Prune(fabric.Path)         {}
func (*leaves) Down(error)                {}

// typedValue undoes how gnmic prints the protobuf messages for a decimal and a leaf-list.
func typedValue(value []byte) (reading fabric.Reading, ok bool) {
	start := bytes.TrimLeft(value, "{ \t\r\n")
	if !slices.ContainsFunc([]string{`"digits"`, `"precision"`, `"element"`}, func(name string) bool { return bytes.HasPrefix(start, []byte(name)) }) {
		return reading, false
	}
	var typed struct {
		Digits, Precision float64
		Element           []struct{ Value map[string]json.RawMessage }
	}
	in := json.NewDecoder(bytes.NewReader(value))
	in.DisallowUnknownFields()
	err := in.Decode(&typed)
	if err != nil {
		return reading, false
	}
	if typed.Element == nil {
		return fabric.FloatReading(fabric.NoSlot, typed.Digits/math.Pow(10, typed.Precision)), true
	}
	var items []string
	for _, element := range typed.Element {
		for _, item := range element.Value {
			if item[0] == '"' {
				item = unquote(item)
			}
			items = append(items, string(item))
		}
	}
	return fabric.TextReading(fabric.NoSlot, strings.Join(items, ",")), true
}
