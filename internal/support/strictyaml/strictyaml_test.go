package strictyaml

import (
	"strings"
	"testing"
	"time"
)

type inner struct {
	PasswordFile string `yaml:"password_file"`
}

type document struct {
	Interval time.Duration `yaml:"interval"`
	Targets  []struct {
		Name  string `yaml:"name"`
		Inner inner  `yaml:",inline"`
	} `yaml:"targets"`
}

func TestErrorsNameTheLineAndTheRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"intervall: 1s":                      `line 1: unknown key "intervall"; the nearest known key is "interval"`,
		"targets:\n- name: a\n  password: x": `line 3: unknown key "password"; the nearest known key is "password_file"`,
		"interval: soon":                     "line 1: interval must be a duration with its unit",
		"targets: a":                         "line 1: targets must be a list",
		"targets:\n- name: {name}.x":         "quote text that holds",
		"interval: 1s\ninterval: 2s":         `line 2: mapping key "interval" already defined`,
		"interval: 1s\n---\ninterval: 2s":    "line 2: a second document",
	} {
		err := Unmarshal([]byte(text), new(document))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	var got document
	err := Unmarshal([]byte("---\ntargets:\n- &a {name: a, password_file: p}\n- {<<: *a, name: b}\n---\n"), &got)
	if err != nil || len(got.Targets) != 2 || got.Targets[1].Name != "b" || got.Targets[1].Inner.PasswordFile != "p" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add("interval: 1s\ntargets:\n- &a {name: a}\n- {<<: [*a], password_file: b}\n")
	f.Fuzz(func(t *testing.T, text string) {
		err := Unmarshal([]byte(text), new(document))
		if err != nil && err.Error() == "" {
			t.Errorf("%q fails without a reason", text)
		}
	})
}
