package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"railscope/collector"
)

func deployMust(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func deployRead(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	deployMust(t, err)
	return string(text)
}

func deployWrite(t testing.TB, path, text string) string {
	t.Helper()
	deployMust(t, os.MkdirAll(filepath.Dir(path), 0o700))
	deployMust(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// deployRun returns a program's standard output, and fails the test if the program fails.
func deployRun(t testing.TB, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s%s", program, args, err, stdout, &stderr)
	}
	return string(stdout)
}

func TestShippedConfigurationsLoadWithTheirExamplesOnOrOff(t *testing.T) {
	example := regexp.MustCompile(`(?m)^( *)#(\w|  -|  \w|    \w)`)
	for _, file := range []string{"packages/railscope.yaml", "compose/demo/railscope.yaml", "compose/fabric/railscope.yaml"} {
		text := deployRead(t, "../../../deploy/"+file)
		for _, text := range []string{text, example.ReplaceAllString(text, "$1$2")} {
			_, err := collector.LoadConfig(deployWrite(t, filepath.Join(t.TempDir(), "railscope.yaml"), text))
			if err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
}

func TestVersionNamesTheTagTheCommitsSinceAndAnyChange(t *testing.T) {
	_, err := exec.LookPath("git")
	if err != nil {
		t.Skip("there is no git")
	}
	checkout := t.TempDir()
	script := deployWrite(t, filepath.Join(checkout, "deploy/version"), deployRead(t, "../../../deploy/version"))
	for _, step := range [][2]string{
		{"true", `v0\.0\.0\+unknown`},
		{"git init && git add . && git commit -m one", `v0\.0\.0\+1\.g[0-9a-f]+`},
		{"git tag v1.2.3", `v1\.2\.3`},
		{"touch new.go", `v1\.2\.3\+0\.g[0-9a-f]+\.dirty`},
		{"git add . && git commit -m two", `v1\.2\.3\+1\.g[0-9a-f]+`},
		{"echo more >new.go", `v1\.2\.3\+1\.g[0-9a-f]+\.dirty`},
	} {
		deployRun(t, "env", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com",
			"sh", "-c", `cd "$0" && `+step[0], checkout)
		if got := deployRun(t, "sh", script); !regexp.MustCompile("^" + step[1] + "\n$").MatchString(got) {
			t.Errorf("after %s the version is %q, want %s", step[0], got, step[1])
		}
	}
}
