package gnmi

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
	"railscope/sources"
)

const savedResponse = `{"update": {"timestamp": "5", "update": [{"path": {"elem": [{"name": "x"}]}, "val": {"uintVal": "7"}}]}}`

func TestReadTakesEveryLayout(t *testing.T) {
	for text, values := range map[string]int{
		savedResponse:                                           1,
		"\ufeff" + savedResponse + "\r\n":                       1,
		savedResponse + "\n\n" + savedResponse + "\n":           2,
		"[" + savedResponse + ",\n" + savedResponse + "]\n":     2,
		`[ {}, {"sync_response": true}, ` + savedResponse + "]": 1,
		`{"extension": [], ` + savedResponse[1:]:                1,
	} {
		sink := newRecorder()
		err := Read("f", []byte(text), sink)
		if err != nil || !slices.Equal(sink.events, slices.Repeat([]string{"5 /x 7"}, values)) {
			t.Errorf("%q: error %v, events %q", text, err, sink.events)
		}
	}
}

func TestReadTellsDamageFromOtherFormats(t *testing.T) {
	for _, text := range []string{"", "[]", "{}", "rx_bytes: 1", `[{"sync-response": true}]`, `{"source": "a", "updates": []}`, `{"swp1": {"oper_status": "up"}}`} {
		err := Read("f", []byte(text), newRecorder())
		if !errors.Is(err, sources.ErrOtherFormat) {
			t.Errorf("%q: got %v", text, err)
		}
	}
	for _, text := range []string{savedResponse[:40], "[" + savedResponse, "[" + savedResponse + "] x", `{"update": {"timestmp": 1}}`} {
		err := Read("f", []byte(text), newRecorder())
		if err == nil || !strings.Contains(err.Error(), "gNMI response 1") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// These captures hold values that no counter of ours stands for.
func TestCapturedOddities(t *testing.T) {
	const huawei = "/ifm/interfaces/interface[name=Eth-Trunk5.1234]/dynamic/oper-status"
	for name, wanted := range map[string][]string{
		"other-gnmi/empty-update-and-delete.json": {"delete " + huawei, "1753972839609000000 " + huawei + ` "down"`},
		"other-gnmi/json-ietf-binary-floats.json": {
			`[name=PowerSupply1/A]/power-supply/state/capacity "RDLAAA=="`,
			`[name=PowerSupply1/A]/power-supply/state/input-voltage "Q1CAAA=="`,
			`[name=InletTempSensor1]/state/temperature/instant "35.000000"`,
		},
		"other-gnmi/decimal-values.json":      {"[name=CM-1]/state/temperature/instant 20.4", "[name=AP-1]/state/temperature/instant 34.3"},
		"arista/gnmi-prefix-varies.json":      {" /system/memory/state/used 3479629824", " /system/memory/state/used 3479527424"},
		"arista/gnmi-eos-native.json":         {`/ethGroup/01:00:5e:1e:1e:1e/intf/Ethernet1 "true"`},
		"arista/gnmi-interface-counters.json": {"1704442117721474264 /interfaces/interface[name=Ethernet35]/state/counters/in-octets 0"},
		"sonic/db-port-counters.json":         {"/COUNTERS/oid:0x1000000000002/SAI_PORT_STAT_IF_IN_FEC_CODEWORD_ERRORS_S0 20113191987857"},
		"sonic/db-port-rates.json":            {`/RATES/oid:0x1000000000016/TX_BPS "631939.04625207454"`},
		"sonic/reply-pfcwd.json":              {`/Ethernet68:3/PFC_WD_STATUS "operational"`},
		"sonic/reply-queues.json":             {"1:1:periodic/SAI_QUEUE_STAT_SHARED_WATERMARK_BYTES 192"},
	} {
		sink := newRecorder()
		err := Read(name, testenv.Capture(t, name), sink)
		if err != nil || len(sink.problems) > 0 {
			t.Errorf("%s: %v %v", name, err, sink.problems)
		}
		for _, want := range wanted {
			if !slices.ContainsFunc(sink.events, func(event string) bool { return strings.HasSuffix(event, want) }) {
				t.Errorf("%s lacks %s", name, want)
			}
		}
		if strings.Contains(name, "empty") && len(sink.events) != len(wanted) {
			t.Errorf("%s gave %q", name, sink.events)
		}
	}
}
