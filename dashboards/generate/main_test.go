package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func rendered(t *testing.T) map[string][]byte {
	files, err := render()
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestCommittedFilesAreInStep(t *testing.T) {
	files := rendered(t)
	boards, err := os.ReadDir(filepath.Join("..", boardFolder))
	if err != nil {
		t.Fatal(err)
	}
	for _, board := range boards {
		if files[boardFolder+board.Name()] == nil {
			t.Errorf("%s is not generated; remove it", board.Name())
		}
	}
	for name, want := range files {
		got, err := os.ReadFile(filepath.Join("..", name))
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date; run go generate ./dashboards/generate", name)
		}
	}
}

func TestLinksLeadToDashboardsThatHaveTheirVariables(t *testing.T) {
	files, links := rendered(t), 0
	for name, text := range files {
		for _, link := range regexp.MustCompile(`"/d/railscope-(\w+)\?([^"]*)"`).FindAllSubmatch(text, -1) {
			for _, variable := range regexp.MustCompile(`var-(\w+)=`).FindAllSubmatch(link[2], -1) {
				links++
				if !bytes.Contains(files[boardFolder+string(link[1])+".json"], []byte(`"name": "`+string(variable[1])+`"`)) {
					t.Errorf("%s links to %s, which has no variable %s", name, link[1], variable[1])
				}
			}
		}
	}
	if links == 0 {
		t.Error("no link was found")
	}
}
