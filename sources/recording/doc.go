// Package recording reads and writes saved telemetry: gnmic's `--format json` output, and
// the same format with a few more fields, in which a Recorder saves what any source reads.
package recording

// The limits.
const (
	maxRecordBytes = 64 << 20
	maxDepth       = 64
	maxPathBytes   = 4096
	// maxPaths bounds the paths remembered for one device, and the paths parsed for a whole Reader.
	maxPaths = 1 << 20
	// maxNamed is how many skipped records are named; the rest are only counted.
	maxNamed = 20
)
