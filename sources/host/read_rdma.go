package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"railscope/internal/support/snapshot"
	"railscope/sources"
)

// addRDMAJSON reads the output of `rdma statistic -j`.
func addRDMAJSON(values *snapshot.Values, data []byte) error {
	var links []node
	err := json.Unmarshal(data, &links)
	if err != nil {
		if bytes.HasPrefix(bytes.TrimLeft(data, "[{ \t\r\n"), []byte(`"ifname"`)) {
			return fmt.Errorf("the output of `rdma statistic -j` is cut short or damaged (%w); save it again", err)
		}
		return sources.ErrOtherFormat
	}
	var ports []*savedPort
	for _, link := range links {
		p := &savedPort{device: link.text("ifname"), number: string(link["port"])}
		_, err := counterOf(p.number)
		if p.device == "" || err != nil {
			return sources.ErrOtherFormat
		}
		for _, name := range slices.Sorted(maps.Keys(link)) {
			if name != "port" && name != "ifindex" {
				p.addCounter(name, string(link[name]))
			}
		}
		ports = append(ports, p)
	}
	addSavedPorts(values, ports)
	return nil
}

var (
	// rdmaLink starts a port's counters. Its own are not those of a queue pair's set, which `cntn` follows.
	rdmaLink = regexp.MustCompile(`(?m)^\s*link\s+(\S+)/(\d+)(?:\s|$)`)
	// Some of irdma's names have spaces.
	namedNumber = regexp.MustCompile(`([A-Za-z]\S*(?: [A-Za-z]\S*)*)\s+(\d+)(?:\s|$)`)
	promptLine  = regexp.MustCompile(`(?m)^.*[$#].*$`)
)

// addRDMAText reads the output of `rdma statistic`, on one line for each port or with -p on many.
func addRDMAText(values *snapshot.Values, text string) error {
	starts := rdmaLink.FindAllStringSubmatchIndex(text, -1)
	var ports []*savedPort
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		body := promptLine.ReplaceAllString(text[start[1]:end], "")
		first, _, _ := strings.Cut(strings.TrimSpace(body), " ")
		if first == "state" || first == "subnet_prefix" || first == "cntn" {
			return errors.New("this is not a port's counters, but other output of `rdma`; save that of `rdma statistic show`")
		}
		p := &savedPort{device: text[start[2]:start[3]], number: text[start[4]:start[5]]}
		for _, match := range namedNumber.FindAllStringSubmatch(body, -1) {
			p.addCounter(match[1], match[2])
		}
		rest := strings.TrimSpace(namedNumber.ReplaceAllString(body, ""))
		if rest != "" {
			return fmt.Errorf("%.40q of %s/%s is not a name and a number; save the output of `rdma statistic` again", rest, p.device, p.number)
		}
		ports = append(ports, p)
	}
	if ports == nil {
		return sources.ErrOtherFormat
	}
	addSavedPorts(values, ports)
	return nil
}
