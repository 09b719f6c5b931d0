package slurm

import (
	"fmt"
	"strings"
	"testing"

	"railscope/fabric"
	"railscope/sources/internal/scheduler/schedulertest"
)

func live(state string, start, end int, nodes, more string) string {
	return fmt.Sprintf(`{"job_id": 7, "job_state": %q, "start_time": %d, "end_time": %d, "nodes": %q%s}`, state, start, end, nodes, more)
}

func accounted(state string, start, end int, nodes string) string {
	return fmt.Sprintf(`{"job_id": 7, "state": {"current": [%q]}, "time": {"start": %d, "end": %d}, "nodes": %q}`, state, start, end, nodes)
}

func TestLedger(t *testing.T) {
	const gpus = `,"gres_detail": ["gpu:1(IDX:3)", "gpu:1(IDX:4)"]`
	started := live("RUNNING", 100, 9999, "a,b", gpus)
	// Steps are 100 s apart from 200 s. Each is a poll, a record of accounting's, or a late Restore.
	for name, c := range map[string]struct {
		steps []string
		want  string
		end   fabric.Time
	}{
		"missing once":        {[]string{started, ""}, "running a#0[3] b#1[4]", 0},
		"vanished":            {[]string{started, "", ""}, "finished a#0[3]. b#1[4].", 200},
		"back again":          {[]string{started, "", "", started}, "running a#0[3] b#1[4]", 0},
		"explained":           {[]string{started, "", "", accounted("FAILED", 100, 250, "a,b")}, "failed a#0[3]. b#1[4].", 250},
		"unreadable":          {[]string{started, live("RUNNING", 100, 0, "a[", ""), live("RUNNING", 100, 0, "a[", "")}, "running a#0[3] b#1[4]", 0},
		"completing":          {[]string{started, live("COMPLETING", 100, 250, "a", "")}, "finished a#0[3]. b#1[4].", 250},
		"requeue's times":     {[]string{started, live("COMPLETING", 250, 6093146566, "a", `,"restart_cnt": 1, "submit_time": 250`)}, "requeued a#0[3]. b#1[4].", 250},
		"last size alone":     {[]string{started, started, accounted("FAILED", 250, 350, "a")}, "failed a#0[3]. b#1[4].", 350},
		"open in accounting":  {[]string{accounted("RUNNING", 100, 0, "a")}, "", 0},
		"cancelled unstarted": {[]string{live("CANCELLED", 100, 100, "", "")}, "", 0},
		"restored late":       {[]string{accounted("FAILED", 100, 150, "a"), "restore"}, "failed a#0[3].", 150},
		"restored and gone":   {[]string{"restore", "", ""}, "finished a#0[3].", 190},
	} {
		l, sink := newLedger("c", 190*fabric.Second), new(schedulertest.Sink)
		for i, step := range c.steps {
			now := fabric.Time(200+100*i) * fabric.Second
			answer, _ := decode(strings.NewReader(`{"jobs": [`+step+`]}`), maxReplyBytes)
			switch {
			case step == "restore":
				run := l.newRun(job{id: "7", Interval: fabric.Interval{Start: 100 * fabric.Second}})
				for _, port := range []string{"eth0", "eth1"} {
					run.Allocations = append(run.Allocations, fabric.Allocation{Node: "a", GPUs: []int{3}, Port: port, Interval: run.Interval})
				}
				l.restore([]fabric.Run{run})
			case strings.Contains(step, "current"):
				l.account(answer.jobs)
			default:
				l.observe(answer, now)
			}
			sink.Put(l.changes(now)...)
		}
		if runs := sink.Runs("7"); schedulertest.Describe(runs...) != c.want || len(runs) > 0 && runs[0].End != c.end*fabric.Second {
			t.Errorf("%s: got %+v, want %s until %d", name, runs, c.want, c.end)
		}
	}
}
