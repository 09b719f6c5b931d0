package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"railscope/fabric"
)

// Limits on a request.
const (
	maxPaths = 256
	maxDepth = 16
)

var errTooManyPaths = status.Errorf(codes.InvalidArgument, "more than %d paths in one request; ask for a subtree or use wildcards", maxPaths)

// covers reports whether path lies at or under pattern. In a pattern * is any name or
// key value, ... is any number of elements, and a key that is left out is any.
func covers(pattern, path fabric.Path) bool {
	for i, want := range pattern {
		if want.Name == "..." {
			for skip := i; skip <= len(path); skip++ {
				if covers(pattern[i+1:], path[skip:]) {
					return true
				}
			}
			return false
		}
		if i == len(path) || want.Name != "*" && want.Name != path[i].Name {
			return false
		}
		for _, key := range want.Keys {
			if key.Value != "*" && !slices.Contains(path[i].Keys, key) {
				return false
			}
		}
	}
	return true
}

// patternOf joins a request's prefix and one of its paths.
func patternOf(prefix, path *gnmi.Path) (fabric.Path, error) {
	elems := slices.Concat(prefix.GetElem(), path.GetElem())
	if len(elems) > maxDepth {
		return nil, status.Errorf(codes.InvalidArgument, "a path has more than %d elements; no leaf lies that deep", maxDepth)
	}
	switch origin := cmp.Or(path.GetOrigin(), prefix.GetOrigin()); origin {
	case "", "openconfig", ModelName:
	default:
		return nil, status.Errorf(codes.NotFound, "origin %q is not served; leave it out", origin)
	}
	var pattern fabric.Path
	for _, elem := range elems {
		e := fabric.Elem{Name: strings.TrimPrefix(elem.GetName(), ModelName+":")}
		for name, value := range elem.GetKey() {
			e.Keys = append(e.Keys, fabric.Key{Name: name, Value: value})
		}
		repeat := e.Name == "..." && len(pattern) > 0 && pattern[len(pattern)-1].Name == "..."
		if e.Name != "" && !repeat {
			pattern = append(pattern, e)
		}
	}
	return pattern, nil
}
