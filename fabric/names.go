package fabric

import (
	"cmp"
	"strings"
)

// CompareNames orders names as people do: swp2 before swp10.
func CompareNames(a, b string) int {
	start := 0 // of the first number or letter that differs
	for n := 0; n < len(a) && n < len(b) && a[n] == b[n]; n++ {
		if a[n] < '0' || a[n] > '9' {
			start = n + 1
		}
	}
	for i, j := start, start; i < len(a) && j < len(b); {
		x, y := leadingDigits(a[i:]), leadingDigits(b[j:])
		if x == "" || y == "" {
			if a[i] != b[j] {
				return cmp.Compare(a[i], b[j])
			}
			i, j = i+1, j+1
			continue
		}
		i, j = i+len(x), j+len(y)
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		if c := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); c != 0 {
			return c
		}
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func leadingDigits(s string) string {
	n := 0
	for n < len(s) && s[n] >= '0' && s[n] <= '9' {
		n++
	}
	return s[:n]
}

// DeviceKey is equal for every spelling of a device's name: short or qualified, in any case.
func DeviceKey(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if short, _, qualified := strings.Cut(name, "."); qualified && leadingDigits(short) != short {
		return short // an IPv4 address has no short form
	}
	return name
}

// PortKey is equal for every spelling of a port's name, such as Et1/1, e1-1 and Ethernet1/1, Hu0/1 and
// HundredGigE0/1, or swp1s0 and swp1/0. A host's eth0 and a switch's Ethernet0 share a key, but never a device.
func PortKey(name string) string {
	name = strings.ToLower(strings.ReplaceAll(strings.TrimSpace(name), " ", ""))
	if strings.HasPrefix(name, "swp") {
		return strings.Replace(name, "/", "s", 1)
	}
	start := strings.IndexAny(name, "0123456789")
	if start < 0 {
		return name
	}
	kind, number := strings.ReplaceAll(name[:start], "-", ""), name[start:]
	switch {
	case kind == "e" && strings.ContainsAny(number, "/-"), portKinds[kind] == "eth":
		return "eth" + strings.ReplaceAll(number, "-", "/") // SR Linux shortens ethernet-1/1 to e1-1
	case portKinds[kind] != "":
		return portKinds[kind] + number
	}
	return name
}

// portKinds gives one key for all spellings of the letters before a port's number.
// As on a switch's command line, any start of a long name will do, from two letters up.
var portKinds = func() map[string]string {
	kinds := map[string]string{}
	// Where two long names start alike, the start means the first: Fo is 40G, and Fou 400G.
	for _, spellings := range [][]string{
		{"eth", "ethernet"},
		{"mgmt", "management"},
		{"po", "portchannel"},
		{"fa", "fastethernet"},
		{"gi", "gigabitethernet", "gigethernet", "ge"},
		{"tw", "twogigabitethernet", "twogigethernet"},
		{"te", "tengigabitethernet", "tengigethernet", "xge"},
		{"twe", "twentyfivegigabitethernet", "twentyfivegigethernet", "tf"},
		{"fo", "fortygigabitethernet", "fortygigethernet", "fge"},
		{"fi", "fiftygigabitethernet", "fiftygigethernet"},
		{"fiv", "fivegigabitethernet", "fivegigethernet"},
		{"hu", "hundredgigabitethernet", "hundredgigethernet", "hge"},
		{"th", "twohundredgigabitethernet", "twohundredgigethernet"},
		{"fh", "fourhundredgigabitethernet", "fourhundredgigethernet"},
		{"eh", "eighthundredgigabitethernet", "eighthundredgigethernet"},
	} {
		for _, spelling := range spellings {
			for n := 2; n <= len(spelling); n++ {
				kinds[spelling[:n]] = cmp.Or(kinds[spelling[:n]], spellings[0])
			}
		}
	}
	return kinds
}()
