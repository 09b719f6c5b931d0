package compat

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
)

var release = flag.String("release", "", "record this commit in testdata as the release")

const (
	namesFile = "testdata/names.txt"
	apiFile   = "testdata/api.zip"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func output(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	var stderr strings.Builder
	command.Dir, command.Stderr = dir, &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, &stderr)
	}
	return string(stdout)
}

// A tree is the source of one version, and the programs built from it.
type tree struct{ root, railscope, agent string }

func recordRelease(t *testing.T, commit string) {
	root := t.TempDir()
	archive := filepath.Join(t.TempDir(), "release.tar")
	output(t, testenv.Checkout(t), "git", "archive", "--output", archive, commit)
	output(t, root, "tar", "-xf", archive)
	output(t, root, "go", "build", "-buildvcs=false", "-o", "bin/", "./cmd/...")
	released := tree{root, filepath.Join(root, "bin/railscope"), filepath.Join(root, "bin/railscope-agent")}
	api := loadAPI(t, root)
	writeAPI(t, api)
	must(t, os.WriteFile(namesFile, []byte(strings.Join(released.names(t, api), "\n")+"\n"), 0o644))
}

func TestAllThatWasReleasedIsStillThere(t *testing.T) {
	if *release != "" {
		recordRelease(t, *release)
	}
	today := tree{testenv.Checkout(t), testenv.Railscope(t), testenv.Agent(t)}
	api := loadAPI(t, today.root)
	for _, change := range breakingChanges(readAPI(t), api) {
		t.Error(change)
	}

	released, err := os.ReadFile(namesFile)
	must(t, err)
	names := today.names(t, api)
	for name := range strings.Lines(string(released)) {
		name = strings.TrimSpace(name)
		_, kept := slices.BinarySearch(names, name)
		if !kept {
			t.Errorf("the release has %s, and this checkout does not", name)
		}
	}
}
