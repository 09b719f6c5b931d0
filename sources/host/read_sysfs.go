package host

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"railscope/internal/agent/snapshot"
	"railscope/sources"
)

// dumpLine finds the folder, file and value of a line. Both paths and values can hold colons
// and slashes, so it goes by the files that matter.
var dumpLine = regexp.MustCompile(`^(.*?/)??((?:hw_)?counters/[^/:]+|gid_attrs/ndevs/\d+|link_layer|state|rate|fw_ver):(.*)$`)

// dumpedPort is what a dump holds on one RDMA port.
type dumpedPort struct {
	device, number string
	files          map[string]string
	counters       [][2]string
}

func addSysfsDump(values *snapshot.Values, text string) error {
	ports, firmware := parseDump(text)
	if len(ports) == 0 {
		return sources.ErrOtherFormat
	}
	ports = slices.DeleteFunc(ports, func(p *dumpedPort) bool { return p.files["link_layer"] == "InfiniBand" })
	if len(ports) == 0 {
		return errors.New("every port in this dump is InfiniBand; railscope reads RoCE, so dump a port whose link_layer is Ethernet")
	}
	for _, p := range ports {
		name := cmp.Or(p.files["gid_attrs/ndevs/0"], rdmaPortName(cmp.Or(p.device, unnamedPort), p.number))
		values.Text(state(name, "rdma-device"), p.device)
		values.Text(state(name, "firmware"), firmware[p.device])
		values.Text(state(name, "oper-status"), rdmaStatus(p.files["state"]))
		if rate, ok := leadingNumber(p.files["rate"]); ok {
			values.Uint(state(name, "speed-mbps"), uint64(rate*1000))
		}
		for _, counter := range p.counters {
			if n, err := counterOf(counter[1]); err == nil && counter[0] != cacheSetting {
				values.Uint(snapshot.At(rdmaPath, name, counter[0]), n)
			}
		}
	}
	return nil
}

func parseDump(text string) (ports []*dumpedPort, firmware map[string]string) {
	firmware = map[string]string{}
	if !strings.Contains(text, "counters/") && !strings.Contains(text, "/ports/") {
		return nil, nil
	}
	byName := map[[2]string]*dumpedPort{}
	for line := range strings.Lines(text) {
		match := dumpLine.FindStringSubmatch(strings.TrimSpace(line))
		if match == nil || strings.ContainsAny(match[1], " \t\"") {
			continue
		}
		file, value := match[2], strings.TrimSpace(match[3])
		device, number := placeOf(match[1])
		counter := strings.Contains(file, "counters/")
		if file == "fw_ver" {
			firmware[device] = value
		}
		// Other trees have a counters/ too, so that counts only under a port, or with nothing above it.
		if number == "" && !strings.HasPrefix(file, "hw_counters/") && (!counter || device != "") {
			continue
		}
		key := [2]string{device, cmp.Or(number, "1")}
		p := byName[key]
		if p == nil {
			p = &dumpedPort{device: key[0], number: key[1], files: map[string]string{}}
			byName[key], ports = p, append(ports, p)
		}
		if counter {
			p.counters = append(p.counters, [2]string{path.Base(file), value})
		} else {
			p.files[file] = value
		}
	}
	return ports, firmware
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
