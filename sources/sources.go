// Package sources holds what all sources share. Each subpackage reads one protocol or
// format and hands paths and values to a fabric.Sink, or runs to a RunSink. None knows the store.
package sources

import (
	"errors"

	"railscope/fabric"
)

// ErrOtherFormat is a Reader's answer to a file that is not of its kind.
var ErrOtherFormat = errors.New("not a format that this source reads")

// A Reader passes one saved device output to sink as its source would have. It writes nothing
// before returning ErrOtherFormat. The file's name may hint at a port that the content leaves out.
type Reader func(name string, data []byte, sink fabric.Sink) error

// RunSink takes what one scheduler knows. It is safe for concurrent use and never blocks on I/O.
type RunSink interface {
	// Put adds runs, or replaces those with the same ID. A repeat changes nothing.
	Put(runs ...fabric.Run)
	// Down says that the scheduler cannot be read, or with nil that it can again. It ends no run.
	Down(err error)
	// Skip counts a record that could not be understood.
	Skip(err error)
}
