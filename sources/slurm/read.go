package slurm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"railscope/fabric"
	"railscope/internal/support/usertext"
	"railscope/sources"
	"railscope/sources/internal/scheduler"
)

// ReadJobs gives the runs in saved output of squeue, scontrol or sacct with --json, or of slurmrestd.
// A job that has not started has none. Records that cannot be read are named in the error, beside the
// other runs. Data of another kind gives sources.ErrOtherFormat.
func ReadJobs(data []byte) ([]fabric.Run, error) {
	answer, err := readSaved(data)
	if !answer.hasJobs {
		return nil, sources.ErrOtherFormat
	}
	if err != nil {
		return nil, err
	}
	byCluster := map[string][]job{}
	for _, j := range answer.jobs {
		byCluster[j.cluster] = append(byCluster[j.cluster], j)
	}
	var runs []fabric.Run
	for _, name := range slices.Sorted(maps.Keys(byCluster)) {
		runs = append(runs, savedRuns(name, byCluster[name])...)
	}
	return runs, errors.Join(answer.skipped...)
}

func savedRuns(name string, jobs []job) []fabric.Run {
	cluster, err := scheduler.Cluster(name)
	if err != nil {
		cluster = "unnamed"
	}
	now := fabric.Now()
	l := newLedger(cluster, now)
	l.restore(nil)
	for _, j := range jobs {
		if !j.accounted {
			l.observeJob(j, now)
		}
	}
	for _, run := range l.accountedRuns(slices.DeleteFunc(jobs, func(j job) bool { return !j.accounted })) {
		l.add(run)
	}
	return l.changes(now)
}

// ReadNodes gives the nodes in saved output of "scontrol show nodes --json", of sinfo before 23.02,
// or of slurmrestd. Data of another kind gives sources.ErrOtherFormat.
func ReadNodes(data []byte) ([]sources.Node, error) {
	answer, err := readSaved(data)
	if !answer.hasNodes {
		return nil, sources.ErrOtherFormat
	}
	if err != nil {
		return nil, err
	}
	return answer.sortedNodes()
}

// readSaved also takes one job without the envelope. Its reply has no list if the data is not Slurm's.
func readSaved(data []byte) (reply, error) {
	data = usertext.Decode(data)
	if len(data) > maxReplyBytes {
		return reply{hasJobs: true, hasNodes: true}, errTooLarge
	}
	mentions := func(key string) bool { return bytes.Contains(data, []byte(`"`+key+`"`)) }
	if !mentions("slurm") && !mentions("Slurm") && !mentions("job_state") && !mentions("derived_exit_code") && !mentions("alloc_cpus") {
		return reply{}, nil
	}
	var single struct {
		State flags `json:"job_state"`
	}
	singleErr := json.Unmarshal(data, &single)
	if singleErr == nil && len(single.State) > 0 {
		answer := reply{hasJobs: true}
		answer.addJob(data)
		return answer, nil
	}
	answer, err := decode(bytes.NewReader(data), maxReplyBytes)
	return answer, cmp.Or(answer.failed(), err)
}
