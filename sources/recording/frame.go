package recording

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
)

var (
	errCutOff   = errors.New("the record is cut off")
	errNotJSON  = errors.New("text that is not a JSON record")
	errTooLarge = fmt.Errorf("the record is larger than the limit of %d MiB", maxRecordBytes>>20)
	errTooDeep  = fmt.Errorf("the record is nested deeper than the limit of %d levels", maxDepth)
)

// damage is a stretch of a file that was passed over.
type damage struct {
	line  int
	cause error
}

func (d damage) Error() string { return fmt.Sprintf("line %d: %v", d.line, d.cause) }
func (d damage) Unwrap() error { return d.cause }

// framer cuts a stream into JSON objects without parsing them, so that one bad record
// costs only itself. It finds its footing again by layout: a record starts on a line that
// is indented no further than the record before it.
type framer struct {
	in  *bufio.Reader
	err error // what ended the stream

	line   int
	indent int  // blanks at the start of this line
	blank  bool // nothing but blanks on this line yet
	margin int  // indent of the latest record
	lost   bool // looking for the next record after damage

	record []byte
	start  int // line of record
}

func newFramer(in io.Reader) *framer {
	return &framer{in: bufio.NewReaderSize(in, 64<<10), line: 1, blank: true, margin: math.MaxInt}
}

// buffered returns the next bytes without consuming them: none at the end.
func (f *framer) buffered() []byte {
	if f.in.Buffered() == 0 && f.err == nil {
		_, f.err = f.in.Peek(1)
	}
	data, _ := f.in.Peek(f.in.Buffered())
	return data
}

func (f *framer) consume(n int) { _, _ = f.in.Discard(n) }

// layout follows lines and indents, and reports whether c is white space.
func (f *framer) layout(c byte) bool {
	switch c {
	case '\n':
		f.line, f.indent, f.blank = f.line+1, 0, true
	case '\r':
		f.indent, f.blank = 0, true
	case ' ', '\t':
		if f.blank {
			f.indent++
		}
	default:
		return false
	}
	return true
}

func (f *framer) atMargin() bool { return f.blank && f.indent <= f.margin }

// next returns an object that is valid until the next call, a damage, or what ended the stream.
func (f *framer) next() ([]byte, error) {
	err := f.seek()
	if err != nil {
		return nil, err
	}
	f.start, f.margin, f.lost = f.line, f.indent, false
	err = f.scan()
	if err != nil {
		f.lost = true
		return nil, damage{f.start, err}
	}
	return f.record, nil
}

// seek moves to the brace that opens a record.
func (f *framer) seek() error {
	for data := f.buffered(); len(data) > 0; data = f.buffered() {
		for i, c := range data {
			switch {
			case f.layout(c):
			case c == '{' && (!f.lost || f.atMargin()):
				f.consume(i)
				return nil
			case c == 0xEF || c == 0xBB || c == 0xBF: // a byte order mark, also of a file appended to another
			case f.lost:
				f.blank = false
			case c != '[' && c != ']' && c != ',':
				f.consume(i)
				f.lost = true
				return damage{f.line, errNotJSON}
			}
		}
		f.consume(len(data))
	}
	return f.err
}

// scan reads up to the brace that closes the record.
func (f *framer) scan() error {
	f.record, f.blank = f.record[:0], false
	var s scanState
	for data := f.buffered(); len(data) > 0; data = f.buffered() {
		n, err := f.advance(&s, data)
		f.record = append(f.record, data[:n]...)
		f.consume(n)
		switch {
		case err != nil:
			return err
		case len(f.record) > maxRecordBytes:
			f.record = nil
			return errTooLarge
		case s.depth == 0:
			return nil
		}
	}
	return errCutOff
}

type scanState struct {
	depth           int
	quoted, escaped bool
	// flat is a record of many lines with no indents, in which layout says nothing.
	flat bool
}

// advance returns how much of data belongs to the record.
func (f *framer) advance(s *scanState, data []byte) (int, error) {
	for i, c := range data {
		if s.quoted {
			switch {
			case c == '\n':
				return i, errCutOff
			case s.escaped:
				s.escaped = false
			case c == '\\':
				s.escaped = true
			case c == '"':
				s.quoted = false
			}
			continue
		}
		if c <= ' ' && f.layout(c) {
			continue
		}
		switch c {
		case '"':
			s.quoted, s.flat = true, s.flat || f.atMargin()
		case '{', '[':
			if c == '{' && f.atMargin() && !s.flat {
				return i, errCutOff
			}
			s.depth++
			if s.depth > maxDepth {
				return i, errTooDeep
			}
		case '}', ']':
			s.depth--
		}
		f.blank = false
		if s.depth == 0 {
			return i + 1, nil
		}
	}
	return len(data), nil
}
