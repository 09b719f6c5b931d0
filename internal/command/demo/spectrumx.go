package demo

import "railscope/fabric"

// podRuns completes the simulator's runs as the Kubernetes source would have.
func podRuns(runs []fabric.Run) []fabric.Run {
	for i := range runs {
		run := &runs[i]
		run.ID, run.Cluster, run.State = "kubernetes-demo-"+run.JobID, "demo", "finished"
		if run.End == 0 {
			run.State = "running"
		}
	}
	return runs
}

// withoutLabels leaves rails and planes to be read from the names of the hosts' ports.
func withoutLabels(cables []fabric.Cable) []fabric.Cable {
	for i := range cables {
		cables[i].Rail, cables[i].Plane = fabric.None, fabric.None
	}
	return cables
}
