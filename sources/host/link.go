package host

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"strconv"
	"strings"
	"time"

	"railscope/internal/agent/ethtoolname"
	"railscope/internal/agent/snapshot"
)

// portCounterDrivers report the physical port's traffic in their ethtool statistics. The
// kernel's own statistics miss RDMA, so they must not stand in for those, even for a moment.
var portCounterDrivers = map[string]bool{"mlx5_core": true, "bnxt_en": true, "ice": true, "ionic": true}

var kernelStatistics = []string{
	"rx_bytes", "tx_bytes", "rx_packets", "tx_packets", "rx_dropped", "tx_dropped", "rx_errors", "tx_errors", "rx_crc_errors",
}

// statistic is an ethtool statistic that is passed on.
type statistic struct {
	index int
	leaf  snapshot.Leaf
}

// linkReader reads a port's state and its counters other than RDMA's.
type linkReader struct {
	identity
	kernel kernel

	seed       maphash.Seed
	namesHash  uint64
	statistics []statistic

	// Asking for the speed is a firmware command, so it is kept until the link changes.
	status, downs string
	speed         uint64
	speedRead     time.Time
}

func newLinkReader(p *port, k kernel) *linkReader {
	return &linkReader{identity: p.identity, kernel: k, seed: maphash.MakeSeed()}
}

func (r *linkReader) read(_ context.Context, values *snapshot.Values) error {
	r.addDriver(values)
	r.addState(values)
	if r.netDir == "" {
		return nil
	}
	if !portCounterDrivers[r.driver] {
		for _, name := range kernelStatistics {
			if n, err := readCounter(r.netDir + "/statistics/" + name); err == nil {
				values.Uint(snapshot.At(kernelPath, r.name, name), n)
			}
		}
	}
	if !r.reachable {
		return errors.New("sysfs has this interface but our network namespace does not, so its ethtool statistics " +
			"and QoS settings are missing; run on the host's network")
	}
	if err := r.addStatistics(values); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("ethtool statistics: %w; compare with `ethtool -S %s`, and see the kernel's log", err, r.name)
	}
	return nil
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
		if speed, err := strconv.ParseUint(readText(r.netDir, "speed"), 10, 31); err == nil { // unknown is -1 or all ones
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

// addStatistics takes values only when the names read after them are those read before them:
// the list shifts when PFC or the rings are changed, and can keep its length as it does.
func (r *linkReader) addStatistics(values *snapshot.Values) error {
	for range 3 {
		steady := false
		err := r.kernel.statistics(r.name, func(names, numbers []byte) {
			if hash := maphash.Bytes(r.seed, names); hash != r.namesHash {
				r.namesHash = hash
				r.learn(names)
				return
			}
			if steady = len(names)/nameBytes == len(numbers)/8; steady {
				for _, s := range r.statistics {
					values.Uint(s.leaf, binary.NativeEndian.Uint64(numbers[s.index*8:]))
				}
			}
		})
		if steady || err != nil {
			return err
		}
	}
	return errors.New("the list keeps changing")
}

func (r *linkReader) learn(names []byte) {
	r.statistics = r.statistics[:0]
	for i := range len(names) / nameBytes {
		padded, _, _ := bytes.Cut(names[i*nameBytes:][:nameBytes], []byte{0})
		if name := string(bytes.TrimSpace(padded)); name != "" && !ethtoolname.PerRing(name) {
			r.statistics = append(r.statistics, statistic{i, snapshot.At(ethtoolPath, r.name, name)})
		}
	}
}
