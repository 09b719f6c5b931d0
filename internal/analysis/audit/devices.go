package audit

import (
	"fmt"

	"railscope/fabric"
)

// checkDevices finds what a device can tell by itself.
func (a *auditor) checkDevices() {
	for _, device := range a.Topology.Devices() {
		if id := (fabric.PortID{Device: device}); a.Facts.Get(id, fabric.SystemUnsaved) == "on" {
			a.report(id, Finding{
				Kind: UnsavedConfig, Severity: Warning, Expected: "the applied settings saved", Seen: "settings that the next start will lose",
				Remedy: "save the configuration (nv config save), or undo the change",
			})
		}
	}
	for _, p := range a.ports {
		if p.Role == fabric.Host {
			a.checkPCIe(p.PortID)
		}
	}
}

func (a *auditor) checkPCIe(id fabric.PortID) {
	for _, measure := range []struct {
		now, most fabric.FactName
		format    string
	}{{fabric.PCIeWidth, fabric.PCIeMaxWidth, "PCIe x%g"}, {fabric.PCIeSpeed, fabric.PCIeMaxSpeed, "PCIe at %g GT/s"}} {
		now, _ := a.Facts.Number(id, measure.now)
		most, _ := a.Facts.Number(id, measure.most)
		// A slot of an older generation is declared in the intent, and judged there.
		if now > 0 && now < most && a.intended(id, measure.now, "") == "" {
			a.report(id, Finding{
				Kind: PCIeDegraded, Severity: Critical, Setting: measure.now,
				Expected: fmt.Sprintf(measure.format, most), Seen: fmt.Sprintf(measure.format, now),
				Remedy: "reseat the NIC and check its slot and riser; if the slot can do no more, declare " + string(measure.now) + " in audit.intent",
			})
		}
	}
}
