package host

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"railscope/fabric"
)

// readFile returns the start of a file, trimmed. It makes three system calls where os.ReadFile makes many more.
func readFile(path string, buffer []byte) ([]byte, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	n, err := syscall.Read(fd, buffer)
	_ = syscall.Close(fd)
	return bytes.TrimSpace(buffer[:max(n, 0)]), err
}

// readText returns a short file, or nothing if it cannot be read.
func readText(parts ...string) string {
	var buffer [512]byte
	text, _ := readFile(filepath.Join(parts...), buffer[:])
	return string(text)
}

var errNoValue = errors.New("the file holds no number")

// counterOf reads a counter. Drivers mark one that they do not have with text or with all ones.
func counterOf(text string) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n == math.MaxUint64 {
		return 0, errNoValue
	}
	return n, nil
}

func readCounter(path string) (uint64, error) {
	var buffer [32]byte
	text, err := readFile(path, buffer[:])
	if err != nil {
		return 0, err
	}
	return counterOf(string(text))
}

// leadingNumber reads the 2.5 of "2.5 Gb/sec (1X SDR)".
func leadingNumber(text string) (float64, bool) {
	first, _, _ := strings.Cut(text, " ")
	n, err := strconv.ParseFloat(first, 64)
	return n, err == nil && n > 0 && n < 1e9
}

// list returns the names in a folder in natural order, or none if it cannot be read.
func list(parts ...string) []string {
	if parts[0] == "" {
		return nil
	}
	dir, err := os.Open(filepath.Join(parts...))
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	slices.SortFunc(names, fabric.CompareNames)
	return names
}

// linkName returns the last element of what a link points to, or nothing.
func linkName(parts ...string) string {
	target, err := os.Readlink(filepath.Join(parts...))
	if err != nil {
		return ""
	}
	return filepath.Base(target)
}

// resolve follows every link in a path, and returns nothing if it leads nowhere.
func resolve(parts ...string) string {
	path, _ := filepath.EvalSymlinks(filepath.Join(parts...))
	return path
}

func exists(parts ...string) bool {
	_, err := os.Stat(filepath.Join(parts...))
	return err == nil
}
