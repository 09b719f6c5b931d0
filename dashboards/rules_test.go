package dashboards

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"railscope/fabric"
)

type rule struct {
	Alert, Expr         string
	Labels, Annotations map[string]string
}

func files(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return paths
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func decodeAll[T any](t *testing.T, pattern string) (documents []T) {
	t.Helper()
	for _, path := range files(t, pattern) {
		var document T
		err := yaml.Unmarshal([]byte(read(t, path)), &document)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		documents = append(documents, document)
	}
	return documents
}

func alerts(t *testing.T) (all []rule) {
	for _, file := range decodeAll[struct{ Groups []struct{ Rules []rule } }](t, "prometheus/*.rules.yml") {
		for _, group := range file.Groups {
			all = append(all, group.Rules...)
		}
	}
	return slices.DeleteFunc(all, func(r rule) bool { return r.Alert == "" })
}

func TestEveryAlertIsTestedFiringAndNot(t *testing.T) {
	type testFile struct {
		Tests []struct {
			Cases []struct {
				Alertname string
				Expected  []yaml.Node `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	firing, quiet := map[string]bool{}, map[string]bool{}
	for _, file := range decodeAll[testFile](t, "prometheus/tests/*.yml") {
		for _, test := range file.Tests {
			for _, c := range test.Cases {
				if len(c.Expected) > 0 {
					firing[c.Alertname] = true
				} else {
					quiet[c.Alertname] = true
				}
			}
		}
	}
	for _, r := range alerts(t) {
		if !firing[r.Alert] || !quiet[r.Alert] {
			t.Errorf("%s has a case that fires: %t; one that does not: %t", r.Alert, firing[r.Alert], quiet[r.Alert])
		}
	}
}

func TestEveryAlertHasARunbookAndEveryRunbookAnAlert(t *testing.T) {
	runbooks := map[string]bool{}
	for _, section := range regexp.MustCompile(`(?m)^### (\w+)\n\n[^#\n]`).FindAllStringSubmatch(read(t, "../docs/runbooks.md"), -1) {
		runbooks[section[1]] = true
	}
	for _, r := range alerts(t) {
		if !runbooks[r.Alert] || !strings.HasSuffix(r.Annotations["runbook_url"], "/runbooks.md#"+strings.ToLower(r.Alert)) {
			t.Errorf("%s needs a section in docs/runbooks.md, and a runbook_url that leads to it", r.Alert)
		}
		if r.Labels["severity"] == "" || r.Annotations["summary"] == "" || r.Annotations["description"] == "" {
			t.Errorf("%s needs a severity, a summary and a description", r.Alert)
		}
		delete(runbooks, r.Alert)
	}
	if len(runbooks) > 0 {
		t.Errorf("runbooks of no alert: %v", runbooks)
	}
}

func TestEveryKindOfIncidentHasAnAlert(t *testing.T) {
	all := alerts(t)
	for _, kind := range fabric.IncidentKinds() {
		if !slices.ContainsFunc(all, func(r rule) bool { return strings.Contains(r.Expr, `{kind="`+string(kind)+`"}`) }) {
			t.Errorf("no alert selects %s", kind)
		}
	}
}
