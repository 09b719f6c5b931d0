package fabric

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestTheCatalogIsWhole(t *testing.T) {
	for _, scope := range Scopes() {
		for i, c := range scope.Counters() {
			if named, ok := CounterNamed(c.String()); !ok || named != c || c.Index() != i || i >= maxColumns || c.Spec().Help == "" {
				t.Errorf("%v is out of place, named twice or undescribed", c)
			}
		}
	}
	// Code adds a Direction to the rx counter to get the tx one.
	for _, rx := range []Counter{PortRxBytes, PortRxPeak, QueuePauseRxFrames, QueuePauseRxSeconds} {
		if tx := rx + Counter(Tx); tx.String() != strings.Replace(rx.String(), "rx", "tx", 1) {
			t.Errorf("%v is followed by %v", rx, tx)
		}
	}
}

func TestValuesMergeByKind(t *testing.T) {
	var v Values
	for _, x := range []float64{5, 3} {
		for _, c := range []Counter{PortRxBytes, PortSpeed, PortRxPeak} {
			v.Merge(c, x)
		}
	}
	if v.OrZero(PortRxBytes) != 8 || v.OrZero(PortSpeed) != 3 || v.OrZero(PortRxPeak) != 5 || v.Has(PortTxBytes) {
		t.Errorf("got %+v", v)
	}
}

func TestPausedShareFromFrames(t *testing.T) {
	var v Values
	v.Set(QueuePauseTxFrames, 11921.0/2) // half of what holds a 400G link shut
	if share, ok := PausedShare(&v, Tx, 1, 400e9); !ok || share < 0.499 || share > 0.501 {
		t.Errorf("got %v, %v", share, ok)
	}
	if _, ok := PausedShare(&v, Rx, 1, 400e9); ok {
		t.Error("a direction that is not reported has a share")
	}
}

func TestNames(t *testing.T) {
	want := []string{"swp1", "swp1s0", "swp1s1", "swp2", "swp010", "swp11"}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, CompareNames)
	if !slices.Equal(got, want) {
		t.Errorf("sorted as %v", got)
	}
	for _, pair := range [][2]string{{"Et1/1", "Ethernet 1/1"}, {"eth1/1", "ethernet-1/1"}, {"swp1/0", "SWP1s0"}} {
		if PortKey(pair[0]) != PortKey(pair[1]) {
			t.Errorf("%q differ", pair)
		}
	}
	if PortKey("etp1") == PortKey("eth1") || DeviceKey("192.0.2.1") == DeviceKey("192.0.2.2") || DeviceKey("Leaf1.example.com") != "leaf1" {
		t.Error("names are confused")
	}
}

func TestPathsSurviveAwkwardNames(t *testing.T) {
	path := Path{{Name: "a/b"}, {Name: "port", Keys: []Key{{"name", `Et1/1]\`}}}}
	again, err := ParsePath(path.String())
	if err != nil || again.String() != path.String() || again[1].Keys[0].Value != `Et1/1]\` {
		t.Errorf("%s came back as %#v, %v", path, again, err)
	}
	_, err = ParsePath("/a[name=b")
	if err == nil {
		t.Error("an unfinished key passed")
	}
}

func TestUnknownsAreNullInJSON(t *testing.T) {
	type pair struct {
		Rail Index
		End  Time
	}
	for want, value := range map[string]pair{`{"Rail":null,"End":null}`: {None, 0}, `{"Rail":0,"End":"1970-01-01T00:00:01.5Z"}`: {0, 1500}} {
		var again pair
		if got, _ := json.Marshal(value); string(got) != want || json.Unmarshal(got, &again) != nil || again != value {
			t.Errorf("%+v gives %s and then %+v", value, got, again)
		}
	}
}

func TestAPortBelongsToItsOnlyHolder(t *testing.T) {
	host, leaf := PortID{"gpu", "eth0"}, PortID{"leaf", "swp1"}
	holds := func(id, function string, end Time) Run {
		return Run{ID: id, Allocations: []Allocation{{Node: "gpu", Port: "eth0", Function: function, Interval: Interval{End: end}}}}
	}
	jobs := NewJobs([]Run{holds("a", "vf1", 0), holds("b", "vf2", 10)}, NewTopology([]Port{{PortID: host, Peer: leaf}}, nil))
	if owner := jobs.Owner(&Series{PortID: leaf}, 10); owner != nil {
		t.Errorf("a shared port belongs to %s", owner.ID)
	}
	if jobs.Owner(&Series{PortID: leaf}, 11).ID != "a" || jobs.Owner(&Series{PortID: host, Scope: ScopeRDMA, Function: "vf2"}, 10).ID != "b" {
		t.Error("the wrong run owns a port or a VF")
	}
}
