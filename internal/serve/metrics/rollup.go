package metrics

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"railscope/fabric"
)

// figure is a number that is rolled up by rail and by job. Each is a sum or a maximum and never
// a mean, so that the values of several collectors combine in the same way as those of ports.
type figure uint8

const maxFigures = 24

type figureSpec struct {
	rail, job column
	highest   bool
}

var figureSpecs []figureSpec

var (
	measuredPorts  = summed("ports", "Ports measured, on hosts and switches.").whole()
	downPorts      = summed("down_ports", "Ports that have a cable, seen or planned, and are down.").whole()
	unhealthyPorts = summed("unhealthy_ports", "Ports that were unhealthy in the window.").whole()
	stormPorts     = summed("pfc_storm_ports", "Ports with a queue in a pause storm, sent or received.").whole()
	worstPausePeak = highest("pfc_pause_peak_ratio", "Highest paused share of any one sample, on any port and queue.").whole()

	hostLinks  = summed("links", "Host links measured, at either end.").whole()
	capacity   = summed("capacity_bytes_per_second", "Speed of the host links that are up, in one direction.").whole()
	throughput = summed("throughput_bytes_per_second", "Traffic of the host links, from the hosts' side.").byDirection()
	worstPause = highest("pfc_pause_ratio",
		"Paused share of the most paused host link's RoCE queue, from the host's side.").byDirection()
	pausedLinks = summed("pfc_paused_links",
		"Paused shares of the host links' RoCE queues, from the hosts' side. Divide by links for the mean.").byDirection()

	markedPackets   = summed("ecn_marks_per_second", "ECN marks in RoCE queues.").whole()
	markablePackets = summed("ecn_packets_per_second", "Packets sent by the RoCE queues that count ECN marks.").whole()
	worstMarkRatio  = highest("ecn_mark_ratio", "ECN marks for each packet, in the most marked RoCE queue.").whole()
	notifications   = summed("cnp_per_second", "Congestion notifications that NICs sent (tx) or handled (rx).").byDirection()
	lossSigns       = summed("retransmits_per_second", "Signs of loss at sending NICs; do not add the causes up.").by("cause", causeNames...)
	losslessDrops   = summed("lossless_drops_per_second", "Packets dropped in RoCE queues.").whole()
	fcsErrors       = summed("fcs_errors_per_second", "Frames received with a bad checksum.").whole()

	// seenAtBothEnds marks the figures that a host and its leaf both report of one cable.
	seenAtBothEnds = figureMask(slices.Concat([]figure{hostLinks, capacity}, throughput, worstPause, pausedLinks))
)

// rollupFamily declares a rail metric and its twin for jobs.
type rollupFamily struct {
	rail, job *family
	highest   bool
}

func summed(name, help string) rollupFamily {
	return newRollupFamily(name, help+" Combine with sum.", false)
}

func highest(name, help string) rollupFamily {
	return newRollupFamily(name, help+" Combine with max.", true)
}

func newRollupFamily(name, help string, highest bool) rollupFamily {
	return rollupFamily{gauge("rail_"+name, "rail plane", help), gauge("job_"+name, "job_id", help), highest}
}

func (r rollupFamily) whole() figure {
	return r.pair([]column{r.rail.whole()}, []column{r.job.whole()})[0]
}

func (r rollupFamily) byDirection() []figure {
	return r.pair(r.rail.byDirection(), r.job.byDirection())
}

func (r rollupFamily) by(label string, values ...string) []figure {
	return r.pair(r.rail.by(label, values...), r.job.by(label, values...))
}

func (r rollupFamily) pair(rail, job []column) (all []figure) {
	for i := range rail {
		all = append(all, figure(len(figureSpecs)))
		figureSpecs = append(figureSpecs, figureSpec{rail[i], job[i], r.highest})
	}
	return all
}

func figureMask(all []figure) (mask uint32) {
	for _, f := range all {
		mask |= 1 << f
	}
	return mask
}

// figures holds the figures of a port, a rail or a job. One that nothing reports is absent.
type figures struct {
	known  uint32
	values [maxFigures]float64
}

func (fs *figures) has(f figure) bool { return fs.known&(1<<f) != 0 }

// add combines x with f, as f was declared.
func (fs *figures) add(f figure, x float64) {
	if figureSpecs[f].highest {
		fs.raise(f, x)
		return
	}
	fs.known |= 1 << f
	fs.values[f] += x
}

func (fs *figures) raise(f figure, x float64) {
	fs.known |= 1 << f
	fs.values[f] = max(fs.values[f], x)
}

func (fs *figures) addRate(f figure, live *fabric.Live, c fabric.Counter) {
	if x, ok := rate(live, c); ok {
		fs.add(f, x)
	}
}

// all yields the figures that are present.
func (fs *figures) all(yield func(figure, float64) bool) {
	for rest := fs.known; rest != 0; rest &= rest - 1 {
		if f := figure(bits.TrailingZeros32(rest)); !yield(f, fs.values[f]) {
			return
		}
	}
}

func (fs *figures) merge(other *figures) {
	for f, x := range other.all {
		fs.add(f, x)
	}
}

type railKey struct{ rail, plane fabric.Index }

type rollups struct {
	rails map[railKey]*figures
	jobs  map[string]*figures
}

func newRollups() rollups { return rollups{map[railKey]*figures{}, map[string]*figures{}} }

func group[K comparable](groups map[K]*figures, key K) *figures {
	found := groups[key]
	if found == nil {
		found = new(figures)
		groups[key] = found
	}
	return found
}

func (r rollups) job(id string) *figures { return group(r.jobs, id) }

func (r rollups) add(p *port, job string, found *figures) {
	group(r.rails, railKey{p.Rail, p.Plane}).merge(found)
	if job != "" {
		r.job(job).merge(found)
	}
}

func (r rollups) collect(out *scrapeCopy) {
	inOrder := func(a, b railKey) int { return cmp.Or(cmp.Compare(a.rail, b.rail), cmp.Compare(a.plane, b.plane)) }
	for _, key := range slices.SortedFunc(maps.Keys(r.rails), inOrder) {
		l := out.ref(labels("").with("rail", key.rail.String(), "plane", key.plane.String()))
		for f, x := range r.rails[key].all {
			out.add(figureSpecs[f].rail, l, x)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.jobs)) {
		l := out.ref(labels("").with("job_id", id))
		for f, x := range r.jobs[id].all {
			out.add(figureSpecs[f].job, l, x)
		}
	}
}

var jobInfo = gauge("job_info", "job_id run_id name user scheduler", "1 for every running job. Combine with max.").whole()

func collectRuns(out *scrapeCopy, now fabric.Time, jobs *fabric.Jobs) {
	runs := jobs.Runs()
	for i := range runs {
		if run := &runs[i]; run.Contains(now) {
			l := labels("").with("job_id", jobID(run), "run_id", run.ID, "name", run.Name, "user", run.User, "scheduler", run.Scheduler)
			out.add(jobInfo, out.ref(l), 1)
		}
	}
}
