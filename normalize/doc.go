// Package normalize turns what devices say into what railscope knows. Profiles name each
// path; running totals become increases; samples become rows; and ports get their rail, plane and job.
//
// A Feed is the fabric.Sink of one source of one device. Sources write to feeds at any
// time, and one goroutine calls Normalizer.Sweep each interval to take the results.
package normalize

import "math"

// Limits on one device, well above what real ones need.
const (
	maxPorts      = 2048
	maxPaths      = 500_000
	maxTextLength = 1024
)

// notAvailable is what drivers report for a counter that they cannot read.
const notAvailable = math.MaxUint64
