package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"railscope/internal/sheet"
)

const (
	ownLayout    = "railscope"
	legacyLayout = "NVIDIA legacy"
	netboxLayout = "NetBox"
)

func required(name string, headers ...string) sheet.Column {
	return sheet.Column{Name: name, Headers: headers, Required: true}
}

func optional(name string, headers ...string) sheet.Column {
	return sheet.Column{Name: name, Headers: headers}
}

// layout adds the columns that any format may have.
func layout(name string, columns ...sheet.Column) sheet.Layout {
	return sheet.Layout{Name: name, Columns: append(columns,
		optional("rail", "rail", "rail id", "rail number"),
		optional("plane", "plane", "plane id", "plane number"),
		optional("pod"),
		optional("length", "length", "cable length", "length m", "cable length m", "length metres", "length meters", "metres", "meters"),
		optional("length_ft", "length ft", "cable length ft", "length feet"),
		optional("length_cm", "length cm", "cable length cm"),
		optional("length_unit"),
	)}
}

// endTitles are the usual headers for one end of a cable, with each side before or after each noun.
func endTitles(sides []string, nouns ...string) []string {
	var titles []string
	for _, side := range sides {
		for _, noun := range nouns {
			titles = append(titles, strings.TrimPrefix(side+"_"+noun, "_"), noun+side)
		}
	}
	return titles
}

// own is our table. Its other spellings take in NVIDIA's Ethernet sheet (A-Node Name, Z-Port).
func own() sheet.Layout {
	near := []string{"", "a", "local", "source", "src", "from"}
	far := []string{"peer", "z", "b", "remote", "destination", "dest", "dst", "to", "neighbor", "neighbour"}
	devices, ports := []string{"device", "device name", "node name", "node", "hostname"}, []string{"port", "port name", "interface"}
	return layout(ownLayout,
		required("device", endTitles(near, devices...)...),
		required("port", endTitles(near, ports...)...),
		required("peer_device", append(endTitles(far, devices...), "peer")...),
		required("peer_port", endTitles(far, ports...)...),
		optional("role", append(endTitles(near, "role"), "A-Type")...),
		optional("peer_role", append(endTitles(far, "role"), "Z-Type")...),
		optional("rack", endTitles(near, "rack")...),
		optional("peer_rack", endTitles(far, "rack")...),
		optional("protocol"),
	)
}

func layouts(mapping map[string]string) ([]sheet.Layout, error) {
	if len(mapping) > 0 {
		mapped, err := remap(own(), mapping)
		return []sheet.Layout{mapped}, err
	}
	return []sheet.Layout{
		own(),
		layout(netboxLayout,
			required("device", "Device A", "side_a_device"), required("port", "Termination A", "side_a_name"),
			required("peer_device", "Device B", "side_b_device"), required("peer_port", "Termination B", "side_b_name"),
			optional("rack", "Rack A"), optional("peer_rack", "Rack B"),
			optional("kind", "side_a_type"), optional("peer_kind", "side_b_type"), optional("status"), optional("type")),
		// NVIDIA's manual shows the far end's U under a third Name.
		layout(legacyLayout,
			required("device", "Name"), required("port", "HCA/Port"), required("peer_unit", "Name"), required("peer_device", "Name"), required("peer_port", "Port"),
			optional("rack", "Rack"), optional("peer_rack", "Rack")),
		layout(legacyLayout,
			required("device", "Name"), required("port", "HCA/Port"), required("peer_device", "Name"), required("peer_port", "Port", "HCA/Port"),
			optional("rack", "Rack"), optional("peer_rack", "Rack")),
	}, nil
}

func remap(l sheet.Layout, mapping map[string]string) (sheet.Layout, error) {
	var names []string
	for _, column := range l.Columns {
		names = append(names, column.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(mapping)) {
		if !slices.Contains(names, name) {
			return l, fmt.Errorf("columns maps %q, which is not one of ours; the keys are %s", name, strings.Join(names, ", "))
		}
	}
	// Mapped columns go first, to have their header before another's usual spelling takes it.
	var mapped, rest []sheet.Column
	for _, column := range l.Columns {
		if header, ok := mapping[column.Name]; ok {
			mapped = append(mapped, required(column.Name, header))
		} else {
			rest = append(rest, column)
		}
	}
	l.Columns = slices.Concat(mapped, rest)
	return l, nil
}
