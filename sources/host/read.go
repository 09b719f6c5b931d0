package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"railscope/fabric"
	"railscope/internal/agent/snapshot"
	"railscope/sources"
)

// maxFileBytes bounds saved output, and the answers of lldpd and the kubelet.
const maxFileBytes = 16 << 20

var errTooLarge = fmt.Errorf("the output is larger than the limit of %d MiB; save one host's at a time", maxFileBytes>>20)

// Read is a sources.Reader for the output of `ethtool -S`, `rdma statistic -j` and
// `lldpcli -f json` or `json0`, and for path:value lines as grep prints them from sysfs.
func Read(name string, data []byte, sink fabric.Sink) error {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if len(data) > maxFileBytes {
		// Its start tells whether the file is ours to refuse.
		start := data[:bytes.LastIndexByte(data[:64<<10], '\n')+1]
		if errors.Is(parse(name, start, new(snapshot.Values)), sources.ErrOtherFormat) {
			return sources.ErrOtherFormat
		}
		return errTooLarge
	}
	var values snapshot.Values
	if err := parse(name, data, &values); err != nil {
		return err
	}
	snapshot.NewWriter(sink).Write(time.Time{}, &values)
	return nil
}

func parse(name string, data []byte, values *snapshot.Values) error {
	switch start := bytes.TrimSpace(data); {
	case bytes.HasPrefix(start, []byte("{")):
		return addNeighbors(values, data, func(string) bool { return true })
	case bytes.HasPrefix(bytes.TrimLeft(start, "[ \t\r\n"), []byte("{")):
		return addRDMAStatistics(values, data)
	}
	text := string(data)
	if err := addSysfsDump(values, text); !errors.Is(err, sources.ErrOtherFormat) {
		return err
	}
	return addEthtoolText(values, name, text)
}

func addRDMAStatistics(values *snapshot.Values, data []byte) error {
	var links []node
	if err := json.Unmarshal(data, &links); err != nil {
		if bytes.HasPrefix(bytes.TrimLeft(data, "[{ \t\r\n"), []byte(`"ifname"`)) {
			return fmt.Errorf("the output of `rdma statistic -j` is cut short or damaged (%w); save it again", err)
		}
		return sources.ErrOtherFormat
	}
	for _, link := range links {
		device := link.text("ifname")
		if _, err := counterOf(string(link["port"])); device == "" || err != nil {
			return sources.ErrOtherFormat
		}
		port := rdmaPortName(device, string(link["port"]))
		values.Text(state(port, "rdma-device"), device)
		for _, name := range slices.Sorted(maps.Keys(link)) {
			if n, err := counterOf(string(link[name])); err == nil && name != "port" && name != "ifindex" {
				values.Uint(snapshot.At(rdmaPath, port, name), n)
			}
		}
	}
	return nil
}
