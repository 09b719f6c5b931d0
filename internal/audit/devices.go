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

// releaseTime is how long a pod may take to give its devices back.
const releaseTime = 10 * fabric.Minute

// checkLeaks finds functions that no job can get, though none uses them.
func (a *auditor) checkLeaks() {
	var hidden, held []fabric.Fact
	for _, p := range a.Topology.Ports() {
		for _, fact := range a.Facts.Of(p.PortID) {
			if fact.Name == fabric.VFHidden && fact.Value == "on" {
				hidden = append(hidden, fact)
			} else if fact.Name == fabric.VFPod {
				held = append(held, fact)
			}
		}
	}
	asksKubelet := map[string]bool{}
	for _, fact := range held {
		asksKubelet[fact.Device] = true
		if end := a.podEnds[fact.Value]; end != 0 && a.At-end > releaseTime {
			a.report(fact.PortID, Finding{
				Kind: LeakedClaim, Severity: Warning, Owner: "host", Expected: fact.Item + " free",
				Seen:   fmt.Sprintf("still given to pod %s, whose job ended at %s", fact.Value, end),
				Remedy: "delete the pod and its ResourceClaim, and look for a finalizer that holds them",
			})
		}
	}
	for _, fact := range hidden {
		// Only where the agent is seen to read the kubelet does "no pod" mean anything.
		if asksKubelet[fact.Device] && a.ownFact(fact.PortID, fabric.VFPod, fact.Item) == "" {
			a.report(fact.PortID, Finding{
				Kind: LeakedVF, Severity: Warning, Owner: "host", Expected: "VF " + fact.Item + " in the host's network namespace",
				Seen:   "in another namespace, though no pod holds it",
				Remedy: "remove the stale namespace (ip netns, lsns -t net), or rebind the VF's driver",
			})
		}
	}
}
