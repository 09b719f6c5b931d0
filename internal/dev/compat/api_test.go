package compat

import (
	"archive/zip"
	"bytes"
	"go/token"
	"go/types"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

// An api is the packages that other modules can import.
type api []*types.Package

func isInternal(p *types.Package) bool { return strings.Contains(p.Path(), "/internal/") }

func loadAPI(t testing.TB, root string) (public api) {
	config := &packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: root, Env: append(os.Environ(), "CGO_ENABLED=0")}
	loaded, err := packages.Load(config, "./...")
	must(t, err)
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		if p.Name != "main" && !isInternal(p.Types) {
			public = append(public, p.Types)
		}
	}
	return public
}

// writeAPI keeps each package's export data under its path.
func writeAPI(t testing.TB, public api) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, p := range public {
		entry, err := archive.Create(p.Path())
		must(t, err)
		must(t, gcexportdata.Write(entry, token.NewFileSet(), p))
	}
	must(t, archive.Close())
	must(t, os.WriteFile(apiFile, file.Bytes(), 0o644))
}

func readAPI(t testing.TB) (public api) {
	archive, err := zip.OpenReader(apiFile)
	must(t, err)
	defer archive.Close()
	for _, entry := range archive.File {
		data, err := entry.Open()
		must(t, err)
		p, err := gcexportdata.Read(data, token.NewFileSet(), map[string]*types.Package{}, entry.Name)
		must(t, err)
		public = append(public, p)
	}
	return public
}

func (a api) find(path string) *types.Package {
	at := slices.IndexFunc(a, func(p *types.Package) bool { return p.Path() == path })
	if at < 0 {
		return nil
	}
	return a[at]
}

var (
	typeChange      = regexp.MustCompile(`changed from (.*) to (.*)$`)
	internalPackage = regexp.MustCompile(`railscope/internal/[\w/]+\.`)
)

// onlyMoved is true of an internal type that is in another package now. No other module can name it.
func onlyMoved(change apidiff.Change) bool {
	parts := typeChange.FindStringSubmatch(internalPackage.ReplaceAllString(change.Message, ""))
	return parts != nil && parts[1] == parts[2]
}

func breakingChanges(released, today api) (broken []string) {
	for _, old := range released {
		current := today.find(old.Path())
		if current == nil {
			broken = append(broken, old.Path()+": removed")
			continue
		}
		for _, change := range apidiff.Changes(old, current).Changes {
			if !change.Compatible && !onlyMoved(change) {
				broken = append(broken, old.Path()+": "+change.Message)
			}
		}
	}
	return broken
}

// fields lists every field that can be reached from a type, by the path that name gives its parts.
// name returns false to leave a field out, and an empty name for one whose fields count as its parent's.
func fields(prefix string, of types.Type, name func(*types.Var, string) (string, bool)) (paths []string) {
	switch shape := of.Underlying().(type) {
	case interface{ Elem() types.Type }:
		return fields(prefix, shape.Elem(), name)
	case *types.Struct:
		for i := range shape.NumFields() {
			field := shape.Field(i)
			part, counts := name(field, shape.Tag(i))
			if !counts || !strings.HasPrefix(field.Pkg().Path(), "railscope/") {
				continue
			}
			place := path.Join(prefix, part)
			paths = append(append(paths, place), fields(place, field.Type(), name)...)
		}
	}
	return paths
}

func TestABreakIsFound(t *testing.T) {
	released, today := readAPI(t), readAPI(t)
	gone := types.NewConst(token.NoPos, released[0], "Gone", types.Typ[types.Int], nil)
	released[0].Scope().Insert(gone)
	want := []string{released[0].Path() + ": Gone: removed", released[len(released)-1].Path() + ": removed"}
	got := breakingChanges(released, today[:len(today)-1])
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
