package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

const folder = "../grafana/dashboards"

func rendered(t *testing.T) map[string][]byte {
	files, err := render()
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestCommittedJSONIsInStep(t *testing.T) {
	files := rendered(t)
	if entries, err := os.ReadDir(folder); err != nil || len(entries) != len(files) {
		t.Errorf("%s should hold %d files, and has %v: %v", folder, len(files), entries, err)
	}
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join(folder, name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date; run go generate ./dashboards/generate", name)
		}
	}
}

func TestLinksLeadToDashboardsThatHaveTheirVariables(t *testing.T) {
	files, links := rendered(t), 0
	for name, text := range files {
		for _, link := range regexp.MustCompile(`"/d/railscope-(\w+)\?([^"]*)"`).FindAllSubmatch(text, -1) {
			for _, variable := range regexp.MustCompile(`var-(\w+)=`).FindAllSubmatch(link[2], -1) {
				if links++; !bytes.Contains(files[string(link[1])+".json"], []byte(`"name": "`+string(variable[1])+`"`)) {
					t.Errorf("%s links to %s, which has no variable %s", name, link[1], variable[1])
				}
			}
		}
	}
	if links == 0 {
		t.Error("no link was found")
	}
}
