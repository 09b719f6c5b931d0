package metrics

import "railscope/fabric"

const targetLabelNames = "device source"

var (
	targetUp       = gauge("target_up", targetLabelNames, "1 while the source is connected and its data is fresh.").whole()
	targetAge      = gauge("target_data_age_seconds", targetLabelNames, "Time since the last data. Absent until the first.").whole()
	targetSkew     = gauge("target_clock_skew_seconds", targetLabelNames, "How far the device's clock is ahead of the collector's.").whole()
	targetProblems = gauge("target_problems", targetLabelNames, "Problems that cost a part of the data, such as a refused path.").whole()
	targetUpdates  = counter("updates", targetLabelNames, "Values received.").whole()
	targetSkipped  = counter("values_skipped", targetLabelNames, "Values that were unreadable, out of order or impossible.").whole()
	targetResets   = counter("resets", targetLabelNames, "Times that one of the device's counters started again from zero.").whole()
)

func collectTargets(out *scrapeCopy, now fabric.Time, targets []fabric.TargetState) {
	for i := range targets {
		t := &targets[i]
		l := out.ref(labels("").with("device", t.Device, "source", t.Source))
		out.add(targetUp, l, oneIf(t.Up))
		if t.LastData != 0 {
			out.add(targetAge, l, max(0, now-t.LastData).Seconds())
		}
		if t.Up {
			out.add(targetSkew, l, t.SkewSeconds)
		}
		out.add(targetProblems, l, float64(len(t.Problems)))
		out.add(targetUpdates, l, float64(t.Updates))
		out.add(targetSkipped, l, float64(t.Skipped))
		out.add(targetResets, l, float64(t.Resets))
	}
}
