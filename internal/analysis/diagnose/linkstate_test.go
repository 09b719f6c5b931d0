package diagnose

import (
	"slices"
	"strings"
	"testing"

	"railscope/fabric"
)

func TestAFirstBringUpIsNoOutage(t *testing.T) {
	for name, bringUp := range map[string]func(*lab, *labPort){
		"the driver counts a down as it opens": func(l *lab, p *labPort) {
			l.run(1, func() { p.cut(); p.port.Set(fabric.PortLinkDowns, 1) })
			l.run(3, p.cut)
		},
		"and is up within the sample": func(l *lab, p *labPort) { l.run(1, func() { p.port.Set(fabric.PortLinkDowns, 1) }) },
		"bytes are read before the state": func(l *lab, p *labPort) {
			l.run(1, func() { p.cut(); p.port.Set(fabric.PortRxBytes, 90) })
		},
		"a sample comes again": func(l *lab, _ *labPort) {
			last := slices.Clone(l.rows)
			l.run(1, nil)
			l.Observe(last, l.site)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(Config{}, smallShape)
			p := l.ports["gpu0-0:eth0"]
			l.run(20, p.cut)
			bringUp(l, p)
			l.run(int(60-(l.now-labStart).Seconds()), nil)
			l.run(20, p.cut)
			l.expect(t, "link_down gpu0-0:eth0 60-open")
		})
	}
}

func TestAnOutageQuotesWhatItsEndsSay(t *testing.T) {
	l := newLab(Config{}, smallShape)
	up := l.ports["leaf0:up0"]
	optic := func(p *labPort, flag fabric.Counter) {
		row := fabric.Row{Series: &fabric.Series{PortID: p.PortID, Scope: fabric.ScopeOptic}, Interval: fabric.Interval{Start: l.now - fabric.Second, End: l.now}}
		row.Values.Set(flag, 1)
		l.Observe([]fabric.Row{row}, l.site)
	}
	l.run(5, nil)
	optic(up, fabric.OpticRxSignalLost) // long before, so no evidence
	l.run(20, nil)
	l.run(5, up.cut)
	optic(up, fabric.OpticRxLockLost)
	optic(up.peer, fabric.OpticRxSignalLost)
	l.setFacts(fabric.Fact{PortID: up.PortID, Name: fabric.LinkDownReason, Item: "remote", Value: "HI_BER"})
	l.run(5, up.cut)
	evidence := strings.Join(l.Open()[0].Evidence, "\n")
	for text, want := range map[string]bool{
		`leaf0:up0 last went down is "HI_BER", as the far end told it`: true,
		"leaf0:up0 could not lock":                                     true,
		"spine0:swp0 received no light":                                true,
		"leaf0:up0 received no light":                                  false,
	} {
		if strings.Contains(evidence, text) != want {
			t.Errorf("%q is in the evidence: %t\n%s", text, !want, evidence)
		}
	}
}
