package host

import (
	"path/filepath"

	"railscope/internal/support/snapshot"
)

// maxPCIeWidth is the widest link. A function without a link of its own, as in a VM, says 0 or 255.
const maxPCIeWidth = 32

// pcieLink is what one end says of a link, or both ends together. What is unknown is 0.
type pcieLink struct{ speed, maxSpeed, width, maxWidth float64 }

func readPCIeLink(function string) pcieLink {
	number := func(file string, most float64) float64 {
		n, ok := leadingNumber(readText(function, file))
		if !ok || n > most {
			return 0
		}
		return n
	}
	const anySpeed = 1e9
	return pcieLink{
		speed: number("current_link_speed", anySpeed), maxSpeed: number("max_link_speed", anySpeed),
		width: number("current_link_width", maxPCIeWidth), maxWidth: number("max_link_width", maxPCIeWidth),
	}
}

func (l pcieLink) degraded() bool {
	return l.speed > 0 && l.speed < l.maxSpeed || l.width > 0 && l.width < l.maxWidth
}

// with joins the two ends of a link, which can do no more than its lesser end.
func (l pcieLink) with(other pcieLink) pcieLink {
	lesser := func(a, b float64) float64 {
		if a == 0 || b == 0 {
			return a + b
		}
		return min(a, b)
	}
	return pcieLink{
		speed: lesser(l.speed, other.speed), maxSpeed: lesser(l.maxSpeed, other.maxSpeed),
		width: lesser(l.width, other.width), maxWidth: lesser(l.maxWidth, other.maxWidth),
	}
}

func isFunction(dir string) bool { return pciAddress.MatchString(filepath.Base(dir)) }

// weakestLink gives a function's own link, unless that is sound and one above it is not; bridge is then
// that link's lower end. A ConnectX-8 holds a PCIe switch, so its own link never leaves the card.
// Going up, every second step is a link: the others lie within a switch.
func weakestLink(function string) (link pcieLink, bridge string) {
	own := readPCIeLink(function)
	if own.degraded() {
		return own, ""
	}
	for lower := filepath.Dir(filepath.Dir(function)); isFunction(lower); lower = filepath.Dir(filepath.Dir(lower)) {
		above := readPCIeLink(lower).with(readPCIeLink(filepath.Dir(lower)))
		if above.degraded() {
			return above, filepath.Base(lower)
		}
	}
	return own, ""
}

func (p *port) addPCIe(values *snapshot.Values) {
	if p.pciDir == "" {
		return
	}
	link, bridge := weakestLink(p.pciDir)
	values.Text(state(p.name, "pcie-bridge"), bridge)
	for leaf, speed := range map[string]float64{"pcie-speed": link.speed, "pcie-max-speed": link.maxSpeed} {
		if speed > 0 {
			values.Float(state(p.name, leaf), speed)
		}
	}
	for leaf, width := range map[string]float64{"pcie-width": link.width, "pcie-max-width": link.maxWidth} {
		if width > 0 {
			values.Uint(state(p.name, leaf), uint64(width))
		}
	}
}
