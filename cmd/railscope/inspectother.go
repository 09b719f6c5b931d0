package main

import (
	"cmp"
	"errors"
	"strconv"

	"railscope/fabric"
	"railscope/internal/report"
	"railscope/sources"
	"railscope/sources/jobfile"
	"railscope/sources/kubernetes"
	"railscope/sources/nccl"
	"railscope/sources/plan"
	"railscope/sources/slurm"
)

// printOther lists what is in a file that is no device's output, or returns sources.ErrOtherFormat.
func (c inspectCommand) printOther(env *environment, data []byte) error {
	if runs, err := slurm.ReadJobs(data); !errors.Is(err, sources.ErrOtherFormat) {
		if runs == nil && err != nil {
			return err
		}
		return cmp.Or(c.printRuns(env, runs), err)
	}
	if nodes, err := slurm.ReadNodes(data); !errors.Is(err, sources.ErrOtherFormat) {
		if err != nil {
			return err
		}
		out := report.New(env.stdout, c.Format, "node", "address", "out_of_service", "reason")
		for _, node := range nodes {
			out.Row(node.Name, node.Address, node.HeldByUs || node.HeldByOther, node.Reason)
		}
		return out.Close()
	}
	if devices, err := kubernetes.ReadDevices(data); !errors.Is(err, sources.ErrOtherFormat) {
		if err != nil {
			return err
		}
		return c.printDevices(env, devices)
	}
	if results, err := nccl.Parse(data); err == nil {
		return c.printBenchmarks(env, results)
	}
	if cables, err := plan.Load(c.File, plan.Options{Warn: func(err error) { env.say("left out: %v", err) }}); err == nil {
		out := report.New(env.stdout, c.Format, "device", "port", "peer_device", "peer_port", "rail", "plane")
		for _, cable := range cables {
			out.Row(cable.A.Device, cable.A.Port, cable.B.Device, cable.B.Port, cable.Rail, cable.Plane)
		}
		return out.Close()
	}
	runs, skipped, err := jobfile.Load(c.File)
	if err != nil {
		return sources.ErrOtherFormat
	}
	for _, err := range skipped {
		env.say("left out: %v", err)
	}
	return c.printRuns(env, runs)
}

func (c inspectCommand) printRuns(env *environment, runs []fabric.Run) error {
	out := report.New(env.stdout, c.Format, "job_id", "name", "state", "start_time", "end_time", "gpus", "nodes", "gpu_indices")
	for _, run := range runs {
		var nodes, gpus []string
		for _, a := range run.Allocations {
			nodes = append(nodes, a.Node)
			for _, gpu := range a.GPUs {
				gpus = append(gpus, a.Node+":"+strconv.Itoa(gpu))
			}
		}
		out.Row(run.JobID, run.Name, run.State, run.Start, run.End, run.GPUs, nodes, gpus)
	}
	return out.Close()
}

func (c inspectCommand) printDevices(env *environment, devices []kubernetes.Device) error {
	out, text := report.New(env.stdout, c.Format, "name", "node", "pod", "pci", "pcie_root", "rdma_device", "netdev", "gpu"), report.Optional
	for _, d := range devices {
		out.Row(d.Name, text(d.Node), text(d.Pod), text(d.PCI), text(d.PCIeRoot), text(d.RDMADevice), text(d.Netdev), d.GPU)
	}
	return out.Close()
}

func (c inspectCommand) printBenchmarks(env *environment, results []nccl.Result) error {
	out := report.New(env.stdout, c.Format, "collective", "ranks", "hosts", "size_bytes", "seconds", "bus_bytes_per_second", "average_bus_bytes_per_second")
	for _, result := range results {
		var average any
		if result.HasAverage {
			average = result.Average
		}
		for _, b := range result.Benchmarks {
			out.Row(report.Optional(b.Collective), b.Ranks, b.Hosts, b.SizeBytes, b.Seconds, b.BusBandwidth, average)
		}
	}
	return out.Close()
}
