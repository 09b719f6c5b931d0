package main

import (
	"context"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"railscope": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0") // or each command waits a second as it ends
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs "exits CODE railscope ARGS…", since testscript only tells success from failure.
func exits(script *testscript.TestScript, _ bool, args []string) {
	got := 0
	if failure, ok := script.Exec(args[1], args[2:]...).(interface{ ExitCode() int }); ok {
		got = failure.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		script.Fatalf("exit code %d, want %s", got, args[0])
	}
}

// succeed runs a command in this process, and returns what it prints.
func succeed(t *testing.T, args ...string) []byte {
	t.Helper()
	var stdout, stderr strings.Builder
	if code := run(context.Background(), args, &stdout, &stderr); code != 0 {
		t.Fatalf("%v exits %d: %s", args, code, stderr.String())
	}
	return []byte(stdout.String())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}
