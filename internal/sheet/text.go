package sheet

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/unicode/norm"
)

// MaxBytes is the size of the largest file that ReadFile accepts.
const MaxBytes = 256 << 20

// ReadFile is os.ReadFile, limited to MaxBytes.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB; check that it is the right file, or remove unused rows and columns", path, MaxBytes>>20)
	if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1)) // a pipe has no size
	if len(data) > MaxBytes {
		return nil, tooLarge
	}
	return data, err
}

// Text turns a text file into UTF-8 with \n line ends, and no byte-order mark or terminal colours.
// It reads UTF-8, UTF-16 and UTF-32, and takes any byte that is none of these for Windows-1252.
// The result may share memory with data.
func Text(data []byte) []byte {
	if wide := wideEncoding(data); wide != nil {
		data, _ = wide.NewDecoder().Bytes(data) // these decoders replace what is invalid
	}
	data = bytes.TrimLeft(repairUTF8(data), "\ufeff")
	if bytes.IndexByte(data, '\x1b') >= 0 {
		data = colourCode.ReplaceAll(data, nil)
	}
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
}

func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 2 {
		return nil
	}
	head := string(data[:min(len(data), 4)])
	switch {
	case head == "\xff\xfe\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case head == "\x00\x00\xfe\xff":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case head[:2] == "\xff\xfe", head[0] != 0 && head[1] == 0:
		return utf.UTF16(utf.LittleEndian, utf.IgnoreBOM)
	case head[:2] == "\xfe\xff", head[0] == 0 && head[1] != 0:
		return utf.UTF16(utf.BigEndian, utf.IgnoreBOM)
	}
	return nil
}

// repairUTF8 works byte by byte, since a file edited on two systems can hold both encodings.
func repairUTF8(data []byte) []byte {
	if utf8.Valid(data) {
		return data
	}
	repaired := make([]byte, 0, len(data))
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		repaired, data = utf8.AppendRune(repaired, r), data[size:]
	}
	return repaired
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// clean removes what cannot be seen in a cell, so that cells that look alike are equal.
func clean(cell string) string {
	if strings.ContainsFunc(cell, func(r rune) bool { return r < ' ' || r > '~' }) {
		cell = norm.NFC.String(strings.Map(visible, cell))
	}
	return strings.TrimSpace(cell)
}

func visible(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.IsControl(r), r == '\ufeff', r == '\u200b':
		return -1
	}
	return r
}
