package loadgen

import "railscope/fabric"

const (
	// UpdatesPerPort is the number of values that a port sends each tick.
	UpdatesPerPort = len(portLeaves) + queues*len(queueLeaves)
	// BusyQueue is the only queue whose counters grow.
	BusyQueue = 3

	queues = 8
)

// What a busy 400G port adds each tick. The odd last digits expose any rounding.
const (
	rxBytes, txBytes, queueBytes       = 41_500_000_013, 38_250_000_029, 38_000_000_017
	rxPackets, txPackets, queuePackets = 10_100_003, 9_300_007, 9_200_011
	marks                              = 2_311
)

// PerTick is how much a counter of each port, or of its BusyQueue, grows in one tick.
func PerTick(c fabric.Counter) uint64 {
	return map[fabric.Counter]uint64{
		fabric.PortRxBytes: rxBytes, fabric.PortTxBytes: txBytes,
		fabric.PortRxPackets: rxPackets, fabric.PortTxPackets: txPackets,
		fabric.QueueTxBytes: queueBytes, fabric.QueueTxPackets: queuePackets, fabric.QueueECNMarked: marks,
	}[c]
}

type leaf struct {
	name    string
	perTick uint64
}

var (
	portLeaves = [...]leaf{
		{"in-octets", rxBytes}, {"in-pkts", rxPackets}, {"in-unicast-pkts", rxPackets - 1},
		{"in-discards", 0}, {"in-errors", 0}, {"in-fcs-errors", 0},
		{"out-octets", txBytes}, {"out-pkts", txPackets}, {"out-unicast-pkts", txPackets - 1},
		{"out-discards", 0}, {"out-errors", 0}, {"carrier-transitions", 0},
	}
	queueLeaves = [...]leaf{{"transmit-octets", queueBytes}, {"transmit-pkts", queuePackets}, {"ecn-marked-pkts", marks}, {"dropped-pkts", 0}}
)

func leavesOfQueue(queue int) []leaf {
	leaves := queueLeaves
	for i := range leaves {
		if queue != BusyQueue {
			leaves[i].perTick = 0
		}
	}
	return leaves[:]
}
