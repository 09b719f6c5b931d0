package recording

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"railscope/fabric"
)

// tap is a Sink that records all that passes through it. It has slots of its own, so that paths
// which mean nothing to today's profile are saved too, and outlast the next sink's epochs.
type tap struct {
	fabric.Sink
	recorder *Recorder
	head     []byte

	mu       sync.Mutex
	slots    map[string]fabric.Slot
	paths    []tappedPath // by slot, less one
	body     []byte
	onward   []fabric.Reading
	lastDown string
}

type tappedPath struct {
	// opening is the path's update up to its value.
	opening []byte
	onward  fabric.Slot
}

func newTap(recorder *Recorder, device, kind string, next fabric.Sink) *tap {
	head := fmt.Appendf(nil, `"source":%s,"source-kind":%s`, appendQuoted(nil, device), appendQuoted(nil, kind))
	return &tap{Sink: next, recorder: recorder, head: head, slots: map[string]fabric.Slot{}}
}

// Plan records the models, from which a replay detects the same profile.
func (t *tap) Plan(models []string) fabric.Plan {
	if len(models) > 0 {
		t.recordList("models", models...)
	}
	return t.Sink.Plan(models)
}

func (t *tap) Resolve(path fabric.Path) fabric.Slot {
	text := strings.TrimPrefix(path.String(), "/")
	t.mu.Lock()
	defer t.mu.Unlock()
	slot, ok := t.slots[text]
	if !ok {
		if len(t.paths) == maxPaths || len(text) > maxPathBytes {
			t.Problem("recording", fmt.Errorf("paths past the limits of %d a device and %d bytes each are not recorded",
				maxPaths, maxPathBytes))
			return fabric.NoSlot
		}
		t.paths = append(t.paths, tappedPath{opening: updateOpening(text, path)})
		slot = fabric.Slot(len(t.paths))
		t.slots[text] = slot
	}
	t.paths[slot-1].onward = t.Sink.Resolve(path)
	return slot
}

func updateOpening(text string, path fabric.Path) []byte {
	names := make([]string, len(path))
	for i, elem := range path {
		names[i] = elem.Name
	}
	return fmt.Appendf(nil, `{"Path":%s,"values":{%s:`, appendQuoted(nil, text), appendQuoted(nil, strings.Join(names, "/")))
}

func (t *tap) Write(stamp int64, readings []fabric.Reading) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastDown, t.onward = "", append(t.onward[:0], readings...)
	t.body = fmt.Appendf(t.body[:0], `,"timestamp":%d,"updates":[`, stamp)
	opening := len(t.body)
	for i, reading := range readings {
		if reading.Slot == fabric.NoSlot {
			continue
		}
		path := &t.paths[reading.Slot-1]
		t.onward[i].Slot = path.onward
		if len(t.body) > maxRecordBytes/2 {
			t.recordUpdates(opening)
		}
		t.body = append(appendValue(append(t.body, path.opening...), reading), ',')
	}
	t.recordUpdates(opening)
	t.Sink.Write(stamp, t.onward)
}

// recordUpdates saves the updates in body, which start at opening, and leaves it ready for more.
func (t *tap) recordUpdates(opening int) {
	if len(t.body) > opening {
		t.body[len(t.body)-1] = ']'
		t.recorder.add(t.head, t.body)
		t.body = t.body[:opening]
	}
}

func (t *tap) Delete(path fabric.Path) {
	t.recordList("deletes", path.String())
	t.Sink.Delete(path)
}

func (t *tap) Prune(path fabric.Path) {
	t.recordList("prunes", path.String())
	t.Sink.Prune(path)
}

func (t *tap) Down(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && err.Error() != t.lastDown {
		t.lastDown = err.Error()
		t.recorder.add(t.head, appendQuoted([]byte(`,"down":`), t.lastDown))
	}
	t.Sink.Down(err)
}

func (t *tap) recordList(field string, items ...string) {
	body := fmt.Appendf(nil, `,%q:[`, field)
	for _, item := range items {
		body = append(appendQuoted(body, item), ',')
	}
	body[len(body)-1] = ']'
	t.recorder.add(t.head, body)
}

// appendValue ends an update so that it reads back as the same kind and bits.
func appendValue(b []byte, reading fabric.Reading) []byte {
	switch x := math.Float64frombits(reading.Bits); {
	case reading.Kind == fabric.Uint:
		b = strconv.AppendUint(b, reading.Bits, 10)
	case reading.Kind == fabric.Text:
		b = appendQuoted(b, reading.Data)
	case reading.Kind == fabric.Binary:
		return fmt.Appendf(b, `%q},"form":%q}`, base64.StdEncoding.EncodeToString(reading.Data), formBinary)
	case math.IsNaN(x) || math.IsInf(x, 0):
		return fmt.Appendf(b, `"%v"},"form":%q}`, x, formFloat)
	default:
		start := len(b)
		b = strconv.AppendFloat(b, x, 'g', -1, 64)
		if !bytes.ContainsAny(b[start:], ".e") {
			b = append(b, ".0"...)
		}
	}
	return append(b, "}}"...)
}

func appendQuoted[T string | []byte](b []byte, text T) []byte {
	b, _ = jsontext.AppendQuote(b, text) // fails only on bad UTF-8, which it replaces
	return b
}
