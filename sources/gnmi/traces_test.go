package gnmi_test

import (
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
	"railscope/normalize"
	"railscope/normalize/profile"
	"railscope/sources/recording"
)

func TestEverySwitchPathOfATraceIsUnderstood(t *testing.T) {
	trace, err := recording.Open(testenv.Shared(t, "traces", "bad-link", "telemetry.jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer trace.Close()
	inspector := normalize.NewInspector(profile.Builtin())
	for range 1000 {
		if record := trace.Next(); strings.HasPrefix(record.Source, "spine01") {
			record.Send(inspector)
		}
	}
	if got := inspector.Result(); got.Profile != "cumulus" || len(got.Values) < 20 || len(got.Unknown)+len(got.Unreadable) > 0 {
		t.Errorf("profile %s, %d values, unknown %q, unreadable %q", got.Profile, len(got.Values), got.Unknown, got.Unreadable)
	}
}
