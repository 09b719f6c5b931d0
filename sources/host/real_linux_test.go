//go:build servers

package host

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// inOwnNamespace runs the calling test again in new network and mount namespaces, and reports whether this is that run.
func inOwnNamespace(t *testing.T) bool {
	const mark = "RAILSCOPE_TEST_IN_NAMESPACE"
	if os.Getenv(mark) != "" {
		return true
	}
	again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), mark+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	output, err := again.CombinedOutput()
	if err != nil {
		t.Fatalf("%v (the test needs root)\n%s", err, output)
	}
	return false
}

func TestRealVethTraffic(t *testing.T) {
	if !inOwnNamespace(t) {
		return
	}
	m := newMachine(t)
	m.must(unix.Mount("sysfs", m.sys, "sysfs", unix.MS_RDONLY, ""))
	t.Cleanup(func() { _ = unix.Unmount(m.sys, unix.MNT_DETACH) })
	ip := func(commands ...string) {
		for _, command := range commands {
			output, err := exec.Command("ip", strings.Fields(command)...).CombinedOutput()
			if err != nil {
				t.Fatalf("ip %s: %v: %s", command, err, output)
			}
		}
	}
	// With IPv6 off and no addresses, the kernel sends nothing of its own.
	_ = os.WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", []byte("1"), 0)
	ip("link add left mtu 9000 type veth peer name right mtu 9000", "link set left up", "link set right up")

	inspector := newInspector()
	source, err := New(Config{Sysfs: m.sys, Procfs: m.proc, Include: []string{"left", "right"}, LLDPCLI: "none", Interval: 100 * time.Millisecond}, inspector, quiet)
	m.must(err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _ = source.Run(ctx) }()
	await := func(key, want string) {
		for deadline := time.Now().Add(20 * time.Second); table(inspector.Result())[key] != want && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond)
		}
		expect(t, inspector, key+"="+want)
	}
	<-source.Ready()
	await("left port.up", "1")
	await("right port.up", "1")

	left, err := net.InterfaceByName("left")
	m.must(err)
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0)
	m.must(err)
	defer unix.Close(fd)
	for range 500 {
		m.must(unix.Sendto(fd, make([]byte, 1234), 0, &unix.SockaddrLinklayer{Ifindex: left.Index}))
	}
	await("left port.tx_bytes", "617000")
	await("right port.rx_bytes", "617000")
	expectPorts(t, inspector, "left right")
	expect(t, inspector, "left port.tx_packets=500", "left port.rx_bytes=0", "left nic.driver=veth", "left link.mtu=9000",
		"left port.speed_bps=10000000000", "left link.mac="+left.HardwareAddr.String(), "left qos.pfc=")
	if problems := inspector.Result().Problems; len(problems) > 0 {
		t.Errorf("problems: %v", problems)
	}

	// veth's one statistic that is not a ring's is its peer's index.
	m.must(realKernel{}.statistics("right", func(names, values []byte) {
		if name := unix.ByteSliceToString(names); name != "peer_ifindex" || int(values[0])+int(values[7]) != left.Index {
			t.Errorf("the first statistic is %s = %v", name, values[:8])
		}
	}))
	// The kernel checks a request's attributes before it finds that the driver has no module.
	_, err = (realKernel{}).module("left", 0x11, 154, 16)
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("reading a module: %v", err)
	}
	for name, ask := range map[string]func(string) ([]byte, error){"pause": realKernel{}.pause, "FEC": realKernel{}.fecStatistics} {
		_, err := ask("left")
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("asking for %s statistics: %v", name, err)
		}
	}
	ip("link set right down")
	await("left port.up", "0")
}
