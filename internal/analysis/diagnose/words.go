package diagnose

import (
	"fmt"
	"strconv"
)

func percent(share float64) string {
	if share > 0 && share < 0.01 {
		return strconv.FormatFloat(share*100, 'g', 2, 64) + "%"
	}
	return fmt.Sprintf("%.0f%%", orZero(share)*100)
}

// counted gives "1 port" or "3 ports". Large counts are rounded, as the window rounds them.
func counted[N int | float64](n N, noun string) string {
	switch x := float64(n); {
	case x >= 1e6:
		return fmt.Sprintf("%.1f million %ss", x/1e6, noun)
	case x >= 1e4:
		return fmt.Sprintf("%.0f thousand %ss", x/1e3, noun)
	case x >= 0.5 && x < 1.5:
		return "1 " + noun
	default:
		return fmt.Sprintf("%.0f %ss", x, noun)
	}
}

func (p *port) gigabits(load float64) string {
	return fmt.Sprintf("%.0f of %.0f Gb/s", orZero(load)*p.speed/1e9, p.speed/1e9)
}

func megabytes(bytes float64) string { return fmt.Sprintf("%.1f MB", bytes/1e6) }

// link names both ends of the port's cable, as far as they are known.
func (p *port) link() string {
	if p.Peer.IsZero() {
		return p.String()
	}
	return fmt.Sprintf("%s (to %s)", p.PortID, p.Peer)
}
