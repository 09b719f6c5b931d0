package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"railscope/internal/dev/loadgen"
)

const (
	portsPerSwitch = 128
	rails          = 8
	serversPerLeaf = portsPerSwitch / 2
	serversPerJob  = 32
	configuration  = "railscope.yaml"
)

// writeSite gives the load a plan and jobs, so that attribution, job samples and diagnosis have their real work.
// Half of the switches are leaves. With 320 switches that is 10,240 GPUs.
func writeSite(dir, listen string, load *loadgen.Load) error {
	var config, plan, jobs strings.Builder
	fmt.Fprintf(&config, "listen: %s\nweb: {profiling: true}\nmetrics: {ports: all}\ntopology: {plan: plan.csv}\njobs: {file: jobs.csv}\ntargets:\n", listen)
	plan.WriteString("device,port,peer_device,peer_port,rail,plane\n")
	jobs.WriteString("job_id,name,nodes,start,end\n")
	leaves := len(load.Switches) / 2
	for i, s := range load.Switches {
		name := fmt.Sprintf("leaf%d", i)
		if i >= leaves {
			name = fmt.Sprintf("spine%d", i-leaves)
		}
		fmt.Fprintf(&config, "  - {name: %s, address: %q, profile: openconfig, plaintext: true}\n", name, s.Address)
	}
	for leaf := range leaves {
		for p := range serversPerLeaf {
			fmt.Fprintf(&plan, "leaf%d,swp%d,gpu%d,eth%d,%[4]d,0\n", leaf, p+1, leaf/rails*serversPerLeaf+p, leaf%rails)
			fmt.Fprintf(&plan, "leaf%d,swp%d,spine%d,swp%d,%d,0\n", leaf, serversPerLeaf+p+1, (leaf+p)%leaves, p+1, leaf%rails)
		}
	}
	for first := 0; first < max(1, leaves/rails)*serversPerLeaf; first += serversPerJob {
		fmt.Fprintf(&jobs, "%d,train,gpu[%d-%d],%s,\n", first+1, first, first+serversPerJob-1, time.Now().UTC().Format(time.RFC3339))
	}
	err := os.MkdirAll(dir, 0o750)
	for name, text := range map[string]*strings.Builder{configuration: &config, "plan.csv": &plan, "jobs.csv": &jobs} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text.String()), 0o600))
	}
	return err
}
