package host

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"railscope/internal/support/snapshot"
	"railscope/sources"
	"railscope/sources/internal/ethtoolname"
	"railscope/sources/internal/mlx5"
)

// unnamedPort stands for a port that neither a file nor its name tells.
const unnamedPort = "nic"

var (
	ethtoolCommand = regexp.MustCompile(`ethtool\s+(?:-S|--statistics)\s+([\w.-]+)`)
	netdevInName   = regexp.MustCompile(`(?:^|[-_. ])(eth\d+|eth(?:_[pr]\d+)+|en[opsP]\d[a-zA-Z0-9]*|rdma\d+)(?:$|[-_. ])`)
)

// listing is the statistics of one port.
type listing struct {
	port, driver string
	names        []string
	numbers      []uint64
}

// addEthtoolText reads one listing, or several that each follow the command which printed them.
func addEthtoolText(values *snapshot.Values, file, text string) error {
	listings, headed, damaged := parseListings(file, text)
	if !headed && (damaged != 0 || !slices.ContainsFunc(listings, (*listing).plausible)) {
		return sources.ErrOtherFormat
	}
	if damaged != 0 {
		return fmt.Errorf("line %d is not `name: number`; save the output of `ethtool -S` again", damaged)
	}
	seen := map[string]bool{}
	for _, l := range listings {
		if len(l.names) == 0 {
			continue
		}
		if seen[l.port] {
			return fmt.Errorf("the file has several listings for %q; keep one, or put each one's `ethtool -S NETDEV` line above it", l.port)
		}
		seen[l.port] = true
		values.Text(state(l.port, "driver"), l.driver)
		path := choose(l.isRDMA(), rdmaPath, ethtoolPath)
		portHidden := mlx5.PortHidden(0, l.lookup)
		if portHidden {
			values.Text(snapshot.At(problemPath, l.port), mlx5.PortHiddenRemedy)
		}
		for i, name := range l.names {
			unread := portHidden && l.numbers[i] == 0 && mlx5.FromPortRegister(name)
			if name != cacheSetting && !unread {
				values.Uint(snapshot.At(path, l.port, name), l.numbers[i])
			}
		}
	}
	return nil
}

// parseListings also returns whether ethtool's heading is there, and the number of the first damaged line.
func parseListings(file, text string) (listings []*listing, headed bool, damaged int) {
	current := &listing{port: unnamedPort}
	if match := netdevInName.FindStringSubmatch(filepath.Base(file)); match != nil {
		current.port = match[1]
	}
	listings = append(listings, current)
	number := 0
	for raw := range strings.Lines(text) {
		number++
		line := strings.TrimSpace(raw)
		if line == "" || current.take(line) {
			continue
		}
		if match := ethtoolCommand.FindStringSubmatch(line); match != nil {
			current = &listing{port: match[1]}
			listings = append(listings, current)
		} else if line == "NIC statistics:" {
			headed, current = true, &listing{port: current.port}
			listings = append(listings, current)
		} else if isPrompt := strings.ContainsAny(line, "$#"); !isPrompt && strings.Contains(line, ":") {
			damaged = cmp.Or(damaged, number)
		}
	}
	return listings, headed, damaged
}

// take reports whether the line is a statistic. A name can hold a colon itself.
func (l *listing) take(line string) bool {
	colon := strings.LastIndexByte(line, ':')
	n, err := strconv.ParseUint(strings.TrimSpace(line[colon+1:]), 10, 64)
	if colon < 1 || err != nil {
		return false
	}
	if name := strings.TrimSpace(line[:colon]); !ethtoolname.PerRing(name) {
		l.driver = cmp.Or(l.driver, ethtoolname.Driver(name))
		l.names, l.numbers = append(l.names, name), append(l.numbers, n)
	}
	return true
}

func (l *listing) lookup(name string) (value uint64, listed bool) {
	i := slices.Index(l.names, name)
	if i < 0 {
		return 0, false
	}
	return l.numbers[i], true
}

// isRDMA tells what grep prints inside an RDMA port's counters/ or hw_counters/, which has the same shape.
func (l *listing) isRDMA() bool {
	return slices.ContainsFunc(l.names, func(name string) bool {
		return name == cacheSetting || name == "port_rcv_data" || name == "np_cnp_sent"
	})
}

func (l *listing) plausible() bool {
	return l.driver != "" || l.isRDMA() || slices.ContainsFunc(l.names, func(name string) bool {
		return strings.HasPrefix(name, "rx_") || strings.HasPrefix(name, "tx_")
	})
}
