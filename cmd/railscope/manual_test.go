package main

import (
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
)

// Commands that only read are also run, against the demo, by the tests in internal/dev/e2e.
func TestCommandsInTheManualParse(t *testing.T) {
	examples := testenv.ManualCommands(t)
	for _, command := range examples {
		var stdout, stderr strings.Builder
		_, err := newParser(t.Context(), &commands{environment: environment{stdout: &stdout, stderr: &stderr}}, func(int) {}).Parse(command.Args)
		if err != nil && stdout.Len() == 0 {
			t.Errorf("%s: railscope %s: %v", command.Page, strings.Join(command.Args, " "), err)
		}
	}
	if len(examples) == 0 {
		t.Error("the manual shows no command")
	}
}
