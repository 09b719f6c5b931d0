package host

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"railscope/internal/support/snapshot"
	"railscope/sources"
)

// dumpLine finds the folder, file and value of a line. Both paths and values can hold colons
// and slashes, so it goes by the files that matter.
var dumpLine = regexp.MustCompile(`^(.*?/)??((?:hw_)?counters/[^/:]+|gid_attrs/ndevs/\d+|link_layer|state|rate|fw_ver|hca_type):(.*)$`)

func addSysfsDump(values *snapshot.Values, text string) error {
	ports := parseDump(text)
	isPort := func(p *savedPort) bool { return p.number != "" || len(p.counters) > 0 }
	if !slices.ContainsFunc(ports, isPort) {
		return sources.ErrOtherFormat
	}
	ports = slices.DeleteFunc(ports, func(p *savedPort) bool { return p.files["link_layer"] == "InfiniBand" })
	if !slices.ContainsFunc(ports, isPort) {
		return errors.New("every port in this dump is InfiniBand; railscope reads RoCE, so dump a port whose link_layer is Ethernet")
	}
	addSavedPorts(values, ports)
	return nil
}

func parseDump(text string) (ports []*savedPort) {
	if !strings.Contains(text, "counters/") && !strings.Contains(text, "/ports/") {
		return nil
	}
	byName := map[[2]string]*savedPort{}
	for line := range strings.Lines(text) {
		match := dumpLine.FindStringSubmatch(strings.TrimSpace(line))
		if match == nil || strings.ContainsAny(match[1], " \t\"") {
			continue
		}
		file, value := match[2], strings.TrimSpace(match[3])
		device, number := placeOf(match[1])
		// Other trees have a counters/ too, so that counts only under a port, or with nothing above it.
		if strings.HasPrefix(file, "counters/") && number == "" && device != "" {
			continue
		}
		key := [2]string{device, number}
		p := byName[key]
		if p == nil {
			p = &savedPort{device: device, number: number, files: map[string]string{}}
			byName[key], ports = p, append(ports, p)
		}
		if strings.Contains(file, "counters/") {
			p.addCounter(path.Base(file), value)
		} else {
			p.files[file] = value
		}
	}
	return ports
}

// placeOf reads …/DEVICE/ports/NUMBER/ or …/DEVICE/. A relative path can lack either.
func placeOf(dir string) (device, number string) {
	parts := slices.DeleteFunc(strings.Split(dir, "/"), func(part string) bool { return part == "" || part == "." })
	if n := len(parts); n >= 2 && parts[n-2] == "ports" {
		number, parts = parts[n-1], parts[:n-2]
	}
	if len(parts) > 0 {
		device = parts[len(parts)-1]
	}
	return device, number
}
