package metrics

import "railscope/fabric"

var (
	queueGaugeLabels = seriesLabelNames(fabric.ScopeQueue) + " job_id"
	rdmaGaugeLabels  = seriesLabelNames(fabric.ScopeRDMA) + " job_id"

	pfcStorm = gauge("pfc_storm", queueGaugeLabels,
		"1 while a queue is in a pause storm: paused for 80% or more of any one sample in the window.").byDirection()
	pauseRatio = gauge("pfc_pause_ratio", queueGaugeLabels,
		"Share of the window spent paused. An upper bound where the device counts only frames.").byDirection()
	pausePeak = gauge("pfc_pause_peak_ratio", queueGaugeLabels,
		"Highest share of any one sample in the window spent paused.").byDirection()
	ecnMarks = gauge("ecn_marks_per_second", queueGaugeLabels,
		"Packets marked as having met congestion. Marks without pauses are a healthy fabric at work.").whole()
	ecnRatio = gauge("ecn_mark_ratio", queueGaugeLabels, "ECN marks for each packet sent.").whole()
	cnps     = gauge("cnp_per_second", rdmaGaugeLabels,
		"Congestion notifications that the NIC sent as a receiver (tx), or handled as a sender (rx).").byDirection()
	retransmits = gauge("retransmits_per_second", rdmaGaugeLabels,
		"Signs of loss at a sending NIC. One loss can raise every cause, so do not add the causes up.").by("cause", causeNames...)
	loadRatio = gauge("port_load_ratio", portLabelNames+" job_id", "Traffic as a share of the link's speed.").byDirection()
	portJob   = gauge("port_job_info", portLabelNames+" job_id run_id", "1 for every job that holds the port.").whole()
)

// The counters behind the values of a cause or direction label.
var (
	causeNames    = []string{"retransmit", "ack_timeout", "sequence_error"}
	causeCounters = []fabric.Counter{fabric.RDMARetransmits, fabric.RDMAAckTimeouts, fabric.RDMASequenceErrors}
	cnpCounters   = []fabric.Counter{fabric.Rx: fabric.RDMACNPHandled, fabric.Tx: fabric.RDMACNPSent}
	portBytes     = []fabric.Counter{fabric.Rx: fabric.PortRxBytes, fabric.Tx: fabric.PortTxBytes}
	rdmaBytes     = []fabric.Counter{fabric.Rx: fabric.RDMARxBytes, fabric.Tx: fabric.RDMATxBytes}
)

// collectGauges adds the live gauges of one series, on a port of speed bit/s.
func collectGauges(out *scrapeCopy, l labelRef, live *fabric.Live, speed float64) {
	switch live.Series.Scope {
	case fabric.ScopePort:
		for _, d := range directions {
			if bytes, ok := rate(live, portBytes[d]); ok && speed > 0 {
				out.add(loadRatio[d], l, min(1, bytes*8/speed))
			}
		}
	case fabric.ScopeQueue:
		collectQueueGauges(out, l, live, speed)
	case fabric.ScopeRDMA:
		collectRates(out, l, live, cnps, cnpCounters)
		collectRates(out, l, live, retransmits, causeCounters)
	}
}

func collectQueueGauges(out *scrapeCopy, l labelRef, live *fabric.Live, speed float64) {
	for _, d := range directions {
		if share, peak, ok := paused(live, d, speed); ok {
			out.add(pfcStorm[d], l, oneIf(peak >= fabric.StormShare))
			out.add(pauseRatio[d], l, share)
			out.add(pausePeak[d], l, peak)
		}
	}
	if marks, ok := rate(live, fabric.QueueECNMarked); ok {
		out.add(ecnMarks, l, marks)
	}
	if ratio, ok := markRatio(live); ok {
		out.add(ecnRatio, l, ratio)
	}
}

func collectRates(out *scrapeCopy, l labelRef, live *fabric.Live, into []column, counters []fabric.Counter) {
	for i, c := range counters {
		if value, ok := rate(live, c); ok {
			out.add(into[i], l, value)
		}
	}
}

func rate(live *fabric.Live, c fabric.Counter) (perSecond float64, ok bool) {
	increase, ok := live.Recent.Get(c)
	if !ok || live.RecentSeconds <= 0 {
		return 0, false
	}
	return increase / live.RecentSeconds, true
}

// paused gives a queue's share of the window and of its worst sample. Jitter can take either past 1.
func paused(queue *fabric.Live, d fabric.Direction, speed float64) (share, peak float64, ok bool) {
	share, ok = fabric.PausedShare(&queue.Recent, d, queue.RecentSeconds, speed)
	return min(1, share), min(1, queue.PausePeak[d]), ok
}

func markRatio(queue *fabric.Live) (ratio float64, ok bool) {
	marks, hasMarks := rate(queue, fabric.QueueECNMarked)
	packets, hasPackets := rate(queue, fabric.QueueTxPackets)
	if !hasMarks || !hasPackets {
		return 0, false
	}
	if marks == 0 {
		return 0, true
	}
	// The two counters are not read at the same instant, so marks can run ahead.
	return marks / max(marks, packets), true
}
