package topology

import (
	"testing"

	"railscope/fabric"
)

func TestModuleOf(t *testing.T) {
	on := func(port string) fabric.PortID { return fabric.PortID{Device: "leaf1", Port: port} }
	facts := fabric.NewFacts([]fabric.Fact{
		{PortID: on("Ethernet4"), Name: fabric.LinkModule, Value: "cage1"},
		{PortID: on("swp2"), Name: fabric.ModuleSerial, Value: "A1"},
	})
	lit := map[string]bool{"cage1": true, "swp1": true, "swp3s0": true, "swp3": true}
	for port, want := range map[string]string{"Ethernet4": "cage1", "swp1s1": "swp1", "swp2s0": "swp2", "swp3s0": "swp3s0", "swp4s0": "swp4s0"} {
		got := ModuleOf(facts, on(port), func(id fabric.PortID) bool { return lit[id.Port] })
		if got != on(want) {
			t.Errorf("%s is served by %v, want %s", port, got, want)
		}
	}
}
