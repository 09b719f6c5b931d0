// Package ethtoolname tells what the name of an ethtool statistic gives away.
package ethtoolname

import "regexp"

var (
	// rx0_bytes, ch3_poll, [0]: tpa_bytes, tx_queue_0_bytes, tx-0.bytes, rx_0_pkts, queue_0_tx_cnt
	ring = regexp.MustCompile(`^(\[\d+\]|(rx|tx|ch|txq|rxq|qos_tx|ptp_tx|ptp_cq)-?\d+[_.]|([rt]x_)?queue_\d|[rt]x_\d+_)`)
	// Histograms of frame size look like rings: rx_64_bytes_phy, rx_65_to_127_bytes_phy.
	frameSize = regexp.MustCompile(`^[rt]x_\d+_(bytes_phy|to_\d)`)
)

// PerRing reports whether a statistic is one ring's. A host with many cores has thousands of those.
func PerRing(name string) bool { return ring.MatchString(name) && !frameSize.MatchString(name) }

// Driver returns the driver whose physical ports alone have this statistic, or nothing.
func Driver(name string) string {
	switch name {
	case "rx_bytes_phy", "tx_bytes_phy":
		return "mlx5_core"
	case "rx_total_frames", "rx_stat_discard":
		return "bnxt_en"
	case "rx_bytes.nic":
		return "ice"
	case "octets_rx_ok":
		return "ionic"
	}
	return ""
}
