package host

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"railscope/internal/support/snapshot"
	"railscope/sources/internal/ethtoolname"
)

// statistic is an ethtool statistic that is passed on.
type statistic struct {
	index int
	name  string
	leaf  snapshot.Leaf
	value uint64
}

// statisticList follows what `ethtool -S` shows of a netdev, less the rings.
type statisticList struct {
	kernel kernel
	netdev string
	leafOf func(name string) snapshot.Leaf

	seed      maphash.Seed
	namesHash uint64
	entries   []statistic
}

func newStatisticList(k kernel, netdev string, leafOf func(name string) snapshot.Leaf) *statisticList {
	return &statisticList{kernel: k, netdev: netdev, leafOf: leafOf, seed: maphash.MakeSeed()}
}

// refresh reads the values. A driver without statistics has no entries.
func (l *statisticList) refresh() error {
	err := l.readSteady()
	if errors.Is(err, errors.ErrUnsupported) {
		l.entries, l.namesHash = nil, 0
		return nil
	}
	if err != nil {
		return fmt.Errorf("ethtool statistics: %w; compare with `ethtool -S %s`, and see the kernel's log", err, l.netdev)
	}
	return nil
}

// readSteady takes values only when the names read after them are those read before them:
// the list shifts when PFC or the rings are changed, and can keep its length as it does.
func (l *statisticList) readSteady() error {
	for range 3 {
		steady := false
		err := l.kernel.statistics(l.netdev, func(names, numbers []byte) {
			hash := maphash.Bytes(l.seed, names)
			if hash != l.namesHash {
				l.namesHash = hash
				l.learn(names)
				return
			}
			steady = len(names)/nameBytes == len(numbers)/8
			if steady {
				for i := range l.entries {
					l.entries[i].value = binary.NativeEndian.Uint64(numbers[l.entries[i].index*8:])
				}
			}
		})
		if steady || err != nil {
			return err
		}
	}
	return errors.New("the list keeps changing")
}

func (l *statisticList) learn(names []byte) {
	l.entries = l.entries[:0]
	for i := range len(names) / nameBytes {
		padded, _, _ := bytes.Cut(names[i*nameBytes:][:nameBytes], []byte{0})
		name := string(bytes.TrimSpace(padded))
		if name != "" && !ethtoolname.PerRing(name) {
			l.entries = append(l.entries, statistic{index: i, name: name, leaf: l.leafOf(name)})
		}
	}
}

func (l *statisticList) lookup(name string) (value uint64, listed bool) {
	i := slices.IndexFunc(l.entries, func(s statistic) bool { return s.name == name })
	if i < 0 {
		return 0, false
	}
	return l.entries[i].value, true
}

// representorReader reads a VF's RDMA traffic from the netdev that stands for it in switchdev mode.
func representorReader(k kernel, port string, v vf) readFunc {
	statistics := newStatisticList(k, v.representor, func(name string) snapshot.Leaf {
		return snapshot.At(representorPath, port, v.pci, name)
	})
	return func(_ context.Context, values *snapshot.Values) error {
		err := statistics.refresh()
		if err != nil {
			return err
		}
		for _, s := range statistics.entries {
			if strings.Contains(s.name, "_vport_rdma_unicast_") {
				values.Uint(s.leaf, s.value)
			}
		}
		return nil
	}
}
