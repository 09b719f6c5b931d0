package fabric

// The facts that railscope itself keeps of a host's port, so that they outlast a restart.
const (
	NICLastNeighbour FactName = "nic.last_neighbour"
	NICLoss          FactName = "nic.loss"
	NICLossTime      FactName = "nic.loss_time"
)

// The values of NICLoss.
const (
	LostPort       = "port"
	LostRDMADevice = "rdma_device"
	LossReleased   = "released"
)

var presenceFactSpecs = map[FactName]FactSpec{
	NICLastNeighbour: {Help: "Set by railscope on each host port that it would miss: what LLDP last showed there, as fabric_switch, other or none."},
	NICLoss:          {Help: "Set by railscope while a host lacks a fabric NIC: port, rdma_device, or released."},
	NICLossTime:      {Help: "When a lost NIC was first missed, in Unix seconds."},
}
