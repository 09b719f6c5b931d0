package recording

import (
	"bytes"
	"container/heap"
	"errors"
	"io"
	"os"
	"sync/atomic"

	"railscope/fabric"
	"railscope/sources"
)

// Reader streams the records of several files, merged by time. Each file's own order is kept.
type Reader struct {
	opened  []*os.File
	waiting byTime
	// handedOut says that the first file's record has been returned, and must be replaced.
	handedOut bool
	table     pathTable
	slots     slotCaches
	skipped   Skipped
	read      atomic.Int64
	size      int64
}

// Skipped accounts for the records that could not be read.
type Skipped struct {
	Count int
	// First names the first few by file and line.
	First []error
}

func (s *Skipped) add(err error) {
	s.Count++
	if len(s.First) < maxNamed {
		s.First = append(s.First, err)
	}
}

func (s *Skipped) take(from *Skipped) {
	s.Count += from.Count
	s.First = append(s.First, from.First[:min(len(from.First), maxNamed-len(s.First))]...)
	*from = Skipped{}
}

// Open opens recordings, gzipped or not. It fails if any of them holds no gNMI message.
func Open(paths ...string) (*Reader, error) {
	r := &Reader{slots: slotCaches{}}
	for _, path := range paths {
		err := r.open(path)
		if err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	return r, nil
}

func (r *Reader) open(path string) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	r.opened = append(r.opened, in)
	info, err := in.Stat()
	if err == nil {
		r.size += info.Size()
	}
	return r.include(path, countingReader{in, &r.read})
}

func (r *Reader) include(name string, in io.Reader) error {
	f, err := newFile(name, in, &r.table)
	if err != nil {
		return err
	}
	more, err := f.advance(&r.skipped)
	if more {
		heap.Push(&r.waiting, f)
	}
	return err
}

// Next returns the earliest record not yet returned, or nil after the last.
// What cannot be read is passed over and counted in Skipped.
func (r *Reader) Next() *Record {
	if r.handedOut {
		// Only a file that has given no record yet can fail.
		more, _ := r.waiting[0].advance(&r.skipped)
		if more {
			heap.Fix(&r.waiting, 0)
		} else {
			heap.Pop(&r.waiting)
		}
	}
	r.handedOut = len(r.waiting) > 0
	if !r.handedOut {
		return nil
	}
	record := &r.waiting[0].decoder.record
	record.slots = r.slots
	return record
}

// Progress returns the bytes read and the size of all files, as they are on disk.
// The size of a pipe is 0. It may be called while another goroutine reads.
func (r *Reader) Progress() (read, size int64) { return r.read.Load(), r.size }

// Skipped accounts for what has been passed over so far.
func (r *Reader) Skipped() Skipped { return r.skipped }

// Close closes the files.
func (r *Reader) Close() (err error) {
	for _, f := range r.opened {
		err = errors.Join(err, f.Close())
	}
	return err
}

// Read is the sources.Reader of recordings. The records of all devices in the file go to the
// one sink, and damaged ones are reported to it as a Problem.
func Read(name string, data []byte, sink fabric.Sink) error {
	skipped, err := ReadEach(name, data, func(string) fabric.Sink { return sink })
	if skipped.Count > 0 {
		sink.Problem("skipped records", errors.Join(skipped.First...))
	}
	return err
}

// ReadEach is Read with a sink for each device, which it asks for by the Source of each record.
func ReadEach(name string, data []byte, sinkOf func(source string) fabric.Sink) (Skipped, error) {
	r := &Reader{slots: slotCaches{}}
	err := r.include(name, bytes.NewReader(data))
	if errors.Is(err, errEventFormat) || errors.Is(err, errLayout) {
		return Skipped{}, err
	}
	if err != nil {
		return Skipped{}, sources.ErrOtherFormat
	}
	for record := r.Next(); record != nil; record = r.Next() {
		record.Send(sinkOf(record.Source))
	}
	return r.skipped, nil
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count.Add(int64(n))
	return n, err
}

// byTime is a heap of files, ordered by the record that each has ready.
type byTime []*file

func (h *byTime) Len() int      { return len(*h) }
func (h *byTime) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *byTime) Push(x any)    { *h = append(*h, x.(*file)) }

func (h *byTime) Less(i, j int) bool {
	return (*h)[i].decoder.record.Time < (*h)[j].decoder.record.Time
}

func (h *byTime) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
