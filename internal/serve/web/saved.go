package web

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"strings"

	"railscope/fabric"
	"railscope/internal/analysis/explain"
)

// relativeImport finds what a module of the page imports.
var relativeImport = regexp.MustCompile(`(?m) from "\./([\w.-]+\.js)";$`)

// WriteReport writes the job view as one HTML file that makes no request.
func WriteReport(w io.Writer, report explain.Report, now fabric.Time) error {
	page, err := template.ParseFS(files, "saved.html")
	if err != nil {
		return err
	}
	modules := map[string]string{}
	err = inline("saved.js", modules)
	if err != nil {
		return err
	}
	importMap, err := json.Marshal(map[string]map[string]string{"imports": modules})
	if err != nil {
		return err
	}
	var style, text strings.Builder
	for _, name := range []string{"uplot.css", "theme.css", "page.css"} {
		content, err := files.ReadFile("assets/" + name)
		if err != nil {
			return err
		}
		style.Write(content)
	}
	licence, err := files.ReadFile("assets/uplot-license.txt")
	if err != nil {
		return err
	}
	err = report.WriteText(&text)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		Policy, Text, Licence string
		ImportMap             template.HTML
		Style, Entry          template.URL
		Saved                 fabric.Time
		Report                explain.Report
	}{
		Policy: fmt.Sprintf("default-src 'none'; script-src data: %s; style-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", hashSource(importMap)),
		Text:   text.String(), Licence: string(licence),
		// These three hold only the program's own files, in base64.
		Style:     template.URL(dataURL("text/css", []byte(style.String()))),
		ImportMap: template.HTML(`<script type="importmap">` + string(importMap) + `</script>`),
		Entry:     template.URL(modules["saved.js"]),
		Saved:     now - now%fabric.Second, Report: trimmedReport(report),
	})
}

// inline adds a module and all that it imports as data URLs, which can import only by the bare names of an import map.
func inline(name string, modules map[string]string) error {
	if modules[name] != "" {
		return nil
	}
	source, err := files.ReadFile("assets/" + name)
	if err != nil {
		return err
	}
	modules[name] = dataURL("text/javascript", relativeImport.ReplaceAll(source, []byte(` from "$1";`)))
	for _, match := range relativeImport.FindAllSubmatch(source, -1) {
		err := inline(string(match[1]), modules)
		if err != nil {
			return err
		}
	}
	return nil
}

func dataURL(kind string, content []byte) string {
	return "data:" + kind + ";charset=utf-8;base64," + base64.StdEncoding.EncodeToString(content)
}

func hashSource(content []byte) string {
	sum := sha256.Sum256(content)
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
