package gnmi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"railscope/fabric"
	"railscope/internal/support/usertext"
	"railscope/sources"
)

// Read is a sources.Reader for SubscribeResponses in protobuf JSON (one, an array, or one a line),
// and for SONiC's replies and database dumps.
func Read(name string, data []byte, sink fabric.Sink) error {
	data = bytes.TrimSpace(usertext.Decode(data))
	responses := startsResponse(bytes.TrimPrefix(data, []byte("[")))
	if responses && len(data) > maxFileBytes {
		return fmt.Errorf("the file is over the limit of %d MiB; split it", maxFileBytes>>20)
	}
	if responses {
		return readResponses(data, newDecoder(sink, new(sync.Mutex)))
	}
	if len(data) <= maxMessageBytes {
		if response := sonicResponse(name, data); response != nil {
			return decodeMessage(response, newDecoder(sink, new(sync.Mutex)))
		}
	}
	return sources.ErrOtherFormat
}

func readResponses(data []byte, d *decoder) error {
	documents := json.NewDecoder(bytes.NewReader(data))
	array := data[0] == '['
	if array {
		_, _ = documents.Token() // the bracket
	}
	for n := 1; ; n++ {
		err := readResponse(documents, d)
		if array && err == nil && !documents.More() {
			_, err = documents.Token()
			if err == nil && !documents.More() {
				return nil
			}
			err = errors.New("the array does not end where the file does")
		}
		if errors.Is(err, io.EOF) && !array {
			return nil
		}
		if err != nil {
			return fmt.Errorf("gNMI response %d: %w; save the output again, whole and as protobuf JSON", n, err)
		}
	}
}

// startsResponse reports whether the first object that has members has one of a SubscribeResponse.
func startsResponse(data []byte) bool {
	s := scanner{data: data}
	for s.peek() == '{' && !s.open('}') {
		if s.peek() == ',' {
			s.pos++
		}
	}
	for more := s.pos > 0; more; more = s.more('}') {
		name := string(s.name())
		startsUpdate := name == "update" && s.peek() == '{'
		if startsUpdate || name == "syncResponse" || name == "sync_response" {
			return true
		}
		if name != "extension" || s.peek() != '[' {
			break
		}
		s.skipContainer()
	}
	return false
}

func readResponse(documents *json.Decoder, d *decoder) error {
	var raw json.RawMessage
	err := documents.Decode(&raw)
	if err != nil {
		return err
	}
	var response pb.SubscribeResponse
	err = protojson.Unmarshal(raw, &response)
	if err != nil {
		return err
	}
	return decodeMessage(&response, d)
}

func decodeMessage(response *pb.SubscribeResponse, d *decoder) error {
	msg, err := proto.Marshal(response)
	if err != nil {
		return err
	}
	if len(msg) > maxMessageBytes {
		return fmt.Errorf("a message is over the limit of %d MiB", maxMessageBytes>>20)
	}
	_, err = d.decode(msg)
	if err != nil {
		d.sink.Problem(partMessages, err)
	}
	return nil
}
