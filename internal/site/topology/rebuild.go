package topology

import "railscope/fabric"

// The queues that RoCE and CNPs use unless a device or the user says otherwise.
const (
	DefaultRoCEQueue fabric.Index = 3
	DefaultCNPQueue  fabric.Index = 6
)

// Rebuild sets what sources showed of a stored site against another plan.
func Rebuild(stored fabric.Site, plan []fabric.Cable, rules []Rule) *fabric.Topology {
	in := Input{Facts: stored.Facts, Plan: plan, Rules: rules, RoCEQueue: DefaultRoCEQueue, CNPQueue: DefaultCNPQueue}
	for _, name := range stored.Topology.Devices() {
		device := Device{Name: name}
		for _, p := range stored.Topology.Device(name) {
			if p.Role != fabric.UnknownRole {
				device.Role = p.Role
			}
			if p.Measured || len(stored.Facts.Of(p.PortID)) > 0 {
				device.Ports = append(device.Ports, Port{Name: p.Port, Measured: p.Measured, RoCEQueue: p.RoCEQueue, CNPQueue: p.CNPQueue})
			}
		}
		if device.Ports != nil {
			in.Devices = append(in.Devices, device)
		}
	}
	return Build(in).Topology
}
