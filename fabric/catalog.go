package fabric

// The canonical counters. Stored data holds these numbers, so a new counter goes at the end of its scope.
const (
	PortRxBytes Counter = Counter(ScopePort)<<columnBits + iota
	PortTxBytes
	PortRxPackets
	PortTxPackets
	PortRxDiscards
	PortTxDiscards
	PortRxErrors
	PortTxErrors
	PortFCSErrors
	PortLinkDowns
	PortFECCorrectedBits
	PortFECUncorrectableBlocks
	PortUp
	PortSpeed
	PortRxPeak
	PortTxPeak
	PortPhyRxBits
	PortFECCorrectedBlocks
	PortFECTailBlocks
	PortPreFECBER
	PortLinkPauseRxFrames
	PortLinkPauseTxFrames
	PortPauseStormEvents
	PortPCIeStalls
	PortOversizePackets
	PortAdaptiveRoutedPackets
	PortLinkPauseRxSeconds
	PortLinkPauseTxSeconds
	PortTxWaitSeconds
	PortSymbolErrors
	PortHeadOfQueueDrops
	PortLifetimeDrops
)

// The counters of a port after its first 32.
const (
	PortRxBufferFull Counter = secondHalf + Counter(ScopePort)<<columnBits + iota
	PortRxBufferAlmostFull
	PortTrimmedPackets
	PortPostFECBER
	PortFrameLossRatio
	PortFECMostSymbols
	PortPreFECBERPeak
	PortPredictedFrameLossRatio
	PortTrimmedDrops

	// maxColumns is the size of the largest scope.
	maxColumns = 1<<columnBits + iota
)

// PortReroutes is the former name of PortAdaptiveRoutedPackets.
const PortReroutes = PortAdaptiveRoutedPackets

// The counters of a queue.
const (
	QueueRxBytes Counter = Counter(ScopeQueue)<<columnBits + iota
	QueueTxBytes
	QueueTxPackets
	QueueRxDrops
	QueueTxDrops
	QueueECNMarked
	QueuePauseRxFrames
	QueuePauseTxFrames
	QueuePauseRxSeconds
	QueuePauseTxSeconds
	QueueWatchdogEvents
	QueueBufferPeak
	QueueRxPackets
	QueueHeadroomPeak
	QueueTrimmedPackets
	QueueTrimmedDrops
	QueueWatchdogActive
	QueueWatchdogDrops
	QueueRxBufferPeak
	QueueLatencyPeak
	QueueWatchdogRecoveries
	QueuePauseRxTransitions
	QueuePauseRxLongest
)

// The counters of an RDMA function.
const (
	RDMARxBytes Counter = Counter(ScopeRDMA)<<columnBits + iota
	RDMATxBytes
	RDMACNPSent
	RDMACNPHandled
	RDMAECNReceived
	RDMARetransmits
	RDMAAckTimeouts
	RDMAOutOfSequence
	RDMASequenceErrors
	RDMAOutOfBuffer
	RDMARxPackets
	RDMATxPackets
	RDMACNPIgnored
	RDMADuplicateRequests
	RDMARetriesExceeded
	RDMARNRNaks
)

// The counters of an optical module or lane.
const (
	OpticRxPower Counter = Counter(ScopeOptic)<<columnBits + iota
	OpticTxPower
	OpticBias
	OpticTemperature
	OpticVoltage
	OpticRxSignalLost
	OpticRxLockLost
)

var catalog = [...]Spec{
	PortRxBytes:                 {Column: "rx_bytes", Kind: Increase, Unit: Bytes, Help: "Bytes received."},
	PortTxBytes:                 {Column: "tx_bytes", Kind: Increase, Unit: Bytes, Help: "Bytes sent."},
	PortRxPackets:               {Column: "rx_packets", Kind: Increase, Unit: Packets, Help: "Packets received."},
	PortTxPackets:               {Column: "tx_packets", Kind: Increase, Unit: Packets, Help: "Packets sent."},
	PortRxDiscards:              {Column: "rx_discards", Kind: Increase, Unit: Packets, Help: "Received packets discarded, for any reason."},
	PortTxDiscards:              {Column: "tx_discards", Kind: Increase, Unit: Packets, Help: "Packets discarded before sending, for any reason."},
	PortRxErrors:                {Column: "rx_errors", Kind: Increase, Unit: Packets, Trouble: true, Help: "Packets received with an error."},
	PortTxErrors:                {Column: "tx_errors", Kind: Increase, Unit: Packets, Trouble: true, Help: "Packets not sent because of an error."},
	PortFCSErrors:               {Column: "fcs_errors", Kind: Increase, Unit: Packets, Trouble: true, Help: "Frames received with a bad checksum."},
	PortLinkDowns:               {Column: "link_downs", Kind: Increase, Unit: Events, Trouble: true, Help: "Times that the link went down."},
	PortFECCorrectedBits:        {Column: "fec_corrected_bits", Kind: Increase, Unit: Bits, Help: "Bits that forward error correction repaired."},
	PortFECUncorrectableBlocks:  {Column: "fec_uncorrectable_blocks", Kind: Increase, Unit: Events, Trouble: true, Help: "Blocks that forward error correction could not repair."},
	PortUp:                      {Column: "up", Kind: Level, Unit: Flag, Help: "1 while the link is up."},
	PortSpeed:                   {Column: "speed_bps", Kind: Level, Unit: BitsPerSecond, Help: "Speed of the link."},
	PortRxPeak:                  {Column: "rx_peak_bps", Kind: Peak, Unit: BitsPerSecond, Help: "Highest receive rate of one sample."},
	PortTxPeak:                  {Column: "tx_peak_bps", Kind: Peak, Unit: BitsPerSecond, Help: "Highest send rate of one sample."},
	PortPhyRxBits:               {Column: "phy_rx_bits", Kind: Increase, Unit: Bits, Help: "Bits received by the physical layer: the denominator of bit error ratios."},
	PortFECCorrectedBlocks:      {Column: "fec_corrected_blocks", Kind: Increase, Unit: Events, Help: "Blocks that forward error correction repaired."},
	PortFECTailBlocks:           {Column: "fec_tail_blocks", Kind: Increase, Unit: Events, Help: "Repaired blocks with 7 or more bad symbols, of the 15 that can be repaired."},
	PortPreFECBER:               {Column: "pre_fec_ber", Kind: Level, Unit: Ratio, Help: "Bit error ratio before correction, as the device reports it."},
	PortLinkPauseRxFrames:       {Column: "link_pause_rx_frames", Kind: Increase, Unit: Packets, Help: "Pause frames received for the whole link."},
	PortLinkPauseTxFrames:       {Column: "link_pause_tx_frames", Kind: Increase, Unit: Packets, Help: "Pause frames sent for the whole link."},
	PortPauseStormEvents:        {Column: "pause_storm_events", Kind: Increase, Unit: Events, Trouble: true, Help: "Times that the NIC reported pausing its peer for too long."},
	PortPCIeStalls:              {Column: "pcie_stalls", Kind: Increase, Unit: Events, Help: "Seconds in which the NIC waited on PCIe over 30% of the time."},
	PortOversizePackets:         {Column: "oversize_packets", Kind: Increase, Unit: Packets, Trouble: true, Help: "Packets received that were longer than the MTU."},
	PortAdaptiveRoutedPackets:   {Column: "reroutes", Name: "adaptive_routed_packets", Kind: Increase, Unit: Packets, Help: "Packets sent by adaptive routing. It does not count changes of path."},
	PortLinkPauseRxSeconds:      {Column: "link_pause_rx_seconds", Schema: 3, Kind: Increase, Unit: Seconds, Help: "Time for which the peer paused the whole link."},
	PortLinkPauseTxSeconds:      {Column: "link_pause_tx_seconds", Schema: 3, Kind: Increase, Unit: Seconds, Help: "Time for which this port paused the whole link."},
	PortTxWaitSeconds:           {Column: "tx_wait_seconds", Schema: 3, Kind: Increase, Unit: Seconds, Help: "Time for which the port had data to send and sent none."},
	PortSymbolErrors:            {Column: "symbol_errors", Schema: 3, Kind: Increase, Unit: Events, Trouble: true, Help: "Bad symbols that forward error correction did not repair."},
	PortHeadOfQueueDrops:        {Column: "head_of_queue_drops", Schema: 3, Kind: Increase, Unit: Packets, Trouble: true, Help: "Packets dropped because the head of their queue waited too long."},
	PortLifetimeDrops:           {Column: "lifetime_drops", Schema: 3, Kind: Increase, Unit: Packets, Trouble: true, Help: "Packets dropped because they stayed too long in the switch."},
	PortRxBufferFull:            {Column: "rx_buffer_full", Schema: 3, Kind: Increase, Unit: Events, Help: "Times that the ingress buffer was full."},
	PortRxBufferAlmostFull:      {Column: "rx_buffer_almost_full", Schema: 3, Kind: Increase, Unit: Events, Help: "Times that the ingress buffer was almost full."},
	PortTrimmedPackets:          {Column: "trimmed_packets", Schema: 3, Kind: Increase, Unit: Packets, Help: "Packets cut down to their headers because a queue of this port was full."},
	PortPostFECBER:              {Column: "post_fec_ber", Schema: 3, Kind: Level, Unit: Ratio, Help: "Bit error ratio after correction, as the device reports it."},
	PortFrameLossRatio:          {Column: "frame_loss_ratio", Schema: 3, Kind: Level, Unit: Ratio, Help: "Share of frames lost to bit errors, as the device reports it."},
	PortFECMostSymbols:          {Column: "fec_most_symbols", Schema: 3, Kind: Level, Unit: Events, Help: "Most bad symbols that one repaired block has had, of the 15 that can be repaired."},
	PortPreFECBERPeak:           {Column: "pre_fec_ber_peak", Schema: 3, Kind: Peak, Unit: Ratio, Help: "Highest bit error ratio before correction, where the device's record of it rose."},
	PortPredictedFrameLossRatio: {Column: "predicted_frame_loss_ratio", Schema: 3, Kind: Level, Unit: Ratio, Help: "Share of frames that the device expects to lose, from its FEC histogram."},
	PortTrimmedDrops:            {Column: "trimmed_drops", Schema: 3, Kind: Increase, Unit: Packets, Trouble: true, Help: "Trimmed packets whose headers were dropped too."},

	QueueRxBytes:            {Column: "rx_bytes", Kind: Increase, Unit: Bytes, Help: "Bytes received."},
	QueueTxBytes:            {Column: "tx_bytes", Kind: Increase, Unit: Bytes, Help: "Bytes sent."},
	QueueTxPackets:          {Column: "tx_packets", Kind: Increase, Unit: Packets, Help: "Packets sent."},
	QueueRxDrops:            {Column: "rx_drops", Kind: Increase, Unit: Packets, Trouble: true, Help: "Packets dropped at ingress for lack of buffer."},
	QueueTxDrops:            {Column: "tx_drops", Kind: Increase, Unit: Packets, Trouble: true, Help: "Packets dropped at egress."},
	QueueECNMarked:          {Column: "ecn_marked", Kind: Increase, Unit: Packets, Help: "Packets marked as having met congestion."},
	QueuePauseRxFrames:      {Column: "pause_rx_frames", Kind: Increase, Unit: Packets, Help: "PFC frames received: the peer told this port to stop."},
	QueuePauseTxFrames:      {Column: "pause_tx_frames", Kind: Increase, Unit: Packets, Help: "PFC frames sent: this port told its peer to stop."},
	QueuePauseRxSeconds:     {Column: "pause_rx_seconds", Kind: Increase, Unit: Seconds, Help: "Time for which the peer paused this port."},
	QueuePauseTxSeconds:     {Column: "pause_tx_seconds", Kind: Increase, Unit: Seconds, Help: "Time for which this port paused its peer."},
	QueueWatchdogEvents:     {Column: "watchdog_events", Kind: Increase, Unit: Events, Trouble: true, Help: "Times that the PFC watchdog fired."},
	QueueBufferPeak:         {Column: "buffer_peak_bytes", Kind: Peak, Unit: Bytes, Help: "Highest depth of the egress queue."},
	QueueRxPackets:          {Column: "rx_packets", Kind: Increase, Unit: Packets, Help: "Packets received."},
	QueueHeadroomPeak:       {Column: "headroom_peak_bytes", Kind: Peak, Unit: Bytes, Help: "Highest use of the ingress headroom."},
	QueueTrimmedPackets:     {Column: "trimmed_packets", Schema: 3, Kind: Increase, Unit: Packets, Help: "Packets cut down to their headers because the queue was full."},
	QueueTrimmedDrops:       {Column: "trimmed_drops", Schema: 3, Kind: Increase, Unit: Packets, Trouble: true, Help: "Trimmed packets whose headers were dropped too."},
	QueueWatchdogActive:     {Column: "watchdog_active", Schema: 3, Kind: Level, Unit: Flag, Help: "1 while the PFC watchdog holds the queue to be in a storm or deadlock."},
	QueueWatchdogDrops:      {Column: "watchdog_drops", Schema: 3, Kind: Increase, Unit: Packets, Trouble: true, Help: "Packets that the PFC watchdog dropped."},
	QueueRxBufferPeak:       {Column: "rx_buffer_peak_bytes", Schema: 3, Kind: Peak, Unit: Bytes, Help: "Highest use of the ingress buffer."},
	QueueLatencyPeak:        {Column: "latency_peak_seconds", Schema: 3, Kind: Peak, Unit: Seconds, Help: "Longest wait of a packet in the egress queue."},
	QueueWatchdogRecoveries: {Column: "watchdog_recoveries", Schema: 3, Kind: Increase, Unit: Events, Help: "Times that the PFC watchdog put the queue back to work."},
	QueuePauseRxTransitions: {Column: "pause_rx_transitions", Schema: 3, Kind: Increase, Unit: Events, Help: "Times that the queue went from sending to being paused."},
	QueuePauseRxLongest:     {Column: "pause_rx_longest_seconds", Schema: 3, Kind: Peak, Unit: Seconds, Help: "Longest single pause, where the device's record of it rose."},

	RDMARxBytes:           {Column: "rx_bytes", Kind: Increase, Unit: Bytes, Help: "RDMA bytes received."},
	RDMATxBytes:           {Column: "tx_bytes", Kind: Increase, Unit: Bytes, Help: "RDMA bytes sent."},
	RDMACNPSent:           {Column: "cnp_sent", Kind: Increase, Unit: Packets, Help: "Congestion notifications sent, as a receiver."},
	RDMACNPHandled:        {Column: "cnp_handled", Kind: Increase, Unit: Packets, Help: "Congestion notifications that this sender acted on. Spectrum-X also slows senders without them."},
	RDMAECNReceived:       {Column: "ecn_received", Kind: Increase, Unit: Packets, Help: "Packets that arrived with an ECN mark."},
	RDMARetransmits:       {Column: "retransmits", Kind: Increase, Unit: Events, Trouble: true, Help: "Retransmissions started."},
	RDMAAckTimeouts:       {Column: "ack_timeouts", Kind: Increase, Unit: Events, Trouble: true, Help: "Times that an acknowledgement did not come."},
	RDMAOutOfSequence:     {Column: "out_of_sequence", Kind: Increase, Unit: Packets, Help: "Packets that arrived out of order; adaptive routing causes these by design."},
	RDMASequenceErrors:    {Column: "sequence_errors", Kind: Increase, Unit: Events, Trouble: true, Help: "Sequence errors that receivers reported to this sender."},
	RDMAOutOfBuffer:       {Column: "out_of_buffer", Kind: Increase, Unit: Packets, Trouble: true, Help: "Packets dropped because the application had posted no receive buffer."},
	RDMARxPackets:         {Column: "rx_packets", Kind: Increase, Unit: Packets, Help: "RDMA packets received."},
	RDMATxPackets:         {Column: "tx_packets", Kind: Increase, Unit: Packets, Help: "RDMA packets sent."},
	RDMACNPIgnored:        {Column: "cnp_ignored", Kind: Increase, Unit: Packets, Help: "Congestion notifications that this sender ignored."},
	RDMADuplicateRequests: {Column: "duplicate_requests", Kind: Increase, Unit: Packets, Help: "Requests that arrived a second time."},
	RDMARetriesExceeded:   {Column: "retries_exceeded", Kind: Increase, Unit: Events, Trouble: true, Help: "Connections that failed after their last retry."},
	RDMARNRNaks:           {Column: "rnr_naks", Kind: Increase, Unit: Events, Help: "Refusals from a receiver that was not ready."},

	OpticRxPower:      {Column: "rx_power_dbm", Kind: Level, Unit: DBm, Help: "Light received; -40 means none."},
	OpticTxPower:      {Column: "tx_power_dbm", Kind: Level, Unit: DBm, Help: "Light sent; -40 means none."},
	OpticBias:         {Column: "bias_ma", Kind: Level, Unit: Milliamperes, Help: "Laser bias current."},
	OpticTemperature:  {Column: "temperature_celsius", Kind: Level, Unit: Celsius, Help: "Temperature of the module."},
	OpticVoltage:      {Column: "voltage_volts", Kind: Level, Unit: Volts, Help: "Supply voltage of the module."},
	OpticRxSignalLost: {Column: "rx_signal_lost", Schema: 3, Kind: Level, Unit: Flag, Help: "1 while the lane receives no signal."},
	OpticRxLockLost:   {Column: "rx_lock_lost", Schema: 3, Kind: Level, Unit: Flag, Help: "1 while the lane cannot recover the clock from its signal."},
}
