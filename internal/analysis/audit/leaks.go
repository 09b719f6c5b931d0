package audit

import (
	"cmp"
	"fmt"
	"strings"

	"railscope/fabric"
)

// Claim is a scheduler's claim that holds devices for a pod that is gone or long over.
type Claim struct {
	// Claim and Pod are "namespace/name". Node is empty where the claim is tied to none.
	Claim, Pod, Node string
	Devices          []string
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
	asksKubelet, reported := map[string]bool{}, a.checkClaims()
	for _, fact := range held {
		asksKubelet[fact.Device] = true
		if end := a.podEnds[fact.Value]; end != 0 && a.At-end > releaseTime && !reported[fact.Value] {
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

// checkClaims returns the pods that it has reported.
func (a *auditor) checkClaims() map[string]bool {
	pods, spelling := map[string]bool{}, map[string]string{}
	for _, device := range a.Topology.Devices() {
		spelling[fabric.DeviceKey(device)] = device
	}
	for _, claim := range a.Claims {
		pods[claim.Pod] = true
		a.report(fabric.PortID{Device: cmp.Or(spelling[fabric.DeviceKey(claim.Node)], claim.Node, "kubernetes")}, Finding{
			Kind: LeakedClaim, Severity: Warning, Owner: "host", Expected: strings.Join(claim.Devices, ", ") + " free",
			Seen:   fmt.Sprintf("held by ResourceClaim %s for pod %s, which is gone or over", claim.Claim, claim.Pod),
			Remedy: "delete the ResourceClaim, and look for a finalizer that holds it",
		})
	}
	return pods
}
