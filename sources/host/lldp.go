package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"railscope/internal/support/snapshot"
	"railscope/sources"
)

const neighborPath = nicPath + "/lldp/neighbor[id=*]/"

// lldpPlaces are where packages put lldpcli. An ordinary user's PATH lacks them.
var lldpPlaces = []string{"/usr/sbin", "/usr/local/sbin"}

// lldpCommand returns nothing only if lldpcli is not wanted or not installed. One that we may not
// run is returned, so that the attempt says so.
func (s *Source) lldpCommand() string {
	if s.cfg.LLDPCLI != "" {
		return choose(s.cfg.LLDPCLI == "none", "", s.cfg.LLDPCLI)
	}
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), lldpPlaces...) {
		if filepath.IsAbs(dir) && exists(dir, "lldpcli") {
			return filepath.Join(dir, "lldpcli")
		}
	}
	return ""
}

// cappedBuffer refuses to grow past the limit on saved output.
type cappedBuffer struct{ data []byte }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > maxFileBytes {
		return 0, errTooLarge
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// lldpTimeout ends a call before it would be taken for a stuck driver.
const lldpTimeout = stuckAfter - 2*time.Second

func neighborReader(command string, ports []string) readFunc {
	return func(ctx context.Context, values *snapshot.Values) error {
		ctx, cancel := context.WithTimeout(ctx, lldpTimeout)
		defer cancel()
		var output, stderr cappedBuffer
		run := exec.CommandContext(ctx, command, "-f", "json0", "show", "neighbors", "details")
		run.Stdout, run.Stderr, run.WaitDelay = &output, &stderr, time.Second
		err := run.Run()
		if err == nil {
			err = addNeighbors(values, output.data, func(port string) bool { return slices.Contains(ports, port) })
		}
		if err != nil {
			return explainLLDP(command, cmp.Or(ctx.Err(), err), string(stderr.data))
		}
		return nil
	}
}

// logTime starts each line that lldpcli logs. With it, one problem would be a new one at each try.
var logTime = regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\dT[\d:]+ `)

func explainLLDP(command string, err error, stderr string) error {
	stderr = strings.Join(strings.Fields(logTime.ReplaceAllString(stderr, "")), " ")
	if stderr != "" {
		err = fmt.Errorf("%w: %.300s", err, stderr)
	}
	const groups = "give this user the groups of lldpcli and of lldpd's socket (on Debian, adm and _lldpd)"
	remedy := "start lldpd, and " + groups
	if errors.Is(err, fs.ErrPermission) {
		remedy = groups
	}
	return fmt.Errorf("%s: %w; %s, or set lldpcli to none", command, err, remedy)
}

// node is an object in lldpd's output. The json0 format wraps every object in an array and every
// text in an object. The json format does neither unless it must, and makes a name into a key.
type node map[string]json.RawMessage

// all returns the objects under a key, however many there are.
func (n node) all(key string) []node {
	var many []node
	err := json.Unmarshal(n[key], &many)
	if err == nil {
		return many
	}
	var one node
	err = json.Unmarshal(n[key], &one)
	if err == nil {
		return []node{one}
	}
	return nil
}

func (n node) first(key string) node {
	if all := n.all(key); len(all) > 0 {
		return all[0]
	}
	return nil
}

func (n node) text(key string) string {
	var text string
	err := json.Unmarshal(n[key], &text)
	if err != nil {
		_ = json.Unmarshal(n.first(key)["value"], &text)
	}
	return text
}

// named undoes the turning of a name into a key. Every such object has the member sign.
func (n node) named(sign string) (name string, body node) {
	if len(n) == 1 {
		for key := range n {
			if inner := n.first(key); inner[sign] != nil {
				return key, inner
			}
		}
	}
	return n.text("name"), n
}

func addNeighbors(values *snapshot.Values, output []byte, wanted func(port string) bool) error {
	var document node
	err := json.Unmarshal(output, &document)
	if err != nil {
		if start := bytes.TrimLeft(output, "{ \t\r\n"); bytes.HasPrefix(start, []byte(`"lldp"`)) {
			return fmt.Errorf("lldpd's output is cut short or damaged (%w); save it again", err)
		}
		return sources.ErrOtherFormat
	}
	lldp := document.first("lldp")
	lacksInterfaces := len(lldp) > 0 && lldp["interface"] == nil
	if len(document) != 1 || lldp == nil || lacksInterfaces {
		return sources.ErrOtherFormat
	}
	for _, entry := range lldp.all("interface") {
		port, neighbor := entry.named("chassis")
		if port == "" {
			return errors.New("a neighbour names no interface; save the output of `lldpcli -f json0 show neighbors details`")
		}
		if wanted(port) {
			addNeighbor(values, port, neighbor)
		}
	}
	return nil
}

func addNeighbor(values *snapshot.Values, port string, neighbor node) {
	system, chassis := neighbor.first("chassis").named("id")
	far := neighbor.first("port")
	// lldpd's own number for a neighbour changes when it restarts.
	id := cmp.Or(chassis.text("id"), system) + " " + far.text("id")
	values.Text(snapshot.At(neighborPath+"system-name", port, id), system)
	values.Text(snapshot.At(neighborPath+"chassis-id", port, id), chassis.text("id"))
	values.Text(snapshot.At(neighborPath+"port-id", port, id), far.text("id"))
	values.Text(snapshot.At(neighborPath+"port-id-type", port, id), far.first("id").text("type"))
	values.Text(snapshot.At(neighborPath+"port-description", port, id), far.text("descr"))
}
