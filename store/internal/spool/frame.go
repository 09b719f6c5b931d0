package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// MaxRecordBytes limits one record before compression. A minute of 10,000 GPUs takes about 30 MiB.
const MaxRecordBytes = 1 << 30

// Record is what is spooled together, or not at all.
type Record struct {
	// Saved is a list of sized keys and sized values. The latest value of each key outlives its record.
	Saved []byte
	// Samples holds Rows rows, and is what a full spool gives up first.
	Samples []byte
	Rows    int
	// Events holds EventCount entries that nobody will send again.
	Events     []byte
	EventCount int
	// Epoch is that of the leases under which it was made, or 0.
	Epoch uint32
	// Number is the record's place in its segment. The spool sets it.
	Number int64
}

func (r Record) size() int { return len(r.Saved) + len(r.Samples) + len(r.Events) }

// A frame is a header and the three parts of a record, each compressed. The header has its own
// checksum, so that a reader can trust the lengths and find the next frame after damage.
const (
	magic      = "RSP1"
	headerSize = 48
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("checksum mismatch")
)

// frame says where a record lies. rowsBefore counts the rows of the segment's earlier records,
// so that the rows of a frame whose header is lost can still be counted.
type frame struct {
	offset                   int64
	number                   int64
	rows, events, rowsBefore int64
	parts                    [3]uint32
	sum, epoch               uint32
}

func (f frame) size() int64 {
	return headerSize + int64(f.parts[0]) + int64(f.parts[1]) + int64(f.parts[2])
}

// encode returns the frame's bytes, in buf if they fit.
func encode(buf []byte, r Record, rowsBefore int64) ([]byte, frame) {
	f := frame{number: r.Number, rows: int64(r.Rows), events: int64(r.EventCount), rowsBefore: rowsBefore, epoch: r.Epoch}
	buf = slices.Grow(buf[:0], headerSize+s2.MaxEncodedLen(r.size())+64)[:headerSize]
	for i, part := range [...][]byte{r.Saved, r.Samples, r.Events} {
		if len(part) > 0 {
			packed := s2.Encode(buf[len(buf):cap(buf)], part)
			buf, f.parts[i] = append(buf, packed...), uint32(len(packed))
		}
	}
	f.sum = crc32.Checksum(buf[headerSize:], castagnoli)
	h := binary.LittleEndian.AppendUint64(append(buf[:0], magic...), uint64(rowsBefore))
	for _, x := range [...]uint32{uint32(f.number), uint32(f.rows), uint32(f.events), f.parts[0], f.parts[1], f.parts[2], f.sum, f.epoch} {
		h = binary.LittleEndian.AppendUint32(h, x)
	}
	binary.LittleEndian.PutUint32(buf[len(h):], crc32.Checksum(h, castagnoli))
	return buf, f
}

func parseHeader(h []byte, offset int64) (frame, bool) {
	word := func(i int) uint32 { return binary.LittleEndian.Uint32(h[12+4*i:]) }
	if len(h) < headerSize || string(h[:4]) != magic || word(8) != crc32.Checksum(h[:headerSize-4], castagnoli) {
		return frame{}, false
	}
	return frame{
		offset: offset, rowsBefore: int64(binary.LittleEndian.Uint64(h[4:])),
		number: int64(word(0)), rows: int64(word(1)), events: int64(word(2)),
		parts: [3]uint32{word(3), word(4), word(5)}, sum: word(6), epoch: word(7),
	}, true
}

// scan lists the frames that have a sound header. The last may reach past the end of the file.
func scan(file io.ReaderAt, size int64) ([]frame, error) {
	var frames []frame
	header := make([]byte, headerSize)
	for offset := int64(0); offset+headerSize <= size; {
		_, err := file.ReadAt(header, offset)
		if err != nil {
			return nil, err
		}
		if f, ok := parseHeader(header, offset); ok {
			frames = append(frames, f)
			offset += f.size()
			continue
		}
		window := make([]byte, min(16<<10, size-offset-1))
		_, err = file.ReadAt(window, offset+1)
		if err != nil {
			return nil, err
		}
		if i := bytes.Index(window, []byte(magic)); i >= 0 {
			offset += int64(i) + 1
		} else {
			offset += int64(len(window) - len(magic))
		}
	}
	return frames, nil
}

// The parts of a record that a reader wants.
const (
	wantSaved = 1 << iota
	wantSamples
	wantEvents
)

func (f frame) read(file io.ReaderAt, want int) (Record, error) {
	r := Record{Number: f.number, Rows: int(f.rows), EventCount: int(f.events), Epoch: f.epoch}
	body := make([]byte, f.size()-headerSize)
	_, err := file.ReadAt(body, f.offset+headerSize)
	if errors.Is(err, io.EOF) {
		return r, errDamaged
	} else if err != nil {
		return r, err
	}
	if crc32.Checksum(body, castagnoli) != f.sum {
		return r, errDamaged
	}
	for i, part := range [...]*[]byte{&r.Saved, &r.Samples, &r.Events} {
		packed := body[:f.parts[i]]
		body = body[len(packed):]
		if want&(1<<i) == 0 || len(packed) == 0 {
			continue
		}
		n, err := s2.DecodedLen(packed)
		if err != nil || n > MaxRecordBytes {
			return r, errDamaged
		}
		*part, err = s2.Decode(nil, packed)
		if err != nil {
			return r, fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	return r, nil
}
