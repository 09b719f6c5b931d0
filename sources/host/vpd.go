package host

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
)

// From the PCI specification's Vital Product Data.
const (
	vpdLargeResource = 0x80
	vpdReadOnly      = 0x90
	vpdHeaderBytes   = 3
	// vpdMaxBytes is more than any NIC has before its read-only fields end. Each word is a slow read.
	vpdMaxBytes = 4096
)

// readCardID returns the V3 field of a function's Vital Product Data, which all functions of
// a ConnectX card share, its Data Direct function among them. Only root may read it.
func readCardID(function string) (string, error) {
	file, err := os.Open(filepath.Join(function, "vpd"))
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, vpdMaxBytes))
	if err != nil {
		return "", err
	}
	return vpdField(data, "V3"), nil
}

// vpdField finds a read-only field, or returns nothing.
func vpdField(data []byte, keyword string) string {
	for len(data) >= vpdHeaderBytes && data[0]&vpdLargeResource != 0 {
		tag, end := data[0], min(len(data), vpdHeaderBytes+int(binary.LittleEndian.Uint16(data[1:])))
		fields := data[vpdHeaderBytes:end]
		data = data[end:]
		for tag == vpdReadOnly && len(fields) >= vpdHeaderBytes {
			end = min(len(fields), vpdHeaderBytes+int(fields[2]))
			if string(fields[:2]) == keyword {
				return string(fields[vpdHeaderBytes:end])
			}
			fields = fields[end:]
		}
	}
	return ""
}
