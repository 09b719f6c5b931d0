package recording

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"railscope/fabric"
)

// knownPath is a parsed path. The same text gives the same pointer, which serves as a cache key.
type knownPath struct{ fabric.Path }

func join(prefix, path *knownPath) fabric.Path { return slices.Concat(prefix.Path, path.Path) }

// pathTable parses each path once.
type pathTable struct {
	// A Recorder's paths have lost their module prefixes already, so any colon left in them stays.
	gnmic, recorded map[string]*knownPath
}

func (t *pathTable) parse(text []byte, recorded bool) (*knownPath, error) {
	table := &t.gnmic
	if recorded {
		table = &t.recorded
	}
	if known, ok := (*table)[string(text)]; ok {
		return known, nil
	}
	if len(text) > maxPathBytes {
		return nil, fmt.Errorf("a path is longer than the limit of %d bytes", maxPathBytes)
	}
	key := string(text)
	path, err := fabric.ParsePath(key)
	if err != nil {
		return nil, err
	}
	if !recorded {
		path = withoutModules(path)
	}
	if *table == nil || len(*table) >= maxPaths {
		*table = map[string]*knownPath{}
	}
	known := &knownPath{path}
	(*table)[key] = known
	return known, nil
}

// withoutModules drops module prefixes, and the origin that gnmic writes as "origin:" or "origin:/".
func withoutModules(path fabric.Path) fabric.Path {
	if len(path) > 0 && strings.HasSuffix(path[0].Name, ":") {
		path = path[1:]
	}
	for i, elem := range path {
		path[i].Name = localName(elem.Name)
		for k, key := range elem.Keys {
			elem.Keys[k].Name = localName(key.Name)
		}
	}
	return path
}

// modulePrefix needs a YANG identifier on both sides, since SONiC names a queue Ethernet0:3.
var modulePrefix = regexp.MustCompile(`^([A-Za-z_][\w.-]*:)+[A-Za-z_]`)

func localName(name string) string {
	if !strings.Contains(name, ":") {
		return name
	}
	if prefix := modulePrefix.FindString(name); prefix != "" {
		return name[len(prefix)-1:]
	}
	return name
}
