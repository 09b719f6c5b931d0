package nvue

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/support/access"
)

const (
	onePort = `{"swp1":{"type":"swp","counters":{"link":{"carrier-down-count":4}},"link":{"oper-status":"up","speed":"400G","mtu":9216},
		"lldp":{"neighbor":{"gpu01":{"chassis":{"system-name":"gpu01"},"port":{"name":"eth0"}}}}}}`
	someCounters = `{"in-bytes":18446744073709551000,"out-bytes":2,"qos":{"pfc-stats":{"3":{"tx-pause-duration":2500000}}}}`
	someRoCE     = `{"rx-stats":{"rx-roce-stats":{"no-buffer-discard":7}},"tx-stats":{"tx-pfc-stats":{"pause-packets":9}}}`
	somePHY      = `{"raw-ber":"3E-6","phy-raw-errors-lane0":5,"phy-raw-errors-lane1":6,"rs-num-corr-err-bin6":100,"rs-num-corr-err-bin7":2,"rs-num-corr-err-bin15":1}`
)

func wantProblem(t *testing.T, problems []string, want string) {
	t.Helper()
	if all := strings.Join(problems, "\n"); !strings.Contains(all, want) {
		t.Errorf("problems are %q, want %q", all, want)
	}
}

func (s *testSwitch) wantCounts(want map[string]int) {
	s.t.Helper()
	for suffix, n := range want {
		if got := s.count(suffix); got != n {
			s.t.Errorf("%d requests for %s, want %d", got, suffix, n)
		}
	}
}

func TestNewRelease(t *testing.T) {
	s := newSwitch(t)
	s.serve("/interface", onePort)
	s.serve("/interface/swp1/counters", someCounters)
	s.serve("/interface?view=qos-roce-counters", `{"swp1":{"qos":{"roce":{"counters":`+someRoCE+`}}}}`)
	s.serve("/interface/swp1"+roceStatus, `{"pfc":{"pfc-priority":"3,4"}}`)
	s.serve("/interface/swp1/qos/pfc-watchdog/status", `{"3":{"status":"DEADLOCK","deadlock-count":2}}`)
	s.serve("/interface/swp1/link/phy/health", somePHY)
	s.serve("/qos/roce", `{"mode":"lossless-single-ipool","pfc":{"pfc-priority":3},"congestion-control":{"enabled-tc":"0,3","min-threshold":"156.00 KB"}}`)
	s.serve("/router/adaptive-routing?rev=applied", `{"state":"enabled"}`)
	s.serve("/interface/swp1/router/adaptive-routing?rev=applied", `{"state":"disabled"}`)
	s.serve(bgpNeighbors+"?view=detail", `{"swp1":{"session-state":"established"},"10.0.0.1":{"session-state":"idle"}}`)
	s.serve("/platform/transceiver?view=detail", `{}`)
	s.serve("/?rev=applied&filled=false", `{"header":{"rev-id":"2"},"qos":{"roce":{}}}`)
	s.serve("/?rev=startup&filled=false", `{"header":{"rev-id":"1"},"qos":{"roce":{}}}`)
	got := s.rounds(10 * time.Minute)
	checkUnderstood(t, got)
	expected{
		values: []value{
			{"swp1", 3, fabric.QueuePauseTxSeconds, 2.5}, {"swp1", 3, fabric.QueueRxDrops, 7}, {"swp1", 3, fabric.QueueWatchdogEvents, 2},
			{"swp1", 3, fabric.QueueWatchdogActive, 1},
			{"swp1", none, fabric.PortPreFECBER, 3e-6}, {"swp1", none, fabric.PortFECCorrectedBits, 11}, {"swp1", none, fabric.PortFECTailBlocks, 3},
		},
		facts: []fact{
			{"", fabric.QoSMode, "", "lossless"}, {"", fabric.QoSPFC, "", "3"}, {"swp1", fabric.QoSPFC, "", "3,4"}, {"", fabric.QoSECNMin, "", "159744"},
			{"", fabric.AdaptiveRouting, "", "on"}, {"swp1", fabric.AdaptiveRouting, "", "off"}, {"", fabric.SystemUnsaved, "", "off"},
			{"swp1", fabric.BGPState, "swp1", "established"}, {"", fabric.BGPState, "swp1", ""}, {"", fabric.BGPState, "10.0.0.1", "idle"},
		},
	}.check(t, got)
	if text := got.Values[0].Text; text != "18446744073709551000" {
		t.Errorf("rx_bytes lost digits: %s", text)
	}
	s.wantCounts(map[string]int{
		"/api-token": 1, "/interface": 60, "/swp1/counters": 60, roceCounters: 0, roceStatus: 1, "view=qos-roce-status": 0,
		"/pfc-watchdog/status": 10, "/phy/health": 10, "/transceiver?view=detail": 1, "startup&filled=false": 1,
	})

	s.serve("/?rev=applied&filled=false", `{"qos":{"roce":{"mode":"lossy"}}}`)
	s.serve("/qos/roce", `{}`)
	s.refuse(bgpNeighbors+"?view=detail", http.StatusNotFound, "")
	expected{facts: []fact{{"", fabric.SystemUnsaved, "", "on"}, {"", fabric.QoSMode, "", ""}, {"swp1", fabric.BGPState, "swp1", ""}}}.check(t, s.round())
}

func TestOldRelease(t *testing.T) {
	s := newSwitch(t)
	s.refuse("/api-token", http.StatusNotFound, "")
	s.serve("/interface", `{"swp1":{"type":"swp","link":{"state":{"up":{}},"mac":"02:00:00:00:00:01","stats":{"in-bytes":80,"carrier-transitions":6}}}}`)
	s.refuse("/interface?view=qos-roce-counters", http.StatusBadRequest, "")
	s.serve("/interface/swp1"+roceCounters, someRoCE)
	s.serve("/interface/swp1"+roceStatus, `{"mode":"lossy"}`)
	s.serve("/interface/swp1/link/phy-detail", `{"raw-ber":"15E-255"}`)
	s.serve("/router/adaptive-routing?rev=applied", `{"enable":"off"}`)
	s.refuse(bgpNeighbors+"?view=detail", http.StatusBadRequest, "")
	s.serve(bgpNeighbors, `{"swp1":{"state":"Active"}}`)
	got := s.rounds(10 * time.Minute)
	checkUnderstood(t, got)
	expected{
		values: []value{{"swp1", none, fabric.PortUp, 1}, {"swp1", none, fabric.PortRxBytes, 80}, {"swp1", none, fabric.PortLinkDowns, 3},
			{"swp1", 3, fabric.QueuePauseTxFrames, 9}, {"swp1", none, fabric.PortPreFECBER, 0}},
		facts: []fact{{"swp1", fabric.LinkMAC, "", "02:00:00:00:00:01"}, {"swp1", fabric.QoSMode, "", "lossy"},
			{"", fabric.AdaptiveRouting, "", "off"}, {"swp1", fabric.BGPState, "swp1", "active"}},
	}.check(t, got)
	// What is absent is asked for after 10, 20, 40, 80 and 160 s, and a spelling that works is kept.
	s.wantCounts(map[string]int{"/api-token": 1, "/phy/health": 1, "/swp1/counters": 6})
}

func TestStreamedSwitchIsNotAskedForCounters(t *testing.T) {
	s := newSwitch(t, func(c *Config) { c.Streamed = true })
	s.serve("/interface", onePort)
	s.serve("/interface/swp1/qos/pfc-watchdog/status", `{"3":{"deadlock-count":2}}`)
	got := s.rounds(time.Minute)
	if len(got.Values) != 1 || got.Values[0].Counter != fabric.QueueWatchdogEvents {
		t.Errorf("got %v, want only the watchdog", got.Values)
	}
	expected{facts: []fact{{"swp1", fabric.LinkMTU, "", "9216"}}}.check(t, got)
	s.wantCounts(map[string]int{"counters": 0, "/phy/health": 0})
}

func TestNeighboursAndPortsThatLeave(t *testing.T) {
	s := newSwitch(t)
	s.serve("/interface", onePort)
	expected{facts: []fact{{"swp1", fabric.LLDPPort, "gpu01", "eth0"}}}.check(t, s.round())
	s.serve("/interface", `{"swp1":{"type":"swp","link":{"mtu":9216}}}`)
	expected{facts: []fact{{"swp1", fabric.LLDPPort, "gpu01", ""}, {"swp1", fabric.LinkMTU, "", "9216"}}}.check(t, s.round())
	s.serve("/interface", `{"swp1s0":{"type":"swp"}}`)
	expected{facts: []fact{{"swp1", fabric.LinkMTU, "", ""}}, absent: []value{{"swp1", none, fabric.PortUp, 0}}}.check(t, s.round())
}

func TestExpiredTokenIsReplaced(t *testing.T) {
	s := newSwitch(t)
	s.serve("/interface", onePort)
	s.round()
	s.mu.Lock()
	s.token = "second"
	s.mu.Unlock()
	checkUnderstood(t, s.rounds(time.Minute))
	s.wantCounts(map[string]int{"/api-token": 2})
}

func TestWrongPasswordIsNotRepeatedSoon(t *testing.T) {
	s := newSwitch(t)
	s.serve("/interface", onePort)
	s.usePassword("hunter2")
	got := s.rounds(time.Hour)
	wantProblem(t, got.Problems, "check username and the password")
	if strings.Contains(fmt.Sprint(got.Problems), "hunter2") {
		t.Error("the password is in the message")
	}
	s.wantCounts(map[string]int{"": 3}) // after 0, 16 and 48 minutes
	s.usePassword("right")
	expected{values: []value{{"swp1", none, fabric.PortUp, 1}}}.check(t, s.round())
}

func TestFailuresNameCauseAndRemedy(t *testing.T) {
	for want, a := range map[string]answer{
		"NVUE role":                    {http.StatusForbidden, `{"detail":"no"}`},
		"by default port 8765":         {http.StatusNotFound, ""},
		"502 Bad Gateway":              {http.StatusBadGateway, "<html>nginx</html>"},
		"302 Found":                    {http.StatusFound, ""},
		"not NVUE's JSON":              {http.StatusOK, "<html>"},
		"larger than the limit":        {http.StatusOK, strings.Repeat(" ", maxBody+1)},
		"past the limits of 32 levels": {http.StatusOK, strings.Repeat(`{"a":`, 40) + "1" + strings.Repeat("}", 40)},
	} {
		s := newSwitch(t)
		s.refuse("/interface", a.status, a.body)
		wantProblem(t, s.round().Problems, want)
	}
	s := newSwitch(t, func(c *Config) { c.Access.TLS = access.TLS{} })
	wantProblem(t, s.round().Problems, "tls.")
	s.wantCounts(map[string]int{"": 0})
	s = newSwitch(t, func(c *Config) { c.Access.TLS, c.Access.Plaintext = access.TLS{}, true })
	wantProblem(t, s.round().Problems, "remove plaintext")
}

func TestOneBrokenResourceCostsOnlyItself(t *testing.T) {
	for _, status := range []int{http.StatusInternalServerError, http.StatusGatewayTimeout} {
		s := newSwitch(t)
		s.serve("/interface", onePort)
		s.serve("/interface/swp1/counters", someCounters)
		s.refuse("/platform/firmware", status, "")
		got := s.rounds(time.Minute)
		wantProblem(t, got.Problems, "firmware: GET /platform/firmware")
		expected{values: []value{{"swp1", none, fabric.PortTxBytes, 2}}}.check(t, got)
		s.serve("/platform/firmware", `{}`)
		checkUnderstood(t, s.rounds(10*time.Minute))
	}
}

func TestSlowSwitchKeepsCountersFlowing(t *testing.T) {
	s := newSwitch(t)
	s.latency = time.Second
	var ports []string
	for i := range 8 {
		ports = append(ports, fmt.Sprintf(`"swp%d":{"type":"swp","link":{"oper-status":"up"}}`, i))
		s.serve(fmt.Sprintf("/interface/swp%d/counters", i), someCounters)
	}
	s.serve("/interface", "{"+strings.Join(ports, ",")+"}")
	s.round()
	if n := s.count("/pfc-watchdog/status"); n == 0 || n == 8 {
		t.Errorf("%d of 8 watchdogs read in the first round, want them spread out", n)
	}
	s.rounds(3 * time.Minute)
	if s.count("/swp7/qos/pfc-watchdog/status") == 0 || s.count("/swp7/counters") != s.count("/interface") {
		t.Errorf("a port was starved: %q", s.requests)
	}
	if got := rest(10*time.Second, 40*time.Second); got != 10*time.Second {
		t.Errorf("rest after an overlong round is %s", got)
	}
}

func TestRunPollsUntilCancelled(t *testing.T) {
	s := newSwitch(t)
	s.serve("/interface", onePort)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.poller.Run(ctx) }()
	for deadline := time.Now().Add(time.Minute); s.count("/interface") < 1 || s.count("/swp1/counters") < 1; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no round")
		}
	}
	cancel()
	err := <-done
	if err != nil {
		t.Fatal(err)
	}
	checkUnderstood(t, s.sink.Result())
}

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"leaf01": "https://leaf01:8765/nvue_v1", "leaf01:443": "https://leaf01:443/nvue_v1", "2001:db8::1": "https://[2001:db8::1]:8765/nvue_v1",
		"https://leaf01:8765/nvue_v1/": "https://leaf01:8765/nvue_v1", "http://leaf01": "plaintext: true", "": "not a host", "me:secret@leaf01": "password_file",
	} {
		got, err := baseURL(Config{Address: address})
		if (err == nil && got != want) || (err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret"))) {
			t.Errorf("%q: got %q, %v; want %q", address, got, err, want)
		}
	}
}
