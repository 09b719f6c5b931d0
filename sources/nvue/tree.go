package nvue

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"railscope/fabric"
)

const (
	maxBody  = 32 << 20
	maxDepth = 32
	// maxPaths bounds the leaves of one response, and the slots remembered.
	maxPaths = 500_000
	maxPorts = 2048
)

// tree is a JSON object: NVUE has no arrays, and its keys are data as often as they are names.
type tree = map[string]any

var errTooLarge = fmt.Errorf("the response is larger than the limit of %d MiB; check that it comes from NVUE", maxBody>>20)

func decode(data []byte) (tree, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // counters need all 64 bits
	var t tree
	err := decoder.Decode(&t)
	if err != nil {
		return nil, err
	}
	if t == nil || decoder.More() {
		return nil, errors.New("it is not one JSON object")
	}
	return t, nil
}

func checkSize(t tree) error {
	leaves := 0
	var shallow func(t tree, depth int) bool
	shallow = func(t tree, depth int) bool {
		for _, value := range t {
			if child, ok := value.(tree); !ok {
				leaves++
			} else if depth == maxDepth || !shallow(child, depth+1) {
				return false
			}
		}
		return true
	}
	if !shallow(t, 1) || leaves > maxPaths {
		return fmt.Errorf("the response is past the limits of %d levels and %d values; check that it comes from NVUE", maxDepth, maxPaths)
	}
	return nil
}

// at returns the object under some keys, or nil.
func at(t tree, keys ...string) tree {
	for _, key := range keys {
		t, _ = t[key].(tree)
	}
	return t
}

// textAt returns the string or number under some keys, or nothing.
func textAt(t tree, keys ...string) string {
	last := len(keys) - 1
	switch value := at(t, keys[:last]...)[keys[last]].(type) {
	case string:
		return value
	case json.Number:
		return value.String()
	}
	return ""
}

func hasAny(t tree, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return t[key] != nil })
}

// keepOnly removes all other keys from t.
func keepOnly(t tree, keys ...string) {
	maps.DeleteFunc(t, func(key string, _ any) bool { return !slices.Contains(keys, key) })
}

func pathOf(resource string) fabric.Path {
	var path fabric.Path
	for name := range strings.SplitSeq(strings.TrimPrefix(resource, "/"), "/") {
		path = append(path, fabric.Elem{Name: name})
	}
	return path
}

// writer hands the leaves of responses to a sink. A leaf's path is its resource, then its keys.
type writer struct {
	sink     fabric.Sink
	epoch    uint64
	slots    map[string]fabric.Slot
	readings []fabric.Reading
}

func (w *writer) write(resource string, t tree) {
	// Resolving a path can itself start an epoch, when it settles the profile.
	for range 3 {
		if epoch := w.sink.Epoch(); w.slots == nil || epoch != w.epoch || len(w.slots) > maxPaths {
			w.epoch, w.slots = epoch, map[string]fabric.Slot{}
		}
		w.readings = w.readings[:0]
		w.walk(pathOf(resource), []byte(resource), t)
		if w.sink.Epoch() == w.epoch {
			break
		}
	}
	w.sink.Write(0, w.readings) // responses carry no time
}

func (w *writer) walk(path fabric.Path, id []byte, t tree) {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		path, id := append(path, fabric.Elem{Name: key}), append(append(id, 0), key...)
		switch value := t[key].(type) {
		case tree:
			w.walk(path, id, value)
		case string:
			w.readings = append(w.readings, fabric.TextReading(w.slot(path, id), value))
		case bool:
			w.readings = append(w.readings, fabric.TextReading(w.slot(path, id), strconv.FormatBool(value)))
		case json.Number:
			w.readings = append(w.readings, numberReading(w.slot(path, id), value))
		}
	}
}

func (w *writer) slot(path fabric.Path, id []byte) fabric.Slot {
	slot, ok := w.slots[string(id)]
	if !ok {
		slot = w.sink.Resolve(path)
		w.slots[string(id)] = slot
	}
	return slot
}

func numberReading(slot fabric.Slot, number json.Number) fabric.Reading {
	n, err := strconv.ParseUint(number.String(), 10, 64)
	if err == nil {
		return fabric.UintReading(slot, n)
	}
	x, _ := number.Float64() // out of range comes back infinite, which no profile accepts
	return fabric.FloatReading(slot, x)
}
