package serve

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/support/access"
	"railscope/normalize"
	"railscope/normalize/profile"
	"railscope/sources/gnmi"
	"railscope/sources/nvue"
)

// read points the collector's own source at a target.
func read(t *testing.T, target Target, sink fabric.Sink) {
	login := access.Config{Username: target.Username, TLS: access.TLS{Fingerprint: target.Fingerprint}}
	if target.Password != "" {
		login.PasswordFile = filepath.Join(t.TempDir(), "password")
		err := os.WriteFile(login.PasswordFile, []byte(target.Password), 0o600)
		if err != nil {
			t.Fatal(err)
		}
	}
	log := slog.New(slog.DiscardHandler)
	if target.Source == "nvue" {
		background(t, must(nvue.New(nvue.Config{Address: target.Address, Access: login, Interval: 2 * time.Second}, sink, log)).Run)
	} else {
		background(t, must(gnmi.New(gnmi.Config{Address: target.Address, Access: login}, sink, log)).Run)
	}
}

// lacks names something that an inspection should have of a port and does not.
func lacks(got normalize.Inspection, port string, counters map[fabric.Counter]fabric.Index, facts map[fabric.FactName]string) string {
	for counter, index := range counters {
		if value, _ := got.Get(port, index, counter); value <= 0 {
			return counter.String()
		}
	}
	for name, want := range facts {
		if !slices.ContainsFunc(got.Facts, func(f fabric.Fact) bool {
			return (f.Port == port || f.Item == port) && f.Name == name && f.Value == want
		}) {
			return string(name) + " " + want
		}
	}
	return ""
}

func TestTheCollectorUnderstandsEverySource(t *testing.T) {
	t.Parallel()
	site := start(t, withHistory())
	for _, c := range []struct {
		device, source, port string
		counters             map[fabric.Counter]fabric.Index
		facts                map[fabric.FactName]string
	}{
		{
			"leaf01", "nvue", "swp3",
			map[fabric.Counter]fabric.Index{fabric.PortTxBytes: fabric.None, fabric.QueueRxBytes: 3, fabric.OpticRxPower: 1},
			map[fabric.FactName]string{fabric.LLDPSystem: "spine01", fabric.QoSPFC: "3", fabric.AdaptiveRouting: "on", fabric.ModuleLowAlarm: "-6.9"},
		},
		{
			"leaf01", "gnmi", "swp3",
			map[fabric.Counter]fabric.Index{fabric.PortTxBytes: fabric.None, fabric.PortSpeed: fabric.None, fabric.QueueECNMarked: 3},
			map[fabric.FactName]string{fabric.LLDPSystem: "spine01", fabric.BGPState: "established"},
		},
		{
			"gpu01", "agent", "eth0",
			map[fabric.Counter]fabric.Index{fabric.RDMATxBytes: fabric.None, fabric.QueueTxBytes: 3, fabric.OpticRxPower: 1},
			map[fabric.FactName]string{fabric.LLDPSystem: "leaf01", fabric.QoSRoCEDSCP: "26", fabric.ModuleLowAlarm: "-6.9"},
		},
	} {
		t.Run(c.source, func(t *testing.T) {
			inspector := normalize.NewInspector(profile.Builtin())
			read(t, site.target(c.device, c.source), inspector)
			got := inspector.Result()
			for deadline := time.Now().Add(20 * time.Second); lacks(got, c.port, c.counters, c.facts) != ""; got = inspector.Result() {
				if time.Now().After(deadline) {
					t.Fatalf("profile %q gave no %s; problems: %v", got.Profile, lacks(got, c.port, c.counters, c.facts), got.Problems)
				}
				time.Sleep(50 * time.Millisecond)
			}
			if len(got.Unknown)+len(got.Unreadable)+len(got.Problems) > 0 {
				t.Errorf("unknown %v, unreadable %v, problems %v", got.Unknown, got.Unreadable, got.Problems)
			}
		})
	}
}
