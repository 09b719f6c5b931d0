package collector

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
)

// addRDMAPort puts an RDMA device on a netdev into the site's own sysfs, as Soft-RoCE shows one.
func (s *site) addRDMAPort(device, netdev string) {
	s.t.Helper()
	port := "sys/class/infiniband/" + device + "/ports/1/"
	for name, text := range map[string]string{
		port + "link_layer": "Ethernet", port + "gid_attrs/ndevs/0": netdev, port + "hw_counters/sent_pkts": "5",
		"sys/class/net/" + netdev + "/operstate": "up",
	} {
		s.must(os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o700))
		s.write(name, text+"\n")
	}
}

func TestALostNICOutlastsARestartUntilItIsReleased(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.addRDMAPort("rxe0", "fabric0")
	s.addRDMAPort("rxe1", "fabric1")
	s.configure(fmt.Sprintf("targets:\n- {name: gpu01, source: local, local: {sysfs: %q, lldpcli: none}}\n", filepath.Join(s.dir, "sys")))
	// verdict waits for the first that has the text.
	verdict := func(c *Collector, text string) (body string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			_, body = ask(t, "GET", c.URL()+"/api/v1/health/nodes/gpu01", "")
			if !strings.Contains(body, text) {
				return errors.New(body)
			}
			return nil
		})
		return body
	}
	c, stop := s.start()
	verdict(c, `"status":"healthy"`)
	s.must(os.RemoveAll(filepath.Join(s.dir, "sys/class/infiniband/rxe1")))
	verdict(c, "gpu01 has lost the NIC fabric1 (rxe1).")
	stop()

	c, stop = s.start()
	first := verdict(c, `"name":"gpu01"`)
	if !strings.Contains(first, `"name":"gpu01","status":"unhealthy"`) {
		t.Errorf("the first verdict after a restart is %s", first)
	}
	testenv.Eventually(t, func() error {
		status, body := ask(t, "POST", c.URL()+"/api/v1/health/nodes/GPU01/release", "")
		if status != 200 || !strings.Contains(body, `"nics":["fabric1"]`) {
			return errors.New(body)
		}
		return nil
	})
	verdict(c, `"name":"gpu01","status":"healthy"`)
	stop()

	c, stop = s.start()
	verdict(c, `"name":"gpu01","status":"healthy"`)
	stop()
	got := s.query("SELECT kind, port, end_time IS NOT NULL FROM incidents")
	if got != "nic_lost fabric1 1" {
		t.Errorf("the incidents are %q", got)
	}
}
