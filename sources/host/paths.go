package host

import "railscope/internal/support/snapshot"

// Paths of the railscope-host model.
const (
	nicPath         = "/nics/nic[name=*]"
	statePath       = nicPath + "/state/"
	ethtoolPath     = nicPath + "/ethtool/counter[name=*]/value"
	rdmaPath        = nicPath + "/rdma/counter[name=*]/value"
	kernelPath      = nicPath + "/kernel/counter[name=*]/value"
	standardPath    = nicPath + "/standard/counter[name=*]/value"
	vfPath          = nicPath + "/vfs/vf[pci-address=*]"
	vfRDMAPath      = vfPath + "/rdma/counter[name=*]/value"
	representorPath = vfPath + "/representor/counter[name=*]/value"
	problemPath     = "/host/problems/problem[part=*]/message"
)

func state(port, leaf string) snapshot.Leaf { return snapshot.At(statePath+leaf, port) }

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
