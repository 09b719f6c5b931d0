package nccl

import (
	"errors"
	"strings"
	"testing"

	"railscope/sources"
)

func TestWrongValuesMarkTheWholeTest(t *testing.T) {
	const outOfPlace, inPlace, average = "21.00      0", "25.00      0\n", "# Avg bus"
	const logLine = "gpu2:12:13 [0] NCCL INFO Connected all rings\n"
	old := func(largestError, footer string) string {
		return replaced("#wrong", " error", outOfPlace, "21.00  "+largestError, average, footer+average)
	}
	asJSON := func(nwrong, footer string) string {
		return `{"results": [{"size": 8, "out_of_place": {"time": 1, "alg_bw": 1, "bus_bw": 1, "nwrong": null},
			"in_place": {"nwrong": ` + nwrong + `}}]` + footer + `}`
	}
	for name, c := range map[string]struct {
		text  string
		wrong bool
	}{
		"a footer alone":                 {replaced(average, "# Out of bounds values : 2 FAILED\n"+average), true},
		"a footer behind srun's label":   {replaced(average, "0:  Out of bounds values : 1 FAILED\n"+average), true},
		"a footer that is cut off":       {output + "# Out of bounds values : 3", true},
		"a good footer":                  {replaced(average, "# Out of bounds values : 0 OK\n"+average), false},
		"a test that was only slow":      {replaced("22.5", "22.5 FAILED"), false},
		"out of place":                   {replaced(outOfPlace, "21.00   4096"), true},
		"in place":                       {replaced(inPlace, "25.00  1.2e+06\n"), true},
		"in place, after a log line":     {replaced(outOfPlace, outOfPlace+logLine, inPlace, "25.00  7\n"), true},
		"in a row of no bytes":           {replaced("0.00      0\n", "0.00      1\n"), true},
		"a message after a log line":     {replaced(outOfPlace, outOfPlace+logLine+"3 more of 16 ranks\n"), false},
		"rccl's asterisk":                {old("3e-05*", ""), true},
		"rounding":                       {old("2e-07", ""), false},
		"a large error without a footer": {old("1e+00", ""), true},
		"NaN without a footer":           {old("-nan", ""), true},
		"an error that the test passed":  {old("1e-03", "# Out of bounds values : 0 OK\n"), false},
		"more columns": {replaced("#wrong     time", "#wrong i_min time", outOfPlace, outOfPlace+" 49.1",
			"0.00      0     1", "0.00 0 0.9 1", "N/A   160000", "N/A 9 160000"), false},
		"JSON, right":    {asJSON("0.000000", `, "out_of_bounds": {"count": 0, "okay": "true"}`), false},
		"JSON, a column": {asJSON("12.000000", ""), true},
		"JSON, a count":  {asJSON("null", `, "out_of_bounds": {"count": 2}`), true},
		"JSON, not okay": {asJSON("null", `, "out_of_bounds": {"okay": "false"}`), true},
	} {
		for _, b := range parse(t, c.text)[0].Benchmarks {
			if b.Wrong != c.wrong {
				t.Errorf("%s: %d bytes has Wrong %v", name, b.SizeBytes, b.Wrong)
			}
		}
	}
}

func TestWrongValuesStayWithTheirTest(t *testing.T) {
	results := parse(t, output+"# Out of bounds values : 2 FAILED\n"+output)
	if len(results) != 2 || !results[0].Benchmarks[0].Wrong || results[1].Benchmarks[0].Wrong {
		t.Errorf("got %+v", results)
	}
	if results[0].Benchmarks[0].ID != results[1].Benchmarks[0].ID {
		t.Error("the mark changes the ID, so importing a file again would leave its unmarked rows")
	}
}

func TestOutputWithoutRowsIsNoOtherFormat(t *testing.T) {
	preamble, _, _ := strings.Cut(output, "#       size")
	for text, other := range map[string]bool{preamble: false, `{"config": {"nthreads": 1`: false, "job,name\n1,busbw": true, "{}": true} {
		_, err := Parse([]byte(text))
		if err == nil || errors.Is(err, sources.ErrOtherFormat) != other {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
