package nvue

import (
	"errors"
	"strings"
	"testing"

	"railscope/fabric"
	"railscope/sources"
)

const shownCounters = `admin@leaf01:mgmt:~$ nv show interface swp7s1 qos roce counters
                        operational  applied  description
----------------------  -----------  -------  -----------
tx-stats                                      What was sent
  tx-roce-stats
    roce-bytes          1.50 MB               Bytes
    roce-packets        400                   Packets
`

func TestReadShownText(t *testing.T) {
	want := expected{values: []value{{"swp7s1", 3, fabric.QueueTxBytes, 1.5 * (1 << 20)}, {"swp7s1", 3, fabric.QueueTxPackets, 400}}}
	want.check(t, inspect(t, "out.txt", shownCounters))
	want.check(t, inspect(t, "out.txt", "\ufeff"+strings.ReplaceAll(shownCounters, "\n", " \r\n")))
}

func TestReadTellsResourcesByShape(t *testing.T) {
	for content, want := range map[string]expected{
		somePHY:                      {values: []value{{"swp9", none, fabric.PortPreFECBER, 3e-6}}},
		someRoCE:                     {values: []value{{"swp9", 3, fabric.QueueRxDrops, 7}}},
		`{"4":{"deadlock-count":1}}`: {values: []value{{"swp9", 4, fabric.QueueWatchdogEvents, 1}}},
		`{"type":"swp","link":{"state":{"down":{}}}}`: {values: []value{{"swp9", none, fabric.PortUp, 0}}},
		`{"pfc":{"pfc-priority":"3"}}`:                {facts: []fact{{"swp9", fabric.QoSPFC, "", "3"}, {"", fabric.QoSPFC, "", ""}}},
		`{"swp2":{"session-state":"connect"}}`:        {facts: []fact{{"swp2", fabric.BGPState, "swp2", "connect"}}},
		`{"identifier":"QSFP28","vendor-sn":"X1"}`:    {facts: []fact{{"swp9", fabric.ModuleSerial, "", "X1"}}},
	} {
		want.check(t, inspect(t, "/swp1/saved-swp9.json", content))
	}
}

func TestDummySensorsGiveNoReadings(t *testing.T) {
	const dark = `"channel":{"channel-1":{"rx-power":{"power":"0.0000 mW / -inf dBm","low-alarm-threshold":"-9 dBm"},"tx-bias-current":{"current":"0.000 mA"}}}`
	for module, values := range map[string]int{
		`"cable-type":"Passive copper cable","temperature":{"temperature":"31.30 C"}`: 0,
		`"temperature":{"temperature":"0.00 C"}`:                                      0,
		`"cable-length":"1m","temperature":{"temperature":"30.00 C"}`:                 0,
		`"cable-type":"Optical module","voltage":{"voltage":"0.0000 V"}`:              0,
		`"cable-type":"Optical module","temperature":{"temperature":"40.00 C"}`:       3,
	} {
		if got := inspect(t, "x", `{"swp1":{`+module+","+dark+"}}"); len(got.Values) != values || (values == 0 && len(got.Facts) > 1) {
			t.Errorf("%s: got %v and %v, want %d values", module, got.Values, got.Facts, values)
		}
	}
}

func TestReadExplainsCutResponse(t *testing.T) {
	err := Read("x", []byte(`{"qos":{"egress-queue-stats":{"0":`), newInspector())
	if err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{onePort, someCounters, shownCounters, `{"swp1":{"channel":{}},"x":1}`, `{"status":404,"title":"","type":""}`, "null"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		sink := newInspector()
		err := Read("swp1", data, sink)
		if got := sink.Result(); errors.Is(err, sources.ErrOtherFormat) && len(got.Values)+len(got.Facts)+len(got.Unknown) > 0 {
			t.Error("wrote before refusing")
		}
	})
}
