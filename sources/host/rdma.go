package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"railscope/internal/support/snapshot"
	"railscope/sources/internal/mlx5"
)

// cacheSetting sits among the counters and is none.
const cacheSetting = "lifespan"

// cacheFiller is mlx5's first counter. Where the firmware has optional counters, only reading the first
// makes the kernel keep the whole set for its lifespan; any other file costs three firmware commands each.
const cacheFiller = "rx_write_requests"

// A failed read can put a line in the kernel's log, so a file that fails is left alone for longer each time.
const (
	firstRetry = 15 * time.Second
	lastRetry  = time.Hour
)

// rdmaCounters is where one function's RDMA counters are.
type rdmaCounters struct {
	// traffic is a counters folder, and hardware a hw_counters folder. Either may be empty.
	traffic, hardware string
	// unprovenZeros says that the counters of DCQCN may never move here.
	unprovenZeros bool
}

// countersOfPort finds the counters of an RDMA port outside switchdev mode.
func countersOfPort(dir string) rdmaCounters {
	if dir == "" {
		return rdmaCounters{}
	}
	c := rdmaCounters{traffic: filepath.Join(dir, "counters"), hardware: filepath.Join(dir, "hw_counters")}
	if filepath.Base(dir) == "1" && !exists(c.hardware) {
		c.hardware = filepath.Join(dir, "../../hw_counters") // some drivers count for the whole device
	}
	return c
}

type counterFile struct {
	name, path string
	leaf       snapshot.Leaf
	err        error
	pause      time.Duration
	retry      time.Time
}

// rdmaReader reads the RDMA counters of a port, or with vf those of a VF.
type rdmaReader struct {
	rdmaCounters
	port, vf string
	mapped   *mappedCounters

	files  []*counterFile
	listed time.Time
}

func (r *rdmaReader) read(_ context.Context, values *snapshot.Values) error {
	now := time.Now()
	if now.Sub(r.listed) >= settingsInterval {
		r.listFiles()
		r.listed = now
		if r.vf == "" {
			// The others go first, so that the mapped ones are read just before the time is taken.
			r.readFiles(now, values, false)
		}
	}
	r.readFiles(now, values, true)
	return r.failure()
}

// readFiles reads either the mapped counters or the others.
func (r *rdmaReader) readFiles(now time.Time, values *snapshot.Values, mapped bool) {
	for _, f := range r.files {
		due := f.name == cacheFiller || r.mapped.has(rdmaGroup, f.name) == mapped
		if !due {
			values.Keep(f.leaf)
			continue
		}
		n, ok := f.read(now)
		unproven := n == 0 && r.unprovenZeros && mlx5.CountsDCQCN(f.name)
		if ok && !unproven {
			values.Uint(f.leaf, n)
		} else if f.err != nil {
			values.Keep(f.leaf) // so that its total carries on when it can be read again
		}
	}
}

func (r *rdmaReader) failure() error {
	var failed []*counterFile
	for _, f := range r.files {
		if f.err != nil {
			failed = append(failed, f)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return shortfall{fmt.Errorf("%d counters are left out and tried again less and less often, such as %s: %w; "+
		"if the firmware forbids them, exclude the device", len(failed), failed[0].path, failed[0].err)}
}

func (f *counterFile) read(now time.Time) (n uint64, ok bool) {
	if now.Before(f.retry) {
		return 0, false
	}
	n, err := readCounter(f.path)
	f.err = nil
	switch {
	case err == nil:
		f.pause = 0
	case errors.Is(err, errNoValue), errors.Is(err, fs.ErrNotExist):
	default:
		f.err, f.pause = err, min(max(4*f.pause, firstRetry), lastRetry)
		f.retry = now.Add(f.pause)
	}
	return n, err == nil
}

func (r *rdmaReader) listFiles() {
	known := map[string]*counterFile{}
	for _, f := range r.files {
		known[f.path] = f
	}
	r.files = nil
	for _, dir := range []string{r.traffic, r.hardware} {
		for _, name := range counterNames(dir) {
			path := filepath.Join(dir, name)
			if known[path] == nil {
				known[path] = &counterFile{name: name, path: path, leaf: rdmaLeaf(r.port, r.vf, name)}
			}
			r.files = append(r.files, known[path])
		}
	}
}

// counterNames lists a folder's counters in the order of reading.
func counterNames(dir string) []string {
	names := list(dir)
	others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == cacheSetting || name == cacheFiller })
	if slices.Contains(names, cacheFiller) {
		return append([]string{cacheFiller}, others...)
	}
	return others
}

// rdmaLeaf is an RDMA counter of a port, or with vf of a VF.
func rdmaLeaf(port, vf, name string) snapshot.Leaf {
	if vf != "" {
		return snapshot.At(vfRDMAPath, port, vf, name)
	}
	return snapshot.At(rdmaPath, port, name)
}
