package topology

import (
	"strings"

	"railscope/fabric"
)

// deviceNames maps every spelling of a device's name to the first that was added.
type deviceNames struct {
	exact map[string]string
	short map[string][]string
}

func newDeviceNames() deviceNames {
	return deviceNames{exact: map[string]string{}, short: map[string][]string{}}
}

func fold(name string) string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), ".")
}

// find matches a short name with a qualified one, unless several devices share that short name.
// Names in different domains are different devices.
func (d deviceNames) find(name string) (string, bool) {
	name = fold(name)
	if known, ok := d.exact[name]; ok {
		return known, true
	}
	same := d.short[fabric.DeviceKey(name)]
	if len(same) != 1 {
		return "", false
	}
	other := fold(same[0])
	return same[0], strings.HasPrefix(other, name+".") || strings.HasPrefix(name, other+".")
}

func (d deviceNames) add(name string) {
	key := fabric.DeviceKey(name)
	d.exact[fold(name)], d.short[key] = name, append(d.short[key], name)
}

// alias makes another name, such as the one that a device calls itself, stand for a known one.
func (d deviceNames) alias(other, name string) {
	if _, taken := d.find(other); !taken && other != "" {
		d.exact[fold(other)] = name
	}
}

var macSeparators = strings.NewReplacer(":", "", "-", "", ".", "", " ", "")

// macKey gives the hex digits of a MAC address, or nothing for other text and for the all-zero placeholder.
func macKey(text string) string {
	digits := macSeparators.Replace(strings.ToLower(text))
	if len(digits) != 12 || strings.Trim(digits, "0123456789abcdef") != "" || strings.Trim(digits, "0") == "" {
		return ""
	}
	return digits
}

// pciKey gives a PCI address its domain, which some tools leave out.
func pciKey(address string) string {
	if strings.Count(address, ":") == 1 {
		address = "0000:" + address
	}
	if len(address) == len("00000000:00:00.0") { // as NVML writes it
		address = strings.TrimPrefix(address, "0000")
	}
	return strings.ToLower(address)
}
