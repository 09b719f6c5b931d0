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

// PortKey is equal for every spelling of a port's name, such as Et1/1, eth1/1 and Ethernet1/1,
// or swp1s0 and swp1/0. A host's eth0 and a switch's Ethernet0 share a key, but never a device.
func PortKey(name string) string {
	name = strings.ToLower(strings.ReplaceAll(strings.TrimSpace(name), " ", ""))
	for _, short := range []string{"ethernet-", "ethernet", "eth", "et"} {
		if rest, ok := strings.CutPrefix(name, short); ok && leadingDigits(rest) != "" {
			return "eth" + rest
		}
	}
	if strings.HasPrefix(name, "swp") {
		return strings.Replace(name, "/", "s", 1)
	}
	return name
}
