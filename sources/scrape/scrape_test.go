package scrape

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
	"railscope/internal/support/access"
	"railscope/normalize"
	"railscope/normalize/profile"
	"railscope/sources"
)

var _ sources.Reader = Read

const nodeExporter = `# HELP node_cpu_seconds_total Seconds.
node_cpu_seconds_total{cpu="0",mode="idle"} 5
node_ethtool_info{bus_info="0000:1a:00.0",device="eth0",driver="mlx5_core",firmware_version="28.41.1000"} 1
node_ethtool_info{bus_info="0000:01:00.0",device="mgmt0",driver="igb"} 1
node_ethtool_received0_bytes{device="eth0"} 1
node_ethtool_0_received_ucast_packets{device="enp4s0np0"} 1
node_ethtool_received_bytes_phy{device="eth0"} 9.21770677727356e+14
node_ethtool_received_bytes_total{device="eth0"} 5
node_ethtool_received_bytes_total{device="enp4s0np0"} 700
node_ethtool_received_bytes_total{device="mgmt0"} 6
node_ethtool_received_total_frames{device="enp4s0np0"} 7
node_ethtool_received_bytes_nic{device="ice0"} 8
node_ethtool_received_prio3_pause{device="eth0"} 50
node_ethtool_received_prio3_pause{device="eth0v0"} 50
node_ethtool_received_prio3_pause_duration{device="eth0"} 900
node_ethtool_received_vport_rdma_unicast_bytes{device="eth0"} 390
node_infiniband_info{device="mlx5_0",firmware_version="28.41.1000"} 1
node_infiniband_np_cnp_packets_sent_total{device="mlx5_0",port="1"} 31
node_infiniband_port_data_received_bytes_total{device="mlx5_0",port="1"} 400
node_infiniband_port_data_received_bytes_total{device="rocep4s0",port="1"} 600
node_infiniband_roce_adp_retransmits_total{device="mlx5_0",port="1"} 1.8446744073709552e+19
node_network_carrier{device="eth0"} 1
node_network_speed_bytes{device="eth0"} 5e+10
node_network_transmit_bytes_total{device="eth0"} 3
`

const rdmaExporter = `rdma_port_info{device="mlx5_0",port="1",netdev="eth0",link_layer="Ethernet",state="ACTIVE",pci_addr="0000:1a:00.0",is_vf="false",pf_device=""} 1
rdma_port_info{device="mlx5_9",port="1",netdev="",link_layer="Ethernet",state="ACTIVE",pci_addr="0000:1a:00.2",is_vf="true",pf_device="mlx5_0"} 1
rdma_port_info{device="mlx5_1",port="1",netdev="",link_layer="InfiniBand",state="ACTIVE",is_vf="false"} 1
rdma_port_rcv_data_total{device="mlx5_0",port="1"} 100
rdma_port_rcv_data_total{device="mlx5_1",port="1"} 200
rdma_port_rcv_data_total{device="mlx5_9",port="1"} 300
rdma_duplicate_request_total{device="mlx5_0",port="1"} 2
rdma_qp_duplicate_request_total{device="mlx5_0",port="1",qp_type="RC"} 1
rdma_roce_pfc_pause_duration_total{device="mlx5_0",direction="tx",netdev="eth0",port="1",priority="3"} 900
rdma_roce_pfc_pause_frames_total{device="mlx5_0",direction="rx",netdev="eth0",port="1",priority="3"} 50
rdma_roce_pfc_pause_frames_total{device="mlx5_9",direction="rx",netdev="eth0v0",port="1",priority="3"} 51
rdma_pcie_outbound_stalled_seconds_total{device="mlx5_0",netdev="eth0",op="rd",port="1"} 1
rdma_pcie_outbound_stalled_seconds_total{device="mlx5_0",netdev="eth0",op="wr",port="1"} 2
rdma_phy_rx_crc_errors_total{device="mlx5_0",netdev="eth0",port="1"} 4
rdma_scrape_errors_total 0
`

func newInspector() *normalize.Inspector { return normalize.NewInspector(profile.Builtin()) }

// missing lists the rows, such as "eth0 queue.rx_bytes 3=5", that do not hold. Nothing after the sign means absent.
func missing(inspector *normalize.Inspector, rows ...string) (wrong []string) {
	got := map[string]string{}
	for _, v := range inspector.Result().Values {
		got[strings.TrimSpace(fmt.Sprint(v.Port, " ", v.Counter, " ", v.Index, strings.TrimPrefix(v.Function, fabric.PhysicalFunction)))] = v.Text
	}
	for _, row := range rows {
		if key, want, _ := strings.Cut(row, "="); got[key] != want {
			wrong = append(wrong, fmt.Sprintf("%s, not %q", row, got[key]))
		}
	}
	return wrong
}

func TestRead(t *testing.T) {
	for text, want := range map[string][]string{
		nodeExporter: {
			"eth0 port.rx_bytes=921770677727356", "eth0 port.tx_bytes=", "eth0 queue.pause_rx_seconds 3=0.0009", "eth0 port.up=1",
			"eth0 port.speed_bps=400000000000", "eth0 rdma.rx_bytes=", "mlx5_0 rdma.rx_bytes=400", "mlx5_0 rdma.cnp_sent=31", "mlx5_0 rdma.retransmits=",
			"enp4s0np0 port.rx_bytes=700", "enp4s0np0 rdma.rx_bytes=600", "ice0 port.rx_bytes=8", "eth0v0 queue.pause_rx_frames 3=", "mgmt0 port.rx_bytes=",
		},
		rdmaExporter: {
			"eth0 rdma.rx_bytes=400", "eth0 rdma.rx_bytes 0000:1a:00.2=1200", "mlx5_1 rdma.rx_bytes=", "eth0 rdma.duplicate_requests=2", "eth0 port.up=1",
			"eth0 queue.pause_tx_seconds 3=0.0009", "eth0 queue.pause_rx_frames 3=50", "eth0 port.pcie_stalls=3", "eth0 port.fcs_errors=4",
		},
		"node_ethtool_info{device=\"v0\",driver=\"veth\"} 1\nnode_network_receive_bytes_total{device=\"v0\"} 9": {"v0 port.rx_bytes=9"},
	} {
		for _, form := range []string{text, "\ufeff" + strings.TrimSpace(strings.ReplaceAll(text, "\n", "\r\n"))} {
			inspector := newInspector()
			err := Read("metrics", []byte(form), inspector)
			if err != nil {
				t.Fatal(err)
			}
			if wrong := missing(inspector, want...); wrong != nil {
				t.Errorf("want %q", wrong)
			}
			if unknown := strings.Join(inspector.Result().Unknown, " "); strings.Contains(unknown, "rx0_") || strings.Contains(unknown, "=0_") {
				t.Errorf("rings became paths: %s", unknown)
			}
		}
	}
}

func TestBadFilesWriteNothing(t *testing.T) {
	for text, want := range map[string]string{
		"up 1\n":                                               sources.ErrOtherFormat.Error(),
		"rdma_rx_bytes: 5\n":                                   sources.ErrOtherFormat.Error(),
		nodeExporter[:130]:                                     "line 3",
		`node_network_up{device="lo"} 1`:                       "--collector.infiniband",
		strings.Repeat("rdma_a 1\n", maxSeries+1):              "limit of 100000 series",
		"# HELP " + strings.Repeat(" ", maxBytes):              "limit of 64 MiB",
		`node_scrape_collector_success{collector="ethtool"} 0`: "ethtool collector failed",
	} {
		err := Read("x", []byte(text), nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestCapturesAreLeftToOthers(t *testing.T) {
	err := fs.WalkDir(os.DirFS(testenv.Shared(t, "captures")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			err := Read(name, testenv.Capture(t, name), nil)
			if !errors.Is(err, sources.ErrOtherFormat) {
				t.Errorf("%s: %v", name, err)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, cfg Config) *normalize.Inspector {
	inspector := newInspector()
	cfg.Interval = 50 * time.Millisecond
	source, err := New(cfg, inspector, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { _ = source.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return inspector
}

func await(t *testing.T, inspector *normalize.Inspector, problem string, rows ...string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		problems, wrong := strings.Join(inspector.Result().Problems, "\n"), missing(inspector, rows...)
		if strings.Contains(problems, problem) && wrong == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("want %q and the problem %q; problems are %q", wrong, problem, problems)
		}
	}
}

func TestScrapesAndNamesRemedies(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/slow":
			<-r.Context().Done()
		case r.URL.Path != "/metrics":
			http.Redirect(w, r, "/metrics", http.StatusFound)
		case password != "s3cret":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			_, _ = io.WriteString(w, nodeExporter)
		}
	}))
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	t.Setenv("EXPORTER_PASSWORD", "s3cret")
	trust := access.TLS{Fingerprint: access.Fingerprint(server.Certificate().Raw)}
	address, reach := server.Listener.Addr().String(), access.Config{Username: "me", PasswordEnv: "EXPORTER_PASSWORD", TLS: trust}

	await(t, start(t, Config{Address: address, Access: reach, Ports: map[string]string{"mlx5_0": "eth0"}}), "", "eth0 rdma.rx_bytes=400", "mlx5_0 rdma.rx_bytes=")
	await(t, start(t, Config{Address: address, Access: reach}), "set rdma_ports, such as {mlx5_0: eth0}")
	await(t, start(t, Config{Address: address}), "tls.fingerprint")
	await(t, start(t, Config{Address: address, Access: access.Config{TLS: trust}}), "check username and the password")
	await(t, start(t, Config{Address: server.URL + "/moved", Access: reach}), "status 302")
	await(t, start(t, Config{Address: server.URL + "/slow", Access: reach, Timeout: 100 * time.Millisecond}), "timeout=100ms")
}

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"gpu01": "http://gpu01:9100/metrics", "[::1]": "http://[::1]:9100/metrics", "gpu01:9879/m": "http://gpu01:9879/m",
		"http://gpu01/": "http://gpu01/metrics", "https://gpu01": "contradicts", "http://me:s3cret@gpu01": "move them", "": "write it like",
	} {
		got, err := (Config{Address: address, Access: access.Config{Plaintext: true}}).url()
		if got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v", address, got, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(nodeExporter))
	f.Add([]byte(rdmaExporter))
	f.Fuzz(func(t *testing.T, data []byte) {
		inspector := newInspector()
		err := Read("x", data, inspector)
		if err != nil && len(inspector.Result().Values) > 0 {
			t.Errorf("wrote values, and failed with %v", err)
		}
	})
}
