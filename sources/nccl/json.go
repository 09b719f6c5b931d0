package nccl

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
)

// jsonFile is the file that -J writes. Its env member can hold secrets, and is never read.
type jsonFile struct {
	StartTime string   `json:"start_time"`
	Args      []string `json:"args"`
	Config    struct {
		Threads int `json:"nthreads"`
		GPUs    int `json:"ngpus"`
		// Devices has one entry for each process, not for each rank.
		Devices []struct {
			Hostname string `json:"hostname"`
		} `json:"devices"`
	} `json:"config"`
	Results []struct {
		Size       int64        `json:"size"`
		Type       string       `json:"type"`
		Operation  string       `json:"redop"`
		OutOfPlace *measurement `json:"out_of_place"`
		InPlace    *measurement `json:"in_place"`
	} `json:"results"`
	OutOfBounds struct {
		Count figure `json:"count"`
		// Okay is "true" or "false", which nccl-tests writes as a string.
		Okay json.RawMessage `json:"okay"`
	} `json:"out_of_bounds"`
	Average *struct {
		Bandwidth figure `json:"bandwidth"`
	} `json:"average_bus_bandwidth"`
}

type measurement struct {
	Micros figure `json:"time"`
	AlgBW  figure `json:"alg_bw"`
	BusBW  figure `json:"bus_bw"`
	// Wrong is null where the data was not checked.
	Wrong figure `json:"nwrong"`
}

func (m *measurement) wrong() bool { return m != nil && m.Wrong > 0 }

// figure is a number, or -1 for the string that stands for NaN.
type figure float64

func (f *figure) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*f = -1
		return nil
	}
	return json.Unmarshal(data, (*float64)(f))
}

func readJSON(data []byte) ([]*test, error) {
	var r jsonFile
	err := json.Unmarshal(data, &r)
	if err != nil {
		return nil, fmt.Errorf("the JSON of nccl-tests is damaged or cut off; import the test's text output instead: %w", err)
	}
	if len(r.Results)+len(r.Config.Devices) > maxRows {
		return nil, errTooManyRows
	}
	t := &test{ranks: len(r.Config.Devices) * max(1, r.Config.Threads) * max(1, r.Config.GPUs), identity: []string{r.StartTime}}
	if len(r.Args) > 0 {
		t.collective = path.Base(r.Args[0])
	}
	for _, device := range r.Config.Devices {
		t.addHost(device.Hostname)
	}
	t.wrong = r.OutOfBounds.Count > 0 || strings.Trim(string(r.OutOfBounds.Okay), `"`) == "false"
	for _, result := range r.Results {
		t.wrong = t.wrong || result.OutOfPlace.wrong() || result.InPlace.wrong()
		if o := result.OutOfPlace; o != nil && plausible(float64(result.Size), float64(o.Micros), float64(o.AlgBW), float64(o.BusBW)) {
			t.rows = append(t.rows, row{result.Size, result.Type + " " + result.Operation, float64(o.Micros), float64(o.AlgBW), float64(o.BusBW)})
		}
	}
	if r.Average != nil && plausible(float64(r.Average.Bandwidth)) {
		t.average, t.hasAverage = float64(r.Average.Bandwidth), true
	}
	return []*test{t}, nil
}
