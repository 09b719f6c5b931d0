package health

import (
	"testing"

	"railscope/fabric"
)

func TestOnlyFabricPortsJudgeANode(t *testing.T) {
	uncabled := func(name string, membership fabric.Membership) fabric.Port {
		return fabric.Port{PortID: id(name), Role: fabric.Host, Rail: fabric.None, Plane: fabric.None, Measured: true, Membership: membership}
	}
	ports := append(clos(1, 1, 1, 1),
		uncabled("gpu0:bf0", fabric.OutsideFabric), uncabled("cpu0:veth0", fabric.OutsideFabric), uncabled("lab0:eth0", fabric.PresumedInFabric))
	r := newRig(ports)
	r.down = id("gpu0:bf0")
	r.incidents = []fabric.Incident{
		incident(fabric.NICPauseStorm, "gpu0:bf0"), incident(fabric.LinkFlap, "cpu0:veth0"), incident(fabric.LinkDown, "lab0:eth0"),
	}
	r.expect(t, 15, "")
	r.incidents = []fabric.Incident{incident(fabric.NICPauseStorm, "lab0:eth0")}
	r.expect(t, 1, "lab0 unhealthy")
}

func TestALostNICIsUnhealthyThoughItsRailHasAnotherPlane(t *testing.T) {
	for name, c := range map[string]struct {
		root string
		mark func(*fabric.Port)
		want string
	}{
		"lost":                     {"gpu0:eth0", func(p *fabric.Port) { p.Lost = true }, "gpu0 unhealthy"},
		"its port not yet known":   {"gpu0:eth9", func(*fabric.Port) {}, "gpu0 unhealthy"},
		"released, with link down": {"gpu0:eth0", func(p *fabric.Port) { p.Membership = fabric.OutsideFabric }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			ports := clos(1, 2, 1, 2)
			c.mark(&ports[0])
			r := newRig(ports)
			r.down, r.incidents = id("leaf0:swp0"), []fabric.Incident{incident(fabric.NICLost, c.root)}
			r.incidents[0].InHost = true
			r.expect(t, 15, c.want)
		})
	}
}

func TestAnotherPlaneNeedsNoKnownCableIfItIsUp(t *testing.T) {
	plane := func(name string, n fabric.Index) fabric.Port {
		return fabric.Port{PortID: id(name), Role: fabric.Host, Plane: n, Measured: true}
	}
	r := newRig([]fabric.Port{plane("gpu0:eth_r0_p0", 0), plane("gpu0:eth_r0_p1", 1)})
	r.incidents = []fabric.Incident{incident(fabric.LinkDown, "gpu0:eth_r0_p0")}
	r.expect(t, 1, "gpu0 degraded")
	r.down = id("gpu0:eth_r0_p1")
	r.expect(t, 1, "gpu0 unhealthy")
}
