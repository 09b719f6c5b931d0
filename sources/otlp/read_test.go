package otlp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
	"railscope/normalize"
	"railscope/normalize/profile"
	"railscope/sources"
)

// recorder also keeps the raw readings, for metrics that have no counter in the catalog.
type recorder struct {
	*normalize.Inspector
	raw    map[fabric.Slot]fabric.Reading
	stamps []int64
}

func newRecorder() *recorder {
	return &recorder{Inspector: normalize.NewInspector(profile.Builtin()), raw: map[fabric.Slot]fabric.Reading{}}
}

func (r *recorder) Write(stamp int64, readings []fabric.Reading) {
	r.stamps = append(r.stamps, stamp)
	for _, reading := range readings {
		r.raw[reading.Slot] = reading
	}
	r.Inspector.Write(stamp, readings)
}

func (r *recorder) want(t *testing.T, port string, index fabric.Index, counter fabric.Counter, want float64) {
	t.Helper()
	if got, ok := r.Result().Get(port, index, counter); !ok || got != want {
		t.Errorf("%s %s %s = %v (present: %t), want %v", port, index, counter, got, ok, want)
	}
}

func (r *recorder) read(t *testing.T, content string) *recorder {
	t.Helper()
	err := Read("", []byte(content), r)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestCapture(t *testing.T) {
	data := testenv.Capture(t, "nvidia-cumulus/otlp-metrics.json")
	resources, err := decodeFile(data)
	if err != nil {
		t.Fatal(err)
	}
	received := newRecorder()
	err = send(t, start(t, Config{}, received), resources...)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range []*recorder{newRecorder().read(t, string(data)), received} {
		r.want(t, "swp1s0", fabric.None, fabric.PortRxPackets, 11)
		r.want(t, fabric.WholeDevice, fabric.None, fabric.PortReroutes, 11051568563473)
		for text, want := range map[string]uint64{
			"/otlp/nvswitch_interface_phy_stats_effective_ber[interface=swp1s0]":             0,
			"/otlp/nvswitch_histogram_interface_egress_buffer[interface=swp1s1][tc=0]/count": 1077334,
		} {
			path, _ := fabric.ParsePath(text)
			if got, ok := r.raw[r.Resolve(path)]; !ok || got.Kind != fabric.Uint || got.Bits != want {
				t.Errorf("%s = %+v, want %d", text, got, want)
			}
		}
	}
}

func TestOtherCapturesAreLeftToOtherReaders(t *testing.T) {
	files, _ := filepath.Glob(testenv.Shared(t, "captures", "*", "*"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err == nil && !strings.Contains(file, "otlp") && !errors.Is(Read(file, data, newRecorder()), sources.ErrOtherFormat) {
			t.Errorf("%s was claimed", file)
		}
	}
}

func point(stamp int, value string, attributes ...string) string {
	for i, pair := range attributes {
		key, text, _ := strings.Cut(pair, "=")
		attributes[i] = fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, text)
	}
	return fmt.Sprintf(`{"timeUnixNano":"%d",%s,"attributes":[%s]}`, stamp, value, strings.Join(attributes, ","))
}

func gauge(name string, points ...string) string {
	return fmt.Sprintf(`{"name":"nvswitch_%s","gauge":{"dataPoints":[%s]}}`, name, strings.Join(points, ","))
}

func request(host string, metrics ...string) string {
	return fmt.Sprintf(`{"resourceMetrics":[{"resource":{"attributes":[{"key":"net.host.name","value":{"stringValue":%q}}]},"scopeMetrics":[{"metrics":[%s]}]}]}`+"\n", host, strings.Join(metrics, ","))
}

func TestPointsAreWrittenInTimeOrder(t *testing.T) {
	r := newRecorder().read(t, "\ufeff"+request("leaf01",
		gauge("interface_if_out_octets", point(20, `"asInt":"9007199254740993"`, "interface=swp1"), point(10, `"asDouble":5`, "interface=swp1")),
		gauge("interface_oper_state", point(20, `"asDouble":2`, "interface=swp1"), point(20, `"asDouble":1`, "interface=swp2")),
		gauge("interface_sp_tx_pause_duration", point(20, `"asDouble":900`, "sp=3", "interface=swp1")),
		gauge("interface_if_in_ucast_pkts", point(20, `"asDouble":7`, "interface=swp1")),
		gauge("interface_if_in_multicast_pkts", point(20, `"asDouble":2`, "interface=swp1")),
		gauge("interface_if_in_errors", point(20, `"asDouble":0,"flags":1`, "interface=swp1")),
		gauge("interface_phy_stats_raw_ber", point(20, `"asDouble":1.5e-254`, "interface=swp1"), point(20, `"asDouble":3e-6`, "interface=swp2")),
	))
	r.want(t, "swp1", fabric.None, fabric.PortUp, 0)
	r.want(t, "swp2", fabric.None, fabric.PortUp, 1)
	r.want(t, "swp1", 3, fabric.QueuePauseTxSeconds, 0.0009)
	r.want(t, "swp1", fabric.None, fabric.PortRxPackets, 9)
	r.want(t, "swp1", fabric.None, fabric.PortPreFECBER, 0)
	r.want(t, "swp2", fabric.None, fabric.PortPreFECBER, 3e-6)
	got := r.Result()
	if _, ok := got.Get("swp1", fabric.None, fabric.PortRxErrors); ok || got.Values[0].Text != "9007199254740993" || !slices.Equal(r.stamps, []int64{10, 20}) {
		t.Errorf("got %v, written at %v", got.Values, r.stamps)
	}
}

func TestCongestionTrimmingAndReasons(t *testing.T) {
	of := func(name, value string, attributes ...string) string {
		return gauge("interface_"+name, point(1, `"asDouble":`+value, append(attributes, "interface=swp1")...))
	}
	r := newRecorder().read(t, request("leaf01",
		of("tx_wait", "5e8"), of("discards_egress_hoq", "1"), of("discards_egress_hoq_stall", "2"), of("discards_egress_sll", "4"),
		of("rx_buffer_full", "5"), of("rx_buffer_almost_full", "6"), of("trimmed_unicast_pkts", "7"), of("trimmed_drop_unicast_pkts", "8"),
		of("phy_stats_phy_symbol_errors", "9"), of("phy_stats_effective_ber", "1e-12"),
		of("tc_trimmed_unicast_pkts", "10", "tc=2"), of("tc_trimmed_drop_unicast_pkts", "11", "tc=2"), of("pg_rx_octet", "12", "pg=0"),
		of("phy_stats_link_down_reason_code_local", "23"), of("phy_stats_link_down_reason_code_remote", "0"),
	))
	for counter, want := range map[fabric.Counter]float64{
		fabric.PortTxWaitSeconds: 0.5, fabric.PortHeadOfQueueDrops: 3, fabric.PortLifetimeDrops: 4, fabric.PortRxBufferFull: 5,
		fabric.PortRxBufferAlmostFull: 6, fabric.PortTrimmedPackets: 7, fabric.PortTrimmedDrops: 8, fabric.PortSymbolErrors: 9, fabric.PortPostFECBER: 1e-12,
	} {
		r.want(t, "swp1", fabric.None, counter, want)
	}
	r.want(t, "swp1", 2, fabric.QueueTrimmedPackets, 10)
	r.want(t, "swp1", 2, fabric.QueueTrimmedDrops, 11)
	r.want(t, "swp1", 0, fabric.QueueRxBytes, 12)
	got := r.Result()
	if len(got.Facts) != 1 || got.Fact("swp1", fabric.LinkDownReason, "local") != "CABLE_WAS_UNPLUGGED" {
		t.Errorf("got %v, want only the local reason", got.Facts)
	}
}

func TestNeighbourThatLeavesIsForgotten(t *testing.T) {
	named := point(1, `"asDouble":1`, "interface=swp1", "system_name=gpu01", "port_id=eth0")
	nameless := point(1, `"asDouble":1`, "interface=swp2", "system_name=", "chassis_id=02:00:00:00:00:02", "port_id=p0")
	r := newRecorder().read(t, gauge("lldp_neighbor_info", named, nameless))
	if got := r.Result(); got.Fact("swp1", fabric.LLDPPort, "gpu01") != "eth0" || got.Fact("swp2", fabric.LLDPPort, "02:00:00:00:00:02") != "p0" {
		t.Errorf("got %v", got.Facts)
	}
	if got := r.read(t, gauge("lldp_neighbor_info", named)).Result(); len(got.Facts) != 2 {
		t.Errorf("got %v, want only the name and port of gpu01", got.Facts)
	}
}

func TestDeltasAreNotTakenForTotals(t *testing.T) {
	got := newRecorder().read(t, `{"name":"nvswitch_ar_congestion_changes","sum":{"aggregationTemporality":1,"dataPoints":[{"asDouble":4}]}}`).Result()
	if len(got.Values) > 0 || !strings.Contains(fmt.Sprint(got.Problems), "cumulative") {
		t.Errorf("got %+v", got)
	}
}

func TestBadFiles(t *testing.T) {
	for want, content := range map[string]string{
		"cut short":             request("leaf01")[:40],
		`"leaf01" and "leaf02"`: request("leaf01") + request("leaf02"),
		"larger than the limit": request("leaf01") + strings.Repeat(" ", maxMessage),
	} {
		err := Read("", []byte(content), newRecorder())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(request("leaf01", gauge("lldp_neighbor_info", point(1, `"asDouble":1`, "interface=swp1")))))
	f.Add([]byte("[" + gauge("interface_oper_state", point(1, `"asInt":"-1"`, "interface=swp1")) + "]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := newRecorder()
		err := Read("", data, r)
		if err != nil && len(r.stamps) > 0 {
			t.Errorf("wrote, then failed with %v", err)
		}
		r.Result()
	})
}
