package host

import (
	"fmt"
	"os"
	"testing"
	"testing/synctest"
)

func TestNearestGPU(t *testing.T) {
	type device struct{ chain, numa string }
	for name, c := range map[string]struct {
		gpus, nics []device
		want       []string
	}{
		"own switch, and a storage NIC": {
			[]device{{"0000:00:01.0/0000:9a:00.0", "0"}, {"0000:00:02.0/0000:1b:00.0", "0"}},
			[]device{{"0000:00:01.0/0000:99:00.0", "0"}, {"0000:00:02.0/0000:1a:00.0", "0"}, {"0000:00:03.0/0000:30:00.0", "0"}},
			[]string{"1", "0", ""},
		},
		"two of each behind one switch": {
			[]device{{"0000:00:01.0/0000:07:00.0", "0"}, {"0000:00:01.0/0000:0f:00.0", "0"}},
			[]device{{"0000:00:01.0/0000:12:00.0", "0"}, {"0000:00:01.0/0000:0c:00.0", "0"}},
			[]string{"1", "0"},
		},
		"one NIC between two GPUs": {
			[]device{{"0000:00:01.0/0000:07:00.0", "0"}, {"0000:00:01.0/0000:0f:00.0", "0"}},
			[]device{{"0000:00:01.0/0000:0c:00.0", "0"}},
			[]string{""},
		},
		"other PCI domains": {
			[]device{{"0008:06:00.0", "0"}, {"0018:06:00.0", "1"}},
			[]device{{"0010:03:00.0", "1"}, {"0000:03:00.0", "0"}},
			[]string{"1", "0"},
		},
		"a flat VM": {[]device{{"0000:00:05.0", "-1"}}, []device{{"0000:00:06.0", "-1"}}, []string{""}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.function("0000:00:00.1", "vendor=0x10de", "class=0x068000") // an NVSwitch
			for _, g := range c.gpus {
				m.gpu(g.chain, "numa_node="+g.numa)
			}
			for i, n := range c.nics {
				m.rdma(m.function(n.chain, "numa_node="+n.numa), fmt.Sprint("mlx5_", i))
			}
			inspector := m.inspect(Config{})
			for i, want := range c.want {
				expect(t, inspector, fmt.Sprintf("mlx5_%d nic.gpu=%s", i, want))
			}
			expect(t, m.inspect(Config{GPUs: map[string]int{"mlx5_0": 5}}), "mlx5_0 nic.gpu=5")
		})
	}
}

// graceHost has two GPUs and two ConnectX-8 on one NUMA node, each under a PCIe root of its own.
func graceHost(t *testing.T) (m *machine, nics []string) {
	m = newMachine(t)
	for i, domain := range []string{"0000", "0002"} {
		m.gpu(fmt.Sprintf("000%d:00:00.0/000%[1]d:01:00.0/000%[1]d:06:00.0", 8+i), "numa_node=0")
		nics = append(nics, m.function(domain+":03:00.0", "device=0x1023", "numa_node=0"))
		m.rdma(nics[i], fmt.Sprint("mlx5_", i))
	}
	return m, nics
}

func TestBlueFieldsTakeNoGPUAndALostNICMovesNone(t *testing.T) {
	for blueFields := range 3 {
		synctest.Test(t, func(t *testing.T) {
			m, _ := graceHost(t)
			for i := range blueFields {
				m.rdma(m.function(fmt.Sprintf("0001:0%d:00.0", i), "device=0xa2dc", "numa_node=0"), fmt.Sprint("dpu", i))
			}
			inspector := m.inspect(Config{})
			expect(t, inspector, "mlx5_0 nic.gpu=0", "mlx5_1 nic.gpu=1", "mlx5_1 nic.gpu_pci=0009:06:00.0", "dpu0 nic.gpu=", "dpu1 nic.gpu=")
			m.must(os.Remove(m.sys + "/class/infiniband/mlx5_0"))
			pass(discoveryInterval)
			expect(t, inspector, "mlx5_0 nic.gpu=", "mlx5_1 nic.gpu=1")
		})
	}
}

func vpdWithID(id string) string {
	fields := "SN\x03abc" + "V3" + string(rune(len(id))) + id
	return "vpd=\x82\x02\x00CX" + "\x90" + string(rune(len(fields))) + "\x00" + fields + "\x78"
}

func TestDataDirectDecidesTheGPU(t *testing.T) {
	m, nics := graceHost(t)
	m.function("0008:00:00.0/0008:01:00.0/0008:03:00.0", "device=0x2100", vpdWithID("second"))
	m.function("0009:00:00.0/0009:01:00.0/0009:03:00.0", "device=0x2100", vpdWithID("first"))
	inspector := m.inspect(Config{})
	expect(t, inspector, "mlx5_0 nic.gpu=0", "mlx5_1 nic.gpu=1")
	expectProblem(t, inspector, "gpu pairs", "a guess", "--nic.gpu")
	expectProblem(t, m.inspect(Config{GPUs: map[string]int{"mlx5_0": 1, "mlx5_1": 0}}), "gpu pairs")

	m.write(nics[0], vpdWithID("first"))
	m.write(nics[1], vpdWithID("second"))
	inspector = m.inspect(Config{})
	expect(t, inspector, "mlx5_0 nic.gpu=1", "mlx5_0 nic.gpu_pci=0009:06:00.0", "mlx5_1 nic.gpu=0")
	expectProblem(t, inspector, "gpu pairs")
}

func TestMinorNumbersComeWithTheDriver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := graceHost(t)
		inspector := m.inspect(Config{})
		expect(t, inspector, "gpu.index 0009:06:00.0=1", "gpu.minor 0009:06:00.0=")
		m.write(m.proc, "driver/nvidia/gpus/0009:06:00.0/information=Model: \t GB200\nDevice Minor: \t 0\nGPU Excluded:\t No")
		pass(settingsInterval)
		expect(t, inspector, "gpu.index 0009:06:00.0=1", "gpu.minor 0009:06:00.0=0")
	})
}

func FuzzVPD(f *testing.F) {
	f.Add([]byte(vpdWithID("first")[len("vpd="):]))
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(vpdField(data, "V3")) > 255 {
			t.Error("a field is longer than its length can say")
		}
	})
}
