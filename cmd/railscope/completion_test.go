package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestBashCompletesCommandsFlagsAndChoices(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("there is no bash")
	}
	var script, stderr strings.Builder
	if code := run(t.Context(), []string{"completion", "bash"}, &script, &stderr); code != 0 {
		t.Fatalf("exit %d: %s", code, &stderr)
	}
	for line, want := range map[string]string{
		"ex":                           "explain",
		"--config site.yaml ex":        "explain",
		"incidents --for":              "--format",
		"incidents --conf":             "--config",
		"incidents --format ":          "table csv json",
		"incidents --format = j":       "json",
		"incidents --format json --op": "--open",
		"completion ":                  "bash zsh fish",
		"--config ":                    "",
		"run --for":                    "",
	} {
		ask := exec.Command(bash, append([]string{"-s", "--", "railscope"}, strings.Split(line, " ")...)...)
		ask.Stdin = strings.NewReader(script.String() + `COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _railscope railscope "${!#}"; echo "${COMPREPLY[*]}"`)
		got, err := ask.CombinedOutput()
		if err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("after %q it offers %q (%v), want %q", line, got, err, want)
		}
	}
}
