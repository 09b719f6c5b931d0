package main

import (
	"bytes"
	"embed"
	"strings"
	"text/template"

	"railscope/fabric"
)

//go:embed *.tmpl
var templates embed.FS

// renderAlerts returns the alert rule of each kind of incident, and promtool's tests of them, by their paths under dashboards.
func renderAlerts() (map[string][]byte, error) {
	// Prometheus has templates of its own between double braces.
	parsed, err := template.New("").Delims("[[", "]]").Funcs(template.FuncMap{"lower": strings.ToLower}).ParseFS(templates, "*.tmpl")
	if err != nil {
		return nil, err
	}
	var kinds []fabric.Traits
	var planeKinds []string
	for _, kind := range fabric.IncidentKinds() {
		kinds = append(kinds, kind.Traits())
		if kind.Traits().LosesPlane() {
			planeKinds = append(planeKinds, string(kind))
		}
	}
	data := struct {
		Kinds      []fabric.Traits
		PlaneKinds string
	}{kinds, strings.Join(planeKinds, "|")}
	files := map[string][]byte{}
	for path, name := range map[string]string{"prometheus/incidents.rules.yml": "incidents.rules.tmpl", "prometheus/tests/kinds.yml": "kinds.test.tmpl"} {
		var text bytes.Buffer
		err = parsed.ExecuteTemplate(&text, name, data)
		if err != nil {
			return nil, err
		}
		files[path] = text.Bytes()
	}
	return files, nil
}
