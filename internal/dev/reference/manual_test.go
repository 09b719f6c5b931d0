package reference

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"railscope/collector"
	"railscope/internal/dev/testenv"
)

func TestConfigurationsInTheManualLoad(t *testing.T) {
	loaded := 0
	for _, block := range testenv.ManualBlocks(t, "yaml") {
		if !strings.HasPrefix(block.Text, "# railscope.yaml") {
			continue
		}
		file := filepath.Join(t.TempDir(), "railscope.yaml")
		err := os.WriteFile(file, []byte(block.Text), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		_, err = collector.LoadConfig(file)
		if err != nil {
			t.Errorf("%s: %v", block.Page, err)
		}
		loaded++
	}
	if loaded == 0 {
		t.Error("the manual shows no configuration")
	}
}

var (
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	for page, text := range testenv.Manual(t) {
		for _, parts := range link.FindAllStringSubmatch(text, -1) {
			target := page
			if parts[1] != "" {
				target = filepath.Join(filepath.Dir(page), parts[1])
			}
			target = filepath.Join(testenv.Checkout(t), target)
			_, err := os.Stat(target)
			if err != nil {
				t.Errorf("%s: %v", page, err)
			} else if parts[2] != "" && !hasAnchor(target, parts[2]) {
				t.Errorf("%s: %s has no heading for #%s", page, target, parts[2])
			}
		}
	}
}

func hasAnchor(page, anchor string) bool {
	text, _ := os.ReadFile(page) // what cannot be read has no headings
	for _, parts := range heading.FindAllStringSubmatch(string(text), -1) {
		if strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(parts[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}
