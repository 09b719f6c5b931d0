package recording

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"railscope/fabric"
)

// addTree adds the leaves of a JSON subtree under path.
func (d *decoder) addTree(path *knownPath, value []byte) error {
	in := json.NewDecoder(bytes.NewReader(value))
	in.UseNumber()
	var tree any
	if err := in.Decode(&tree); err != nil {
		return err
	}
	return d.addNode(slices.Clone(path.Path), tree)
}

func (d *decoder) addNode(path fabric.Path, node any) error {
	switch node := plainValue(node).(type) {
	case nil:
		return nil
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			if err := d.addNode(append(path, fabric.Elem{Name: localName(name)}), node[name]); err != nil {
				return err
			}
		}
		return nil
	case []any:
		return d.addList(path, node)
	case json.Number:
		return d.addLeaf(path, scalarReading([]byte(node)))
	default:
		return d.addLeaf(path, fabric.TextReading(fabric.NoSlot, fmt.Sprint(node)))
	}
}

func (d *decoder) addLeaf(path fabric.Path, reading fabric.Reading) error {
	known, err := d.table.parse([]byte(path.String()), true)
	d.add(known, reading)
	return err
}

// addList gives the entries of a list their keys, and joins the items of a leaf-list with commas.
func (d *decoder) addList(path fabric.Path, list []any) error {
	var items []string
	for _, item := range list {
		entry, ok := plainValue(item).(map[string]any)
		if !ok {
			if item != nil {
				items = append(items, fmt.Sprint(plainValue(item)))
			}
			continue
		}
		keyed := slices.Clone(path)
		if last := len(keyed) - 1; last >= 0 && len(keyed[last].Keys) == 0 {
			keyed[last].Keys = keysOf(entry)
		}
		if err := d.addNode(keyed, entry); err != nil {
			return err
		}
	}
	if len(items) == 0 {
		return nil
	}
	return d.addLeaf(path, fabric.TextReading(fabric.NoSlot, strings.Join(items, ",")))
}

// keysOf follows OpenConfig, in which only keys stand directly in an entry.
func keysOf(entry map[string]any) (keys []fabric.Key) {
	for _, name := range slices.Sorted(maps.Keys(entry)) {
		switch value := entry[name].(type) {
		case string, json.Number:
			keys = append(keys, fabric.Key{Name: localName(name), Value: fmt.Sprint(value)})
		}
	}
	return keys
}

// plainValue undoes how gnmic prints the protobuf messages for decimals and leaf-lists.
func plainValue(node any) any {
	object, ok := node.(map[string]any)
	if !ok || len(object) > 2 {
		return node
	}
	if list, ok := object["element"].([]any); ok && len(object) == 1 {
		return list
	}
	if typed, ok := object["Value"].(map[string]any); ok && len(object) == 1 && len(typed) == 1 {
		for _, value := range typed {
			return plainValue(value)
		}
	}
	// Either field is left out when it is zero.
	digits, hasDigits := object["digits"].(json.Number)
	precision, hasPrecision := object["precision"].(json.Number)
	if (hasDigits && hasPrecision) || (len(object) == 1 && (hasDigits || hasPrecision)) {
		n, _ := digits.Float64()
		places, _ := precision.Float64()
		return json.Number(fmt.Sprint(n / math.Pow(10, places)))
	}
	return node
}
