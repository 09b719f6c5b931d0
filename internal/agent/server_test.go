package agent

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"railscope/fabric"
	"railscope/internal/support/access"
	"railscope/internal/support/snapshot"
)

func TestMetrics(t *testing.T) {
	tree := sampleTree()
	var values snapshot.Values
	for _, n := range []uint64{2, 5} {
		values.Uint(snapshot.At("/nics/nic[name=mgmt0]/ethtool/counter[name=*]/value", "ring full"), n)
	}
	for _, leaf := range []string{
		"rdma/counter[name=x]/value", "kernel/counter[name=x]/value", "vfs/vf[pci-address=f]/rdma/counter[name=x]/value", "state/gpu",
		"standard/counter[name=x]/value", "vfs/vf[pci-address=f]/representor/counter[name=x]/value",
		"state/speed-mbps", "module/state/temperature", "module/state/voltage", "module/lane[index=1]/tx-power", "module/lane[index=1]/bias",
	} {
		values.Uint(snapshot.At(eth0+"/"+leaf), 8)
	}
	snapshot.NewWriter(tree).Write(fabric.Now().UTC(), &values)
	write(tree, 1, eth0+"/state/oper-status", fabric.TextReading(0, "up"))
	tree.Problem("lldp", errors.New("down"))

	response := httptest.NewRecorder()
	(&Server{tree: tree}).handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	text := response.Body.String()
	for _, want := range []string{
		`railscope_nic_ethtool_statistic{name="ring full",port="mgmt0"} 2`,
		`railscope_nic_vf_rdma_statistic{function="f",name="x",port="eth0"} 8`,
		`railscope_nic_info{driver="mlx5_core",firmware="",gpu="8",pci_address="",port="eth0",rdma_device=""} 1`,
		`railscope_nic_module_rx_power_dbm{lane="1",port="eth1"} -1.5`,
		`railscope_nic_speed_bytes_per_second{port="eth0"} 1e+06`,
		`railscope_nic_up{port="eth0"} 1`,
		`railscope_agent_problem{part="lldp"} 1`,
	} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
	if got := strings.Count(text, "# TYPE railscope_nic_"); got != len(seriesByLeaf)+1 {
		t.Errorf("only %d metrics are linted", got)
	}
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	if err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v %v", problems, err)
	}
}

// New opens no port, so these addresses are never used.
func TestWhoMayListenWhere(t *testing.T) {
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		err := os.WriteFile(path, []byte(text), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		return path
	}
	users := file("basic_auth_users: {me: $2y$10$" + strings.Repeat("a", 53) + "}")
	for _, c := range []struct {
		cfg  Config
		want string
	}{
		{Config{GNMIAddress: "127.0.0.1:0", WebAddress: "[::1]:0"}, ""},
		{Config{GNMIAddress: ":0"}, "set --auth.username"},
		{Config{GNMIAddress: ":0", Username: "me", PasswordFile: file("secret\n")}, ""},
		{Config{GNMIAddress: ":0", Username: "me", PasswordFile: file("\n")}, "is empty"},
		{Config{GNMIAddress: ":0", Username: "me"}, "set both"},
		{Config{GNMIAddress: ":0", WebAddress: ":0", Plaintext: true}, ""},
		{Config{GNMIAddress: ":0", WebAddress: ":0", AllowAnonymous: true}, ""},
		{Config{WebAddress: ":0"}, "--web.config.file"},
		{Config{WebAddress: ":0", WebConfigFile: file("")}, "without credentials"},
		{Config{WebAddress: ":0", WebConfigFile: users}, ""},
		{Config{GNMIAddress: ":0", Plaintext: true, TLS: access.Server{CertFile: "x"}}, "contradicts"},
		{Config{GNMIAddress: "9339"}, "host:port"},
		{Config{}, "nothing to serve"},
	} {
		server, err := New(c.cfg, NewTree(), slog.New(slog.DiscardHandler))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.cfg, err, c.want)
		}
		if err == nil && (server.tls == nil) != c.cfg.Plaintext {
			t.Errorf("%+v: only --plaintext may turn TLS off", c.cfg)
		}
	}
}
