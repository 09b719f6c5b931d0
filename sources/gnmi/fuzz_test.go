package gnmi

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/proto"

	"railscope/fabric"
	"railscope/internal/dev/loadgen"
	"railscope/sources"
)

// FuzzDecoder holds the walk to what the generated decoder makes of the same bytes.
func FuzzDecoder(f *testing.F) {
	for _, c := range wireCases {
		f.Add(fromText(f, c.response))
	}
	f.Add(loadgen.Sample(loadgen.Grouped, 1, 9)[0])
	// Encodings that are joined merge, which the walk leaves to the slow path.
	f.Add(append(fromText(f, wireCases["whole path"].response), fromText(f, wireCases["atomic"].response)...))
	f.Fuzz(func(t *testing.T, msg []byte) {
		sink, err := decodeTwice(t, msg)
		var response pb.SubscribeResponse
		if len(msg) > maxPathBytes || proto.Unmarshal(msg, &response) != nil {
			return // the walk may read more, such as text that is not UTF-8
		}
		if want, ok := oracle(&response); ok {
			if diff := cmp.Diff(want, sink.events); err != nil || diff != "" {
				t.Errorf("error %v; events (-generated +walked):\n%s", err, diff)
			}
		}
	})
}

// oracle gives the events of a response that has typed values only.
//
//nolint:staticcheck // It must see deprecated fields.
func oracle(response *pb.SubscribeResponse) (events []string, ok bool) {
	n := response.GetUpdate()
	prefix, err := fromProto(n.GetPrefix())
	if err != nil || response.GetError() != nil || lacksKey(prefix) >= 0 {
		return nil, false
	}
	keyed := strings.Contains(fmt.Sprintf("%#v", prefix), "fabric.Key{")
	for _, p := range n.GetDelete() {
		path, err := fromProto(p)
		if err != nil {
			return nil, false
		}
		if len(path) > 0 || keyed {
			events = append(events, "delete "+slices.Concat(prefix, path).String())
		}
	}
	var paths, values []string
	for _, u := range n.GetUpdate() {
		path, err := fromProto(u.GetPath())
		if u.GetVal().GetValue() == nil && u.GetValue() == nil {
			continue
		}
		value, ok := oracleValue(u.GetVal())
		if err != nil || !ok {
			return nil, false
		}
		paths, values = append(paths, slices.Concat(prefix, path).String()), append(values, spell(value))
	}
	for i, path := range paths {
		if !slices.Contains(paths[i+1:], path) {
			events = append(events, fmt.Sprintf("%d %s %s", n.GetTimestamp(), path, values[i]))
		}
	}
	if n.GetAtomic() && len(paths) > 0 && len(prefix) > 0 {
		events = append(events, "prune "+prefix.String())
	} else if n.GetAtomic() && keyed {
		events = append(events, "delete "+prefix.String())
	}
	return events, true
}

//nolint:staticcheck // It must see deprecated fields.
func oracleValue(val *pb.TypedValue) (fabric.Reading, bool) {
	switch v := val.GetValue().(type) {
	case *pb.TypedValue_UintVal:
		return fabric.UintReading(0, v.UintVal), true
	case *pb.TypedValue_IntVal:
		return signed(v.IntVal), true
	case *pb.TypedValue_DoubleVal:
		return fabric.FloatReading(0, v.DoubleVal), true
	case *pb.TypedValue_FloatVal:
		return fabric.FloatReading(0, widen(v.FloatVal)), true
	case *pb.TypedValue_DecimalVal:
		if v.DecimalVal.GetPrecision() == 0 {
			return signed(v.DecimalVal.GetDigits()), true
		}
		return fabric.FloatReading(0, float64(v.DecimalVal.GetDigits())/math.Pow10(int(v.DecimalVal.GetPrecision()))), true
	case *pb.TypedValue_BoolVal:
		return fabric.TextReading(0, strconv.FormatBool(v.BoolVal)), true
	case *pb.TypedValue_StringVal, *pb.TypedValue_AsciiVal:
		return fabric.TextReading(0, val.GetStringVal()+val.GetAsciiVal()), true
	case *pb.TypedValue_BytesVal:
		return fabric.Reading{Kind: fabric.Binary, Data: v.BytesVal}, true
	}
	return fabric.Reading{}, false
}

// FuzzJSON checks that the spacing of valid JSON makes no difference, and that no object is refused.
func FuzzJSON(f *testing.F) {
	for _, c := range jsonCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		sink, err := decodeTwice(t, encoded(carrying(subtree("/p", text))))
		spaced, invalid := json.MarshalIndent(json.RawMessage(text), "", "\t")
		var tree any
		if invalid != nil || json.Unmarshal(spaced, &tree) != nil || strings.ContainsAny(string(spaced), `\`) || len(text) > 2*maxJSONDepth {
			return
		}
		if err != nil && !strings.Contains(text, "[") {
			t.Errorf("valid JSON was refused: %v", err)
		}
		again, _ := decodeTwice(t, encoded(carrying(subtree("/p", string(spaced)))))
		if diff := cmp.Diff(sink.events, again.events); diff != "" {
			t.Errorf("spacing changed the result:\n%s", diff)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(`[{"syncResponse": true}, ` + savedResponse + `]`)
	f.Add(`{"COUNTERS_PORT_NAME_MAP": {"Ethernet0": "oid:0x1"}, "COUNTERS:oid:0x1": {"SAI_PORT_STAT_IF_IN_OCTETS": "1"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		sink := newRecorder()
		err := Read("f", []byte(text), sink)
		if errors.Is(err, sources.ErrOtherFormat) && len(sink.paths)+len(sink.events) > 0 {
			t.Errorf("a file of another format gave %q", sink.events)
		}
	})
}

func FuzzFraming(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x02ab\x00\x00\x00\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, body []byte) {
		c := call{response: &http.Response{Request: new(http.Request)}, body: bufio.NewReaderSize(bytes.NewReader(body), readBufferBytes)}
		defer c.decodePermit.release()
		rest := body
		for c.receive(func(msg []byte) {
			if !bytes.HasPrefix(rest[frameHeaderBytes:], msg) {
				t.Fatalf("%x is not the next message of %x", msg, rest)
			}
			rest = rest[frameHeaderBytes+len(msg):]
		}) == nil {
			continue
		}
	})
}
