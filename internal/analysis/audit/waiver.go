package audit

import (
	"slices"

	"railscope/fabric"
)

func (c Config) waive(findings []Finding, now fabric.Time) {
	for i := range findings {
		f := &findings[i]
		for _, w := range c.Waivers {
			if until := fabric.Time(w.Until); !f.Waived && w.covers(f) {
				f.Waived = now < until
				if f.Waived {
					f.Waiver = w.Reason + " (until " + until.String() + ")"
				} else {
					f.Waiver = w.Reason + " (expired " + until.String() + ")"
				}
			}
		}
	}
}

// covers takes either end's name for a link. A setting that is wrong on several ports needs them all named.
func (w Waiver) covers(f *Finding) bool {
	names := func(id fabric.PortID) bool { return w.Devices.Has(id.Device) && w.Ports.Has(id.Port) }
	switch {
	case w.Kind != "" && w.Kind != f.Kind, w.Setting != "" && w.Setting != f.Setting:
		return false
	case f.Port == "" && len(f.Ports) > 0:
		return !slices.ContainsFunc(f.Ports, func(id fabric.PortID) bool { return !names(id) })
	}
	return names(f.PortID) || slices.ContainsFunc(f.Ports, names)
}
