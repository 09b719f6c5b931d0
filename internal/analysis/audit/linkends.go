package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"railscope/fabric"
)

const (
	// headerBytes allows for vendors who count the Ethernet header, tags and checksum in the MTU.
	headerBytes = 26
	// fullRoCEMTU holds RoCE's largest payload, 4,096 bytes, with its headers.
	fullRoCEMTU = 4200
)

// An agreement is a setting that the two ends of a link must agree on.
type agreement struct {
	name   fabric.FactName
	kind   Kind
	harm   string
	breaks func(near, far end) bool
}

// An end is a port with its value of a setting. Where a link has a host, that is the far end.
type end struct {
	*fabric.Port
	value string
}

var agreements = []agreement{
	{fabric.LinkMTU, MTUMismatch, "large packets are dropped, or RoCE falls back to small ones", func(near, far end) bool {
		n, f := number(near.value), number(far.value)
		if far.Role == fabric.Host { // which may well use less than its switch allows
			return f > n || f < fullRoCEMTU && n >= fullRoCEMTU
		}
		return math.Abs(n-f) > headerBytes
	}},
	{fabric.LinkFEC, FECMismatch, "the link stays down, or runs unprotected", func(near, far end) bool {
		return near.value != "auto" && far.value != "auto"
	}},
	{fabric.LinkSpeed, SpeedMismatch, "the link stays down, or runs slow", func(near, far end) bool { return true }},
	{fabric.QoSPFC, PFCMismatch, "pauses are not sent or not obeyed, so lossless traffic is dropped", func(near, far end) bool {
		return listHas(near.value, near.RoCEQueue.String()) != listHas(far.value, near.RoCEQueue.String()) ||
			listHas(near.value, far.RoCEQueue.String()) != listHas(far.value, far.RoCEQueue.String())
	}},
	{fabric.QoSTrust, QoSMismatch, "the ends classify by different fields, so RoCE lands in a lossy queue", func(near, far end) bool {
		return !slices.ContainsFunc(members(near.value), func(field string) bool { return listHas(far.value, field) })
	}},
	{fabric.QoSRoCEPriority, QoSMismatch, "RoCE changes its queue on this link", func(near, far end) bool { return true }},
	{fabric.QoSCNPPriority, QoSMismatch, "CNPs change their queue on this link", func(near, far end) bool { return true }},
}

// losslessSettings matter between a NIC and its switch only where RoCE has one queue that must not drop.
var losslessSettings = []fabric.FactName{fabric.QoSPFC, fabric.QoSRoCEPriority, fabric.QoSCNPPriority}

// trimsInsteadOfPausing reports whether a switch's port is lossy by design.
func (a *auditor) trimsInsteadOfPausing(p *fabric.Port) bool {
	pauses := listHas(a.Facts.Get(p.PortID, fabric.QoSPFC), p.RoCEQueue.String())
	return a.Facts.Get(p.PortID, fabric.QoSTrimming) == "on" && !pauses
}

func (a *auditor) checkLinkEnds() {
	for _, p := range a.links() {
		q := a.peer(p)
		// Under a switch that trims, a NIC needs no PFC, and spreads its traffic over several queues.
		anyQueueWillDo := q.Role == fabric.Host && a.trimsInsteadOfPausing(p)
		for _, rule := range agreements {
			if anyQueueWillDo && slices.Contains(losslessSettings, rule.name) {
				continue
			}
			near, far := end{p, a.Facts.Get(p.PortID, rule.name)}, end{q, a.Facts.Get(q.PortID, rule.name)}
			if near.value != "" && far.value != "" && !same(rule.name, near.value, far.value) && rule.breaks(near, far) {
				a.disagree(rule, near, far)
			}
		}
		if q.Role == fabric.Host && !anyQueueWillDo {
			a.checkMarking(q, p)
		}
	}
}

// disagree blames the end that differs from its like.
func (a *auditor) disagree(rule agreement, wrong, right end) {
	if a.isOdd(right.PortID, rule.name) && !a.isOdd(wrong.PortID, rule.name) {
		wrong, right = right, wrong
	}
	a.explained[subject{right.PortID, rule.name}] = true
	if device := (fabric.PortID{Device: wrong.Device}); a.ownFact(device, rule.name, "") == wrong.value {
		a.explained[subject{device, rule.name}] = true
	}
	a.report(wrong.PortID, Finding{
		Kind: rule.kind, Severity: Critical, Setting: rule.name,
		Expected: spell(rule.name, "", right.value) + ", as at the far end", Seen: spell(rule.name, "", wrong.value),
		Remedy: "set both ends alike; until then " + rule.harm,
	})
}

// checkMarking follows a NIC's RoCE and CNP packets into the queues of its leaf.
func (a *auditor) checkMarking(nic, leaf *fabric.Port) {
	for _, traffic := range []struct {
		what           string
		dscp, priority fabric.FactName
		queue          fabric.Index
	}{
		{"RoCE", fabric.QoSRoCEDSCP, fabric.QoSRoCEPriority, leaf.RoCEQueue},
		{"CNPs", fabric.QoSCNPDSCP, fabric.QoSCNPPriority, leaf.CNPQueue},
	} {
		dscp, own := a.Facts.Get(nic.PortID, traffic.dscp), a.Facts.Get(nic.PortID, traffic.priority)
		lands := a.priorityOf(leaf.PortID, dscp)
		if lossless := a.Facts.Get(leaf.PortID, fabric.QoSPFC); traffic.dscp == fabric.QoSRoCEDSCP && listHas(lossless, traffic.queue.String()) &&
			(lands == "" || lands == traffic.queue.String()) && !listHas(lossless, own) {
			lands = cmp.Or(own, lands) // the NIC's own queue is one that the leaf never pauses
		}
		if lands == "" || lands == traffic.queue.String() || a.explained[subject{nic.PortID, traffic.priority}] {
			continue
		}
		a.explained[subject{nic.PortID, traffic.priority}] = true
		a.report(nic.PortID, Finding{
			Kind: QoSMismatch, Severity: Critical, Setting: traffic.dscp,
			Expected: fmt.Sprintf("%s in priority %s, as on the leaf", traffic.what, traffic.queue),
			Seen:     fmt.Sprintf("%s in priority %s, with DSCP %s", traffic.what, lands, cmp.Or(dscp, "unknown")),
			Remedy:   "set the NIC's DSCP and priority to what the leaf maps to that queue, or correct the leaf's map",
		})
	}
}

// priorityOf is the priority that a port gives a DSCP value, or nothing if it does not say.
func (a *auditor) priorityOf(id fabric.PortID, dscp string) string {
	for priority := 0; priority < 8 && dscp != ""; priority++ {
		if item := strconv.Itoa(priority); listHas(a.Facts.Item(id, fabric.QoSPriorityDSCP, item), dscp) {
			return item
		}
	}
	return ""
}
