package host

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"railscope/internal/support/snapshot"
	"railscope/sources/internal/mlx5"
)

// portCounterDrivers report the physical port's traffic and pauses in their ethtool statistics. The
// kernel's own statistics miss RDMA, so they must not stand in for those, even for a moment.
var portCounterDrivers = map[string]bool{mlx5.Driver: true, "bnxt_en": true, "ice": true, "ionic": true}

// linkReader reads a port's state and its counters other than RDMA's.
type linkReader struct {
	identity
	kernel     kernel
	mapped     *mappedCounters
	statistics *statisticList
	// kernelStatistics lists the netdev's statistics folder, where it is of use.
	kernelStatistics []string

	// Asking for the speed is a firmware command, so it is kept until the link changes.
	status, downs string
	speed         uint64
	speedRead     time.Time
	// A driver that lacks pause or FEC statistics is asked for them only as often.
	lacksPause, lacksFEC bool
}

func newLinkReader(p *port, k kernel, mapped *mappedCounters) *linkReader {
	leafOf := func(name string) snapshot.Leaf { return snapshot.At(ethtoolPath, p.name, name) }
	return &linkReader{identity: p.identity, kernel: k, mapped: mapped, statistics: newStatisticList(k, p.name, leafOf)}
}

var errOtherNamespace = errors.New("sysfs has this interface but our network namespace does not, so its ethtool statistics " +
	"and QoS settings are missing; run on the host's network")

func (r *linkReader) read(_ context.Context, values *snapshot.Values) error {
	r.addDriver(values)
	r.addState(values)
	if r.netDir == "" {
		return nil
	}
	if !portCounterDrivers[r.driver] {
		r.addKernelStatistics(values)
	}
	if !r.reachable {
		return shortfall{errOtherNamespace}
	}
	// These go first, so that the bytes are read just before the time is taken. A VF's would stay at zero.
	if !r.model.Virtual() {
		r.addStandardStatistics(values)
	}
	err := r.statistics.refresh()
	if err != nil {
		return err
	}
	portHidden := mlx5.PortHidden(r.model, r.statistics.lookup)
	for _, s := range r.statistics.entries {
		if !portHidden || s.value > 0 || !mlx5.FromPortRegister(s.name) {
			values.Uint(s.leaf, s.value)
		}
	}
	if portHidden {
		return shortfall{errors.New(mlx5.PortHiddenRemedy)}
	}
	return nil
}

func (r *linkReader) addKernelStatistics(values *snapshot.Values) {
	if r.kernelStatistics == nil {
		r.kernelStatistics = list(r.netDir, "statistics")
	}
	for _, name := range r.kernelStatistics {
		if !r.mapped.has(kernelGroup, name) {
			continue
		}
		n, err := readCounter(r.netDir + "/statistics/" + name)
		if err == nil {
			values.Uint(snapshot.At(kernelPath, r.name, name), n)
		}
	}
}

// addStandardStatistics asks ethtool's netlink interface. Only there does mlx5 count FEC blocks.
func (r *linkReader) addStandardStatistics(values *snapshot.Values) {
	ask := func(request func(string) ([]byte, error), nest uint16, names map[uint16]string) (lacks bool) {
		before := values.Len()
		reply, err := request(r.name)
		if err == nil {
			_ = addStandardStatistics(values, r.name, reply, nest, names) // what cannot be decoded is absent
		}
		return values.Len() == before
	}
	if !r.lacksFEC {
		r.lacksFEC = ask(r.kernel.fecStatistics, fecStatistics, fecStatisticNames)
	}
	if !r.lacksPause && !portCounterDrivers[r.driver] {
		r.lacksPause = ask(r.kernel.pause, pauseStatistics, pauseStatisticNames)
	}
}

func (r *linkReader) addState(values *snapshot.Values) {
	var status, downs string
	if r.netDir != "" {
		status, downs = netdevStatus(r.netDir), readText(r.netDir, "carrier_down_count")
	}
	if status == "" && r.rdmaDir != "" {
		status = rdmaStatus(readText(r.rdmaDir, "state"))
	}
	if status != r.status || downs != r.downs || time.Since(r.speedRead) >= settingsInterval {
		r.status, r.downs, r.speed, r.speedRead = status, downs, r.readSpeed(), time.Now()
		r.lacksPause, r.lacksFEC = false, false
	}
	values.Text(snapshot.At(statePath+"oper-status", r.name), status)
	if r.speed > 0 && status != "down" {
		values.Uint(snapshot.At(statePath+"speed-mbps", r.name), r.speed)
	}
	values.Digits(snapshot.At(kernelPath, r.name, "carrier_down_count"), downs)
}

func netdevStatus(dir string) string {
	switch status := readText(dir, "operstate"); status {
	case "", "up":
		return status
	case "unknown": // a driver that does not keep the state
		return choose(readText(dir, "carrier") == "1", "up", "down")
	}
	return "down"
}

// rdmaStatus reads "4: ACTIVE".
func rdmaStatus(text string) string {
	if text == "" {
		return ""
	}
	return choose(strings.HasPrefix(text, "4"), "up", "down")
}

func (r *linkReader) readSpeed() uint64 {
	if r.netDir != "" {
		speed, err := strconv.ParseUint(readText(r.netDir, "speed"), 10, 31)
		if err == nil { // unknown is -1 or all ones
			return speed
		}
	}
	// A shared RDMA device has the rate of all its ports together.
	if r.rdmaDir != "" && !r.sharedRDMA {
		if rate, ok := leadingNumber(readText(r.rdmaDir, "rate")); ok {
			return uint64(rate * 1000)
		}
	}
	return 0
}
