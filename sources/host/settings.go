package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"railscope/internal/support/snapshot"
)

var bootTime = regexp.MustCompile(`(?m)^btime (\d+)$`)

func (s *Source) readSystem(_ context.Context, values *snapshot.Values) error {
	values.Text(snapshot.At("/host/state/hostname"), readText(s.cfg.Procfs, "sys/kernel/hostname"))
	values.Text(snapshot.At("/host/state/release"), readText(s.cfg.Procfs, "sys/kernel/osrelease"))
	stat, _ := os.ReadFile(filepath.Join(s.cfg.Procfs, "stat"))
	if match := bootTime.FindSubmatch(stat); match != nil {
		values.Digits(snapshot.At("/host/state/boot-time"), string(match[1]))
	}
	return nil
}

// countReader keeps a host heard at every interval, also when it has no port left.
// It is also when the sink is asked again which counters it wants.
func (s *Source) countReader(ports int) readFunc {
	return func(_ context.Context, values *snapshot.Values) error {
		s.mapped.follow(s.sink.Plan(nil))
		values.Uint(snapshot.At("/host/state/nics"), uint64(ports))
		return nil
	}
}

// settingsReader reads what seldom changes on a port.
func settingsReader(p *port, k kernel) readFunc {
	return func(_ context.Context, values *snapshot.Values) error {
		p.addIdentity(values)
		p.addPCIe(values)
		if p.netDir == "" {
			return nil
		}
		values.Digits(state(p.name, "mtu"), readText(p.netDir, "mtu"))
		values.Text(state(p.name, "mac-address"), readText(p.netDir, "address"))
		flags, err := strconv.ParseUint(readText(p.netDir, "flags"), 0, 32)
		if err == nil {
			values.Text(state(p.name, "admin-status"), choose(flags&1 != 0, "up", "down"))
		}
		var settings dcb
		if p.reachable {
			values.Text(state(p.name, "fec"), k.fec(p.name))
			pause, _ := k.pause(p.name) // a driver need not have the setting
			_ = addPauseSettings(values, p.name, pause)
			reply, err := k.dcb(p.name)
			if err == nil {
				settings, err = parseDCB(reply)
			}
			if err != nil && !errors.Is(err, errors.ErrUnsupported) {
				return fmt.Errorf("QoS settings: %w; compare with `dcb pfc show dev %s`", err, p.name)
			}
		}
		p.addQoS(values, settings)
		return nil
	}
}

func (p *port) addIdentity(values *snapshot.Values) {
	values.Text(state(p.name, "firmware"), p.firmware)
	values.Text(state(p.name, "pci-address"), p.pci)
	values.Text(state(p.name, "rdma-device"), p.rdmaDevice)
	values.Text(state(p.name, "bond"), p.bond)
	values.Text(state(p.name, "eswitch"), p.eswitch)
	values.Digits(state(p.name, "gpu"), p.gpu.String())
	values.Text(state(p.name, "gpu-pci-address"), p.gpuPCI)
	values.Text(state(p.name, "hidden"), choose(p.hidden, "on", ""))
	values.Text(state(p.name, "virtual"), choose(p.model.Virtual(), "on", ""))
	values.Text(state(p.name, "congestion-algorithm"), p.algorithm)
	values.Digits(state(p.name, "plane"), p.plane.String())
	for _, v := range p.vfs {
		v.add(values, p.name)
	}
}
