package host

import (
	"encoding/binary"

	"railscope/internal/support/snapshot"
)

// From linux/ethtool_netlink.h.
const (
	pauseRx         = 3
	pauseTx         = 4
	pauseStatistics = 5
	fecStatistics   = 5
)

// The names of the statistics within those attributes.
var (
	pauseStatisticNames = map[uint16]string{2: "tx_pause_frames", 3: "rx_pause_frames"}
	fecStatisticNames   = map[uint16]string{2: "corrected_blocks", 3: "uncorrectable_blocks", 4: "corrected_bits"}
)

// addStandardStatistics reads the statistics in a reply of ethtool's netlink interface. Each is a
// total, which the lanes' may follow; the kernel leaves out, or empty, those that the driver lacks.
func addStandardStatistics(values *snapshot.Values, port string, reply []byte, nest uint16, names map[uint16]string) error {
	return eachAttribute(reply, func(kind uint16, statistics []byte) error {
		if kind != nest {
			return nil
		}
		return eachAttribute(statistics, func(kind uint16, data []byte) error {
			if names[kind] != "" && len(data) >= 8 {
				values.Uint(snapshot.At(standardPath, port, names[kind]), binary.NativeEndian.Uint64(data))
			}
			return nil
		})
	})
}

// addPauseSettings says whether link-level pause is on, from a reply to ETHTOOL_MSG_PAUSE_GET.
func addPauseSettings(values *snapshot.Values, port string, reply []byte) error {
	leaves := map[uint16]string{pauseRx: "link-pause-rx", pauseTx: "link-pause-tx"}
	return eachAttribute(reply, func(kind uint16, data []byte) error {
		if leaves[kind] != "" && len(data) == 1 {
			values.Text(state(port, leaves[kind]), choose(data[0] != 0, "on", "off"))
		}
		return nil
	})
}
