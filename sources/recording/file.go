package recording

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"railscope/internal/support/usertext"
)

// file is one stream of records.
type file struct {
	name    string
	frames  *framer
	decoder decoder
	// understood says that the file has held a gNMI message, if only a sync response.
	understood bool
	// skipped is the damage met before that. If none comes, it is the wrong kind of file instead.
	skipped Skipped
}

// maxLeadingDamage is how soon a file of some other kind is given up on.
const maxLeadingDamage = 1000

func newFile(name string, in io.Reader, table *pathTable) (*file, error) {
	plain, err := plainText(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &file{name: name, frames: newFramer(plain), decoder: decoder{table: table}}, nil
}

// plainText undoes gzip, and the UTF-16 in which PowerShell saves redirected output.
func plainText(in io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(in)
	if startsWith(buffered, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("the gzip header is damaged; copy the file again: %w", err)
		}
		buffered = bufio.NewReader(unzipped)
	}
	return usertext.NewReader(buffered), nil
}

func startsWith(in *bufio.Reader, magic string) bool {
	head, _ := in.Peek(len(magic))
	return bytes.Equal(head, []byte(magic))
}

// advance decodes the next record that carries something, and reports whether there was one.
func (f *file) advance(skipped *Skipped) (bool, error) {
	for f.skipped.Count < maxLeadingDamage {
		data, err := f.frames.next()
		if err == nil {
			err = f.decoder.decode(data)
			if err != nil {
				err = damage{f.frames.start, err}
			}
		}
		switch _, damaged := errors.AsType[damage](err); {
		case damaged && f.understood:
			skipped.add(fmt.Errorf("%s: %w", f.name, err))
		case damaged:
			f.skipped.add(fmt.Errorf("%s: %w", f.name, err))
		case err != nil:
			return false, f.end(err, skipped)
		default:
			skipped.take(&f.skipped)
			f.understood = true
			if !f.decoder.record.empty() {
				return true, nil
			}
		}
	}
	return false, f.end(io.EOF, skipped)
}

func (f *file) end(cause error, skipped *Skipped) error {
	const want = "give it the output of `railscope record` or of `gnmic subscribe --format json`"
	switch {
	case !f.understood && f.skipped.Count > 0:
		return fmt.Errorf("%w, and no record can be read; %s", f.skipped.First[0], want)
	case !f.understood && errors.Is(cause, io.EOF):
		return fmt.Errorf("%s holds no records; %s", f.name, want)
	case !f.understood:
		return fmt.Errorf("%s cannot be read: %w", f.name, cause)
	case !errors.Is(cause, io.EOF):
		skipped.add(fmt.Errorf("%s: line %d: the file is cut off or damaged, and cannot be read past here: %w",
			f.name, f.frames.line, cause))
	}
	return nil
}
