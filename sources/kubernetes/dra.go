package kubernetes

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"railscope/fabric"
)

func draPaths(resource string) []string {
	return []string{"/apis/resource.k8s.io/v1/" + resource, "/apis/resource.k8s.io/v1beta2/" + resource}
}

// Device is a GPU or a NIC as Kubernetes describes it. What it does not say is empty.
type Device struct {
	Name, Node, Pod                   string
	PCI, PCIeRoot, RDMADevice, Netdev string
	// GPU is the minor number of a GPU, and None for anything else.
	GPU fabric.Index
}

// nic is the surest name by which the host knows a NIC.
func (d Device) nic() string { return cmp.Or(d.PCI, d.RDMADevice, d.Netdev) }

type deviceID struct{ Driver, Pool, Device string }

func (id deviceID) isGPU() bool { return strings.HasPrefix(id.Driver, "gpu.") }

// gpu reads the minor number from the name that NVIDIA's driver gives a GPU, or a MIG slice of one: gpu-3, gpu-3-mig-1g5gb-19-0.
func (id deviceID) gpu() fabric.Index {
	whole, _, _ := strings.Cut(id.Device, "-mig-")
	n, err := strconv.ParseUint(strings.TrimPrefix(whole, "gpu-"), 10, 10)
	if err != nil || !id.isGPU() {
		return fabric.None
	}
	return fabric.Index(n)
}

type resourceClaim struct {
	Metadata struct{ Name, Namespace, UID string }
	Status   struct {
		Allocation struct {
			Devices      struct{ Results []deviceID }
			NodeSelector struct {
				NodeSelectorTerms []struct {
					MatchFields []struct{ Values []string }
				}
			}
		}
		ReservedFor []consumer
	}
}

type consumer struct{ Resource, Name, UID string }

func (c *resourceClaim) node() string {
	for _, term := range c.Status.Allocation.NodeSelector.NodeSelectorTerms {
		if len(term.MatchFields) == 1 && len(term.MatchFields[0].Values) == 1 {
			return term.MatchFields[0].Values[0]
		}
	}
	return ""
}

type slice struct {
	Metadata struct{ UID string }
	Spec     struct {
		Driver, NodeName string
		Pool             struct {
			Name       string
			Generation int64
		}
		Devices []struct {
			Name       string
			Attributes struct {
				PCI        attribute `json:"dra.net/pciAddress"`
				BusID      attribute `json:"resource.kubernetes.io/pciBusID"`
				Root       attribute `json:"resource.kubernetes.io/pcieRoot"`
				RDMADevice attribute `json:"dra.net/rdmaDevice"`
				Netdev     attribute `json:"dra.net/ifName"`
			}
		}
	}
}

type attribute struct{ String string }

func (s *slice) each(visit func(deviceID, Device)) {
	for _, d := range s.Spec.Devices {
		id, a := deviceID{s.Spec.Driver, s.Spec.Pool.Name, d.Name}, d.Attributes
		visit(id, Device{
			Name: d.Name, Node: s.Spec.NodeName, GPU: id.gpu(),
			PCI: cmp.Or(a.PCI.String, a.BusID.String), PCIeRoot: a.Root.String, RDMADevice: a.RDMADevice.String, Netdev: a.Netdev.String,
		})
	}
}

func (l *ledger) putClaim(c resourceClaim)              { l.claims[c.Metadata.UID], l.devicesChanged = c, true }
func (l *ledger) putSlice(s slice)                      { l.slices[s.Metadata.UID], l.devicesChanged = s, true }
func (l *ledger) removeClaim(uid string, _ fabric.Time) { delete(l.claims, uid) }
func (l *ledger) removeSlice(uid string, _ fabric.Time) { delete(l.slices, uid) }

func (l *ledger) keepClaims(uids map[string]bool, _ fabric.Time) {
	maps.DeleteFunc(l.claims, func(uid string, _ resourceClaim) bool { return !uids[uid] })
}

func (l *ledger) keepSlices(uids map[string]bool, _ fabric.Time) {
	maps.DeleteFunc(l.slices, func(uid string, _ slice) bool { return !uids[uid] })
}

// assignDevices only adds: claims go with their pod, and a driver may withdraw a NIC that it has moved into one.
func (l *ledger) assignDevices() {
	listed := map[deviceID]Device{}
	for _, s := range slices.SortedFunc(maps.Values(l.slices), func(a, b slice) int { return cmp.Compare(a.Spec.Pool.Generation, b.Spec.Pool.Generation) }) {
		s.each(func(id deviceID, d Device) { listed[id] = d })
	}
	for _, c := range l.claims {
		for _, holder := range c.Status.ReservedFor {
			s := l.pods[holder.UID]
			if s == nil {
				continue
			}
			for _, id := range c.Status.Allocation.Devices.Results {
				s.addDevices(id.allocation(listed[id]))
			}
		}
	}
}

// allocation is what holding a device means, given what its slice says of it, if anything.
func (id deviceID) allocation(listed Device) (a fabric.Allocation) {
	if id.gpu() != fabric.None {
		a.GPUs = []int{int(id.gpu())}
	}
	switch {
	case id.isGPU() && listed.PCI != "":
		a.GPUAddresses = []string{listed.PCI}
	case !id.isGPU() && listed.nic() != "":
		a.NICs = []string{listed.nic()}
	}
	return a
}

// LeakedClaim is a ResourceClaim that holds devices for pods that are gone or long over.
type LeakedClaim struct {
	// Claim and Pod are "namespace/name". Node is empty where the claim is tied to none.
	Claim, Pod, Node string
	Devices          []string
}

// LeakedClaims asks the cluster, so it works without Run. A cluster without DRA has none.
func (s *Source) LeakedClaims(ctx context.Context) (leaked []LeakedClaim, err error) {
	// Claims before pods, so that no pod can be too new to be listed.
	var claims []resourceClaim
	_, _, err = listFirst(ctx, s.api, draPaths("resourceclaims"), nil, func(c resourceClaim) { claims = append(claims, c) })
	hasNone := err == nil && len(claims) == 0
	if refusedWith(err, http.StatusNotFound) || hasNone {
		return nil, nil
	}
	alive, recently := map[string]bool{}, fabric.Now()-fabric.Span(5*time.Minute)
	if err == nil {
		_, err = list(ctx, s.api, podsPath, nil, func(p pod) { alive[p.Metadata.UID] = !p.over() || p.finished() > recently })
	}
	if err != nil {
		return nil, err
	}
	for _, c := range claims {
		holders := c.Status.ReservedFor
		if len(holders) == 0 || slices.ContainsFunc(holders, func(h consumer) bool { return h.Resource != "pods" || alive[h.UID] }) {
			continue
		}
		leak := LeakedClaim{Claim: c.Metadata.Namespace + "/" + c.Metadata.Name, Pod: c.Metadata.Namespace + "/" + holders[0].Name, Node: c.node()}
		for _, id := range c.Status.Allocation.Devices.Results {
			leak.Devices = append(leak.Devices, id.Device)
		}
		leaked = append(leaked, leak)
	}
	return leaked, nil
}
