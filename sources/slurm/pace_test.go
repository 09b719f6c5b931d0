package slurm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"railscope/fabric"
)

func TestListsOfAllJobsAreRare(t *testing.T) {
	idle := func(int) ([]string, error) { return []string{"7 RUNNING"}, nil }
	busy := func(second int) ([]string, error) { return []string{fmt.Sprint(second, " RUNNING")}, nil }
	refused := func(int) ([]string, error) { return nil, errors.New("unrecognized option") }
	for name, c := range map[string]struct {
		states func(second int) ([]string, error)
		cost   time.Duration
		chosen bool
		down   error
		// want is the seconds at which lists begin, in 100.
		want []int
	}{
		"nothing changes": {states: idle, want: []int{0, 60}},
		"a job starts":    {states: func(second int) ([]string, error) { return busy(min(second/22, 1)) }, want: []int{0, 25, 85}},
		"a large cluster": {states: busy, cost: 2 * time.Second, want: []int{0, 45, 90}},
		"an old release":  {states: refused, cost: time.Second / 10, want: []int{0, 15, 30, 45, 60, 75, 90}},
		"an outage":       {states: refused, cost: 30 * time.Second, down: errors.New("timeout"), want: []int{0, 45, 90}},
		"the user's word": {states: busy, cost: 20 * time.Second, chosen: true, want: []int{0, 20, 40, 60, 80}},
	} {
		epoch, elapsed := time.Unix(1e9, 0), time.Duration(0)
		p := pacer{
			interval: defaultInterval, chosen: c.chosen, now: func() time.Time { return epoch.Add(elapsed) },
			states: func(context.Context) ([]string, error) { return c.states(int(elapsed.Seconds())) },
		}
		var got []int
		for tick := time.Duration(0); tick < 100*time.Second; tick += defaultInterval {
			if tick < elapsed {
				continue
			}
			elapsed = tick
			_, err := p.step(t.Context(), func(context.Context) error {
				got, elapsed = append(got, int(tick.Seconds())), elapsed+c.cost
				return c.down
			})
			if err != nil && c.down == nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: lists at %v, want %v", name, got, c.want)
		}
	}
}

// The Slurm that the real-server tests run is too old for this route, so the reply is written from its parser's source.
func TestStatesFromSlurmrestd(t *testing.T) {
	routes := http.NewServeMux()
	routes.HandleFunc("/slurm/v0.0.41/ping", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "{}") })
	routes.HandleFunc("/slurm/v0.0.41/jobs/state/", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"jobs": [{"job_id": "7_1", "state": ["RUNNING"]}, {"job_id": "7_[2-9]", "state": ["PENDING"]}]}`)
	})
	server := httptest.NewServer(routes)
	defer server.Close()
	client, err := newREST(Config{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	states, err := client.states(t.Context())
	if err != nil || !slices.Equal(states, []string{"7_1[running]"}) {
		t.Errorf("%q, %v", states, err)
	}
}

func TestGPUOrderFollowsGRESConf(t *testing.T) {
	for text, want := range map[string]fabric.GPUOrder{
		"AutoDetect=nvml\n": fabric.PCIOrder,
		"AutoDetect=NVML\r\nName=gpu File=/dev/nvidia[0-7]\r\n":                     fabric.PCIOrder,
		"NodeName=a Name=gpu File=/dev/nvidia0 \\\n Links=-1,2":                     fabric.PCIOrder,
		"# AutoDetect=nvml\nName=gpu File=/dev/nvidia[0-7]\nName=nic File=/dev/nic": fabric.MinorOrder,
		"AutoDetect=nvidia": fabric.MinorOrder,
		"AutoDetect=nvml\nNodeName=a AutoDetect=off Name=gpu File=/dev/nvidia0": fabric.UnknownOrder,
		"Name=gpu File=/dev/nvidia0\nInclude /etc/more.conf":                    fabric.UnknownOrder,
		"": fabric.UnknownOrder,
	} {
		if got := orderInGRESConf(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
