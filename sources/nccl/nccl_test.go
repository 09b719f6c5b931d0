package nccl

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
)

const output = `# Collective test starting: all_reduce_perf
#  Rank  0 Group  0 Pid     11 on      4gpu1 device  0 [0000:04:00] NVIDIA H100
#  Rank  1 Group  0 Pid     12 on       gpu2 device  0 [0000:04:00] NVIDIA H100
#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
           0             0     float     sum      -1     1.00    0.00    0.00      0     1.00    0.00    0.00      0
     1000000        250000     float     sum      -1    50.00   20.00   21.00      0    40.00   25.00   25.00      0
  8000000000    2000000000     float     sum      -1  2.0e+05   40.00   41.00    N/A   160000   50.00   50.00    N/A
# Avg bus bandwidth    : 22.5
`

var (
	want = []Result{{
		Hosts: []string{"4gpu1", "gpu2"}, Average: 22.5e9, HasAverage: true,
		Benchmarks: []fabric.Benchmark{
			{Collective: "all_reduce_perf", Ranks: 2, Hosts: 2, SizeBytes: 1e6, Seconds: 50e-6, AlgBandwidth: 20e9, BusBandwidth: 21e9},
			{Collective: "all_reduce_perf", Ranks: 2, Hosts: 2, SizeBytes: 8e9, Seconds: 0.2, AlgBandwidth: 40e9, BusBandwidth: 41e9},
		},
	}}
	anyID = cmpopts.IgnoreFields(fabric.Benchmark{}, "ID")
)

func parse(t *testing.T, text string) []Result {
	t.Helper()
	results, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func prefixed(prefix string) string {
	return regexp.MustCompile(`(?m)^`).ReplaceAllLiteralString(output, prefix)
}

func replaced(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(output) }

func TestTheSameOutputSavedOtherWays(t *testing.T) {
	plain := parse(t, output)
	if diff := cmp.Diff(want, plain, anyID); diff != "" {
		t.Fatal(diff)
	}
	for name, text := range map[string]string{
		"BOM and CRLF":        "\ufeff" + replaced("\n", "\r\n"),
		"srun":                prefixed(" 0: "),
		"mpirun":              prefixed("[1,0]<stdout>:"),
		"pdsh":                prefixed("gpu-01.example: "),
		"kubectl":             prefixed("[pod/a/b] 2026-01-02T03:04:05.678Z "),
		"colours":             prefixed("\x1b[0;32m"),
		"log between rows":    replaced("  8000", "gpu2:12:13 [0] NCCL INFO 1 2 channels\n  8000"),
		"log inside a row":    replaced("-1    50.00", "-1gpu2:12:13 [0] NCCL INFO Connected\ngpu2:12:13 [0] NCCL INFO again\n    50.00"),
		"host with a digit":   replaced("21.00      0", "21.00      04gpu1:1:1 [0] NCCL INFO x\n", "  40.00   41.00", "  40.00   41.004gpu1:1:1 [0] NCCL INFO x\n"),
		"warning with a time": replaced("-1    50.00", "-1\n[2026-01-02 03:04:05] gpu2:12:13 [0] misc/socket.cc:50 NCCL WARN 3 x\n    50.00"),
		"timestamps":          replaced("25.00      0\n", "25.00      0  2026-01-02 03:04:05\n"),
		"iteration columns":   replaced("21.00      0", "21.00      0  49.0 51.0 51.0 1.2"),
	} {
		if diff := cmp.Diff(plain, parse(t, text)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestOtherColumns(t *testing.T) {
	for name, text := range map[string]string{
		"no root":      replaced("root", "", " -1 ", " "),
		"root only":    replaced("redop", "", "sum", "", " -1 ", " 0 "),
		"blank redop":  replaced("root", "", " -1 ", " ", "sum", ""),
		"CPU time":     replaced(" time ", " cputime ", "50.00   20.00", "7.00   20.00"),
		"JSON from -J": `{"args":["/opt/all_reduce_perf"],"config":{"nthreads":1,"ngpus":1,"devices":[{"hostname":"4gpu1"},{"hostname":"gpu2"}]},"results":[{"size":0,"out_of_place":{"time":0,"alg_bw":"nan","bus_bw":"nan"}},{"size":8,"out_of_place":null},{"size":1000000,"out_of_place":{"time":50.0,"alg_bw":20.0,"bus_bw":21.0}},{"size":8000000000,"out_of_place":{"cpu_time":7,"alg_bw":40,"bus_bw":41}}],"average_bus_bandwidth":{"bandwidth":22.5,"okay":"unchecked"}}`,
	} {
		if diff := cmp.Diff(want, parse(t, text), anyID); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestSeveralTestsAndSweeps(t *testing.T) {
	again := "     1000000        500000      half     sum      -1    50.00   20.00   22.00      0\n# Avg"
	results := parse(t, output+replaced("all_reduce", "all_gather", "# Avg", again))
	var ids, collectives []string
	for _, r := range results {
		ids, collectives = append(ids, r.Benchmarks[0].ID), append(collectives, r.Benchmarks[0].Collective)
	}
	slices.Sort(ids)
	if !slices.Equal(collectives, []string{"all_reduce_perf", "all_gather_perf", "all_gather_perf"}) || len(slices.Compact(ids)) != 3 {
		t.Errorf("%v with IDs %v", collectives, ids)
	}
}

func TestCutOffRowIsNamedNotMisread(t *testing.T) {
	r := parse(t, output[:strings.Index(output, "41.00")+1])[0]
	if len(r.Benchmarks) != 1 || r.HasAverage || !slices.Equal(r.Unreadable, []int{7}) {
		t.Errorf("%+v", r)
	}
}

func TestRefusals(t *testing.T) {
	for text, says := range map[string]string{
		"": "no nccl-tests results", "job_id,name\n": "no nccl-tests results", `{"results":[`: "cut off",
		"size busbw\n" + strings.Repeat("1 1 float 1 1 1 0\n", maxRows+1): "limit of 100000",
	} {
		_, err := Parse([]byte(text))
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func TestCaptures(t *testing.T) {
	for name, c := range map[string]struct {
		collective     string
		ranks, hosts   int
		size           int64
		busbw, average float64
	}{
		"old-allreduce-a100.log":       {"", 8, 1, 8589934592, 235.26, 68.4048},
		"old-allgather-a100.log":       {"", 8, 1, 8589934592, 223.39, 58.2651},
		"old-alltoall-a100.log":        {"", 8, 1, 8589934592, 224.31, 58.6481},
		"allreduce-h200-two-nodes.log": {"", 2, 2, 8589934592, 31.89, 15.5188},
		"allgather-b200-two-nodes.log": {"", 16, 2, 8589934592, 260.03, 59.3638},
		"allreduce-2.20-cut-short.log": {"all_reduce_perf", 2, 2, 65536, 0.96, 0},
	} {
		results := parse(t, string(testenv.Capture(t, "nccl/"+name)))
		r := results[0]
		b := r.Benchmarks[len(r.Benchmarks)-1]
		if len(results) != 1 || r.Unreadable != nil || b.Collective != c.collective || b.Ranks != c.ranks || b.Hosts != c.hosts || b.SizeBytes != c.size ||
			math.Abs(b.BusBandwidth-c.busbw*1e9) > 1 || math.Abs(r.Average-c.average*1e9) > 1 || r.HasAverage != (c.average > 0) {
			t.Errorf("%s: %d results, ending in %+v, average %g", name, len(results), b, r.Average)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(prefixed("0: ")))
	f.Add([]byte(`{"results":[{"size":1,"out_of_place":{"time":1,"alg_bw":1,"bus_bw":1}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		results, _ := Parse(data)
		for _, r := range results {
			for _, b := range r.Benchmarks {
				if b.SizeBytes <= 0 || !(b.BusBandwidth >= 0) || !(b.Seconds >= 0) {
					t.Errorf("impossible %+v", b)
				}
			}
		}
	})
}
