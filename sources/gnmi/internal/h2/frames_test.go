package h2

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"

	"golang.org/x/net/http2"
	"pgregory.net/rapid"

	"railscope/internal/dev/testenv/property"
)

// A piecewise reader cuts its bytes where it is told to, as a network does.
type piecewise struct {
	data  []byte
	sizes []int
	reads int
}

func (r *piecewise) Read(p []byte) (int, error) {
	if len(r.data) == 0 {
		return 0, io.EOF
	}
	n := copy(p, r.data[:min(len(r.data), r.sizes[r.reads%len(r.sizes)])])
	r.data, r.reads = r.data[n:], r.reads+1
	return n, nil
}

// meaningOf spells frames out so that only the cuts between plain DATA frames of a stream are lost.
func meaningOf(wire []byte) (meaning []byte, frames, largest int) {
	var last http2.FrameHeader
	for from := bytes.NewReader(wire); ; frames++ {
		rest := wire[len(wire)-from.Len():]
		header, err := http2.ReadFrameHeader(from)
		if err != nil || int(header.Length) > from.Len() {
			return append(meaning, rest...), frames, largest
		}
		payload := make([]byte, header.Length)
		_, _ = from.Read(payload)
		if header.Type == http2.FrameSettings {
			limitFrameSize(payload)
		}
		largest, header.Length = max(largest, len(payload)), 0
		if header != last || header.Type != http2.FrameData || header.Flags != 0 {
			meaning = fmt.Appendf(meaning, "<%d %d %d>", header.Type, header.Flags, header.StreamID)
		}
		meaning, last = append(meaning, payload...), header
	}
}

func joined(wire []byte, sizes ...int) []byte {
	var out []byte
	joiner := &frameJoiner{from: &piecewise{data: wire, sizes: sizes}}
	for p := make([]byte, 4*http2FrameBytes); ; {
		n, err := joiner.Read(p)
		out = append(out, p[:n]...)
		if err != nil {
			return out
		}
	}
}

func TestJoinedFramesMeanTheSame(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var wire bytes.Buffer
		framer := http2.NewFramer(&wire, nil)
		for i := range rapid.IntRange(0, 40).Draw(t, "frames") {
			kind := rapid.SampledFrom([]http2.FrameType{http2.FrameData, http2.FrameData, http2.FrameHeaders}).Draw(t, "type")
			flags := rapid.SampledFrom([]http2.Flags{0, 0, 0, http2.FlagDataEndStream, http2.FlagDataPadded}).Draw(t, "flags")
			stream := rapid.SampledFrom([]uint32{1, 1, 3}).Draw(t, "stream")
			size := rapid.SampledFrom([]int{0, 1, 300, 9000, http2FrameBytes}).Draw(t, "size")
			_ = framer.WriteRawFrame(kind, flags, stream, bytes.Repeat([]byte{byte(i)}, size))
		}
		sizes := rapid.SliceOfN(rapid.OneOf(rapid.IntRange(1, 12), rapid.IntRange(1, 70_000)), 1, 5).Draw(t, "reads")
		want, _, _ := meaningOf(wire.Bytes())
		if got, _, largest := meaningOf(joined(wire.Bytes(), sizes...)); !bytes.Equal(got, want) || largest > http2FrameBytes {
			t.Fatalf("the frames differ, or one of %d bytes is too large", largest)
		}
	})
}

func TestFramesOfOneReadBecomeOne(t *testing.T) {
	var wire bytes.Buffer
	for range 50 {
		_ = http2.NewFramer(&wire, nil).WriteData(1, false, make([]byte, 300))
	}
	if _, frames, largest := meaningOf(joined(wire.Bytes(), wire.Len())); frames != 1 || largest != 50*300 {
		t.Errorf("%d frames, of up to %d bytes", frames, largest)
	}
}

func TestOnlyTheFrameSizeOfAServerIsLimited(t *testing.T) {
	settings := func(frameSize uint32) []byte {
		var wire bytes.Buffer
		_ = http2.NewFramer(&wire, nil).WriteSettings(
			http2.Setting{ID: http2.SettingInitialWindowSize, Val: 4 << 20}, http2.Setting{ID: http2.SettingMaxFrameSize, Val: frameSize})
		return wire.Bytes()
	}
	if got, want := joined(settings(4<<20), 100), settings(http2FrameBytes); !bytes.Equal(got, want) {
		t.Errorf("the settings read %x, want %x", got, want)
	}
}

func FuzzJoinFrames(f *testing.F) {
	f.Add(slices.Repeat([]byte("\x00\x00\x02\x00\x00\x00\x00\x00\x01ab"), 4), uint8(25))
	f.Fuzz(func(t *testing.T, wire []byte, size uint8) {
		want, _, _ := meaningOf(wire)
		if got, _, _ := meaningOf(joined(wire, 1+int(size))); !bytes.Equal(got, want) {
			t.Errorf("%q became %q", want, got)
		}
	})
}
