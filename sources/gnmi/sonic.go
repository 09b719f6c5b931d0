package gnmi

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"railscope/fabric"
)

// SONiC's output is saved in two ways, neither with its path: as the JSON of a reply, or
// as a dump keyed like the database. The path is recovered from the keys and field names.

const allPorts = "Ethernet*"

var (
	sonicDumpKey = regexp.MustCompile(`^(COUNTERS|RATES|PERIODIC_WATERMARKS|PORT_TABLE|LLDP_ENTRY_TABLE|NEIGH_STATE_TABLE|TRANSCEIVER_[A-Z_]+)[:|](.+)$`)
	sonicNameMap = regexp.MustCompile(`^COUNTERS_[A-Z_]+_NAME_MAP$`)
	sonicPort    = regexp.MustCompile(`Ethernet\d+`)
	// sonicReplies gives the subscribed path whose replies have a field.
	sonicReplies = []struct {
		field string
		path  []string
	}{
		{"FEC_PRE_BER", []string{"RATES", allPorts}},
		{"RX_BPS", []string{"RATES", allPorts}},
		{"SAI_PORT_STAT_", []string{"COUNTERS", allPorts}},
		{"SAI_QUEUE_STAT_", []string{"COUNTERS", allPorts, "Queues"}},
		{"PFC_WD_", []string{"COUNTERS", allPorts, "Pfcwd"}},
		{"SAI_INGRESS_PRIORITY_GROUP_STAT_", []string{"PERIODIC_WATERMARKS", allPorts, "PriorityGroups"}},
		{"oper_status", []string{"PORT_TABLE"}},
		{"lldp_rem_", []string{"LLDP_ENTRY_TABLE"}},
		{"rx1power", []string{"TRANSCEIVER_DOM_SENSOR"}},
	}
)

// sonicResponse makes the response that would have carried saved SONiC output, or nil for anything else.
func sonicResponse(fileName string, data []byte) *pb.SubscribeResponse {
	var entries map[string]json.RawMessage
	err := json.Unmarshal(data, &entries)
	if err != nil {
		return nil
	}
	file := sonicFile{port: cmp.Or(sonicPort.FindString(filepath.Base(fileName)), "unnamed"), names: map[string]string{}}
	for key, entry := range entries {
		entries[key] = withoutDumpWrapper(entry)
		if sonicNameMap.MatchString(key) {
			for name, oid := range fieldsOf(entries[key]) {
				file.names[strings.Trim(string(oid), `"`)] = name
			}
		}
	}
	note, known := &pb.Notification{}, false
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		names, ok := file.place(key, entries[key])
		var path fabric.Path
		for _, name := range names {
			path = append(path, fabric.Elem{Name: name})
		}
		value := &pb.TypedValue{Value: &pb.TypedValue_JsonIetfVal{JsonIetfVal: entries[key]}}
		note.Update, known = append(note.Update, &pb.Update{Path: toProto(path), Val: value}), known || ok
	}
	if !known {
		return nil
	}
	return &pb.SubscribeResponse{Response: &pb.SubscribeResponse_Update{Update: note}}
}

type sonicFile struct {
	// port is for a reply about one port, which does not name it.
	port string
	// names gives the port or queue of an object ID, where the file holds the name maps.
	names map[string]string
}

// place finds the path of one top-level entry.
func (f sonicFile) place(key string, entry json.RawMessage) (path []string, ok bool) {
	if parts := sonicDumpKey.FindStringSubmatch(key); parts != nil {
		table, name := parts[1], cmp.Or(f.names[parts[2]], parts[2])
		if reply := replyPath(entry); name != parts[2] && reply != nil && reply[0] == table {
			return append(reply, name), true
		}
		return []string{table, name}, true
	}
	isOID := strings.HasPrefix(string(entry), `"oid:0x`)
	switch reply := replyPath(entry); {
	case isOID && strings.Contains(key, ":"):
		return []string{"COUNTERS_QUEUE_NAME_MAP", key}, true
	case isOID:
		return []string{"COUNTERS_PORT_NAME_MAP", key}, true
	case strings.HasPrefix(key, "SAI_PORT_STAT_"):
		return []string{"COUNTERS", f.port, key}, true
	case reply != nil && !sonicNameMap.MatchString(key) && (len(reply) > 1 || strings.HasPrefix(key, "Ethernet")):
		return append(reply, key), true
	}
	return []string{key}, sonicNameMap.MatchString(key)
}

func replyPath(entry json.RawMessage) []string {
	fields := slices.Collect(maps.Keys(fieldsOf(entry)))
	for _, reply := range sonicReplies {
		if slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field, reply.field) }) {
			return slices.Clone(reply.path)
		}
	}
	return nil
}

// withoutDumpWrapper unwraps the {"type": "hash", "value": …} of sonic-db-dump.
func withoutDumpWrapper(entry json.RawMessage) json.RawMessage {
	if fields := fieldsOf(entry); fields["value"] != nil && string(fields["type"]) == `"hash"` {
		return fields["value"]
	}
	return entry
}

// fieldsOf returns the members of an object, and none for any other value.
func fieldsOf(entry json.RawMessage) (fields map[string]json.RawMessage) {
	_ = json.Unmarshal(entry, &fields)
	return fields
}
