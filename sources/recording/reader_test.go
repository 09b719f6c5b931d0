package recording

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"railscope/fabric"
	"railscope/internal/dev/testenv"
	"railscope/sources"
)

// journal is a Sink that writes down what it is told.
type journal struct {
	lines    []string
	paths    []string
	epoch    uint64
	resolves int
	// detectOn is the end of a path that ends the first epoch.
	detectOn string
}

func (j *journal) note(format string, args ...any) {
	j.lines = append(j.lines, fmt.Sprintf(format, args...))
}
func (j *journal) Epoch() uint64                  { return j.epoch }
func (j *journal) Delete(p fabric.Path)           { j.note("delete %s", p) }
func (j *journal) Prune(p fabric.Path)            { j.note("prune %s", p) }
func (j *journal) Down(err error)                 { j.note("down %v", err) }
func (j *journal) Problem(part string, err error) { j.note("%s: %v", part, err) }

func (j *journal) Plan(models []string) fabric.Plan {
	j.note("models %q", models)
	return fabric.Plan{Profile: "journal"}
}

func (j *journal) Resolve(p fabric.Path) fabric.Slot {
	j.resolves++
	if j.epoch == 0 && j.detectOn != "" && strings.HasSuffix(p.String(), j.detectOn) {
		j.epoch, j.paths = 1, nil
	}
	if !slices.Contains(j.paths, p.String()) {
		j.paths = append(j.paths, p.String())
	}
	return fabric.Slot(slices.Index(j.paths, p.String()) + 1)
}

func (j *journal) Write(stamp int64, readings []fabric.Reading) {
	for _, r := range readings {
		value := map[fabric.ValueKind]string{
			fabric.Uint: fmt.Sprint(r.Bits), fabric.Float: fmt.Sprint("float ", math.Float64frombits(r.Bits)),
			fabric.Text: fmt.Sprintf("%q", r.Data), fabric.Binary: fmt.Sprintf("0x%x", r.Data),
		}[r.Kind]
		j.note("%d %s %s", stamp, j.paths[r.Slot-1], value)
	}
}

func line(second int) string {
	return fmt.Sprintf(`{"source":"leaf01:9339","timestamp":%d000000001,"prefix":"i[name=swp1]",`+
		`"updates":[{"Path":"octets","values":{"octets":%d}}]}`, 1700000000+second, second)
}

func wantLines(seconds ...int) (lines []string) {
	for _, s := range seconds {
		lines = append(lines, fmt.Sprintf("%d000000001 /i[name=swp1]/octets %d", 1700000000+s, s))
	}
	return lines
}

func indented(text, indent string) string {
	var b bytes.Buffer
	err := json.Indent(&b, []byte(text), "", indent)
	if err != nil {
		panic(err)
	}
	return b.String() + "\n"
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	w.Close()
	return b.String()
}

func saved(t testing.TB, contents ...string) (paths []string) {
	t.Helper()
	for _, content := range contents {
		paths = append(paths, filepath.Join(t.TempDir(), "r.json"))
		err := os.WriteFile(paths[len(paths)-1], []byte(content), 0o600)
		if err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func replay(t *testing.T, sink *journal, contents ...string) Skipped {
	t.Helper()
	r, err := Open(saved(t, contents...)...)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for record := r.Next(); record != nil; record = r.Next() {
		record.Send(sink)
	}
	if read, size := r.Progress(); read != size || size == 0 {
		t.Errorf("progress ends at %d of %d", read, size)
	}
	return r.Skipped()
}

func TestEveryLayoutReadsTheSame(t *testing.T) {
	const sync = `{"sync-response":true}`
	lines := line(1) + "\n" + sync + "\n" + line(2) + "\n"
	array := "[" + line(1) + "," + sync + "," + line(2) + "]"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lines)
	for name, content := range map[string]string{
		"lines":          lines,
		"run together":   line(1) + line(2),
		"pretty":         indented(line(1), "  ") + indented(sync, "  ") + indented(line(2), "\t"),
		"no indents":     indented(line(1), "") + indented(line(2), ""),
		"array":          array,
		"pretty array":   indented(array, "  "),
		"two arrays":     indented("["+line(1)+"]", "  ") + indented("["+line(2)+"]", "  "),
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(indented(array, "  "), "\n", "\r\n"),
		"UTF-16":         utf16,
		"gzip":           zipped(lines),
		"gzips appended": zipped(line(1)+"\n") + zipped(line(2)+"\n"),
		"decimal stamp":  strings.ReplaceAll(lines, `,"prefix`, `.0,"prefix`),
		"quoted stamp":   strings.NewReplacer(`"timestamp":`, `"timestamp":"`, `,"prefix`, `","prefix`).Replace(lines),
	} {
		t.Run(name, func(t *testing.T) {
			var got journal
			if skipped := replay(t, &got, content); skipped.Count > 0 {
				t.Error(skipped.First)
			}
			if diff := cmp.Diff(wantLines(1, 2), got.lines); diff != "" || got.resolves != 1 {
				t.Errorf("%d resolves\n%s", got.resolves, diff)
			}
		})
	}
}

func TestDamageCostsOnlyItsRecord(t *testing.T) {
	pretty := func(n int) string { return indented(line(n), "  ") }
	for name, c := range map[string]struct{ content, says string }{
		"cut in a string":  {line(1) + "\n" + line(2)[:20] + "\n" + line(3), "line 2: the record is cut off"},
		"cut in a list":    {line(1) + "\n" + `{"updates":[` + "\n" + line(3), "line 2: the record is cut off"},
		"cut at the end":   {line(1) + "\n" + line(3) + "\n" + line(4)[:50], "line 3: the record is cut off"},
		"cut at the start": {line(0)[30:] + "\n" + line(1) + "\n" + line(3), "line 1: text that is not"},
		"pretty and cut":   {pretty(1) + pretty(2)[:140] + "\n" + pretty(3), "line 14: the record is cut off"},
		"bad number":       {line(1) + "\n" + strings.Replace(line(2), ":2}", ":2x}", 1) + "\n" + line(3), "line 2: the record is damaged"},
		"log line":         {line(1) + "\ntarget {leaf01} failed\n" + line(3), "line 2: text that is not"},
		"bad path":         {line(1) + "\n" + strings.Replace(line(2), "swp1]", "swp1", 1) + "\n" + line(3), "unfinished key"},
		"too deep":         {line(1) + "\n" + `{"a":` + strings.Repeat("[", 1e5) + "\n" + line(3), "limit of 64 levels"},
		"long path":        {line(1) + strings.Replace(line(2), "swp1", strings.Repeat("x", 5000), 1) + line(3), "limit of 4096 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			var got journal
			skipped := replay(t, &got, c.content)
			if diff := cmp.Diff(wantLines(1, 3), got.lines); diff != "" {
				t.Error(diff)
			}
			if skipped.Count != 1 || !strings.Contains(skipped.First[0].Error(), c.says) {
				t.Errorf("skipped %v, want %q", skipped.First, c.says)
			}
		})
	}
}

func TestOversizeRecordIsSkipped(t *testing.T) {
	var got journal
	skipped := replay(t, &got, line(1)+"\n"+`{"a":"`+strings.Repeat("x", maxRecordBytes)+`"}`+"\n"+line(3))
	if !slices.Equal(got.lines, wantLines(1, 3)) || skipped.Count != 1 || !errors.Is(skipped.First[0], errTooLarge) {
		t.Errorf("read %q, skipped %v", got.lines, skipped.First)
	}
}

func TestCutOffGzipKeepsItsStart(t *testing.T) {
	var got journal
	whole := zipped(line(1) + "\n" + line(2) + "\n")
	skipped := replay(t, &got, whole[:len(whole)-8])
	if !slices.Equal(got.lines, wantLines(1, 2)) || skipped.Count != 1 {
		t.Errorf("read %q, skipped %v", got.lines, skipped.First)
	}
}

func TestFilesMergeByTime(t *testing.T) {
	var got journal
	replay(t, &got, line(2)+line(3)+line(6), zipped(line(1)+line(4)), line(5))
	if diff := cmp.Diff(wantLines(1, 2, 3, 4, 5, 6), got.lines); diff != "" {
		t.Error(diff)
	}
}

func TestRecordTime(t *testing.T) {
	for _, fields := range []string{
		`"timestamp":1700000000000000000`, `"timestamp":1700000000000`, `"timestamp":1700000000`, `"timestamp":1.7e18`,
		`"time":"2023-11-14T23:13:20+01:00"`, `"timestamp":5,"recv-timestamp":1700000000000000000`,
	} {
		r, err := Open(saved(t, `{"source":"a:1",`+fields+`,"deletes":["x"]}`)...)
		if err != nil {
			t.Fatal(err)
		}
		if record := r.Next(); record.Time != 1700000000000 || record.Source != "a:1" {
			t.Errorf("%s: from %s at %s", fields, record.Source, record.Time)
		}
		r.Close()
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		path, value string
		want        []string
	}{
		{"a", `18446744073709551615`, []string{"/a 18446744073709551615"}},
		{"a", `"9007199254740993"`, []string{`/a "9007199254740993"`}},
		{"a", `9007199254740993.0`, []string{"/a 9007199254740993"}},
		{"a", `-2`, []string{"/a float -2"}},
		{"a", `true`, []string{`/a "true"`}},
		{"a", `null`, nil},
		{"a", `{"digits":-215,"precision":2}`, []string{"/a float -2.15"}},
		{"a", `{"element":[{"Value":{"UintVal":3}},{"Value":{"UintVal":6}}]}`, []string{`/a "3,6"`}},
		{"openconfig:/oc-if:a[name=Ethernet1/1]/oc-eth:b", `1`, []string{"/a[name=Ethernet1/1]/b 1"}},
		{"Queues", `{"Ethernet0:3":{"n":"7"}}`, []string{"/Queues/Ethernet0:3/n 7"}},
		{"a", `{"oc:queue":[{"name":"3","state":{"n":9007199254740993}}]}`, []string{
			"/a/queue[name=3]/name 3", "/a/queue[name=3]/state/n 9007199254740993",
		}},
	} {
		var got journal
		replay(t, &got, fmt.Sprintf(`{"updates":[{"values":{"x":%s},"Path":%q}]}`, c.value, c.path))
		for i := range got.lines {
			got.lines[i] = strings.TrimPrefix(got.lines[i], "0 ")
		}
		if diff := cmp.Diff(c.want, got.lines); diff != "" {
			t.Errorf("%s = %s\n%s", c.path, c.value, diff)
		}
	}
}

func TestEpochThatEndsInsideARecord(t *testing.T) {
	got := journal{detectOn: "/b"}
	replay(t, &got, `{"prefix":"p","deletes":["old"],"updates":[{"Path":"a","values":{"a":1}},{"Path":"b","values":{"b":2}}]}`)
	if diff := cmp.Diff([]string{"delete /p/old", "0 /p/a 1", "0 /p/b 2"}, got.lines); diff != "" {
		t.Error(diff)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for content, says := range map[string]string{
		"":                       "holds no records",
		"job_id,name\n1,train\n": "line 1: text that is not a JSON record",
		`{"swp1":{"mtu":9216}}`:  "not a gNMI message",
		`[{"name":"s","timestamp":1,"tags":{"source":"a"},"values":{"/a":1}}]`: "--format json",
	} {
		_, err := Open(saved(t, content)...)
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v", content, err)
		}
	}
	var got journal
	err := Read("x", []byte(`{"swp1":{"mtu":9216}}`), &got)
	if !errors.Is(err, sources.ErrOtherFormat) || got.lines != nil {
		t.Errorf("%v after %q", err, got.lines)
	}
}

func TestCumulusCapture(t *testing.T) {
	var got journal
	err := Read("q.json", testenv.Capture(t, "nvidia-cumulus/gnmic-5.13-queue.json"), &got)
	if err != nil {
		t.Fatal(err)
	}
	want := "1737725390247535267 /qos/interfaces/interface[interface-id=swp1]/output/queues/queue[name=1]/state/transmit-octets 0"
	if diff := cmp.Diff([]string{want}, got.lines); diff != "" {
		t.Error(diff)
	}
}

func TestOtherCapturesAreLeftToTheirReaders(t *testing.T) {
	files, err := filepath.Glob(testenv.Shared(t, "captures", "*", "*.*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no captures: %v", err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil || strings.HasPrefix(filepath.Base(file), "gnmic-") {
			continue
		}
		err = Read(file, data, &journal{})
		if !errors.Is(err, sources.ErrOtherFormat) {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(indented("["+line(1)+"]", " ")))
	f.Add([]byte(zipped(line(1))))
	f.Add([]byte(`{"source-kind":"x","prunes":["a"],"updates":[{"Path":"a","form":"binary","values":{"a":"AA=="}},` +
		`{"Path":"","values":{"":{"l":[{"name":1,"s":{"digits":1}},[2]]}}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var got journal
		err := Read("fuzz", data, &got)
		if err != nil && len(got.lines) > 0 {
			t.Errorf("wrote %q before %v", got.lines, err)
		}
	})
}

type discard struct{ journal }

func (*discard) Write(int64, []fabric.Reading) {}

func BenchmarkRead(b *testing.B) {
	var updates []string
	for i := range 20 {
		updates = append(updates, fmt.Sprintf(`{"Path":"state/counters/c%d","values":{"state/counters/c%[1]d":36864000000000}}`, i))
	}
	data := bytes.Repeat([]byte(`{"source":"a","timestamp":1,"prefix":"i[name=swp1]","updates":[`+strings.Join(updates, ",")+"]}\n"), 1000)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		err := Read("bench", data, &discard{})
		if err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkReadSubtrees(b *testing.B) {
	var members []string
	for i := range 20 {
		members = append(members, fmt.Sprintf(`"c%d":"36864000000000"`, i))
	}
	data := bytes.Repeat([]byte(`{"source":"a","updates":[{"Path":"i[name=swp1]","values":{"i":{`+strings.Join(members, ",")+"}}}]}\n"), 1000)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		err := Read("bench", data, &discard{})
		if err != nil {
			b.Fatal(err)
		}
	}
}
