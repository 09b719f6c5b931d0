// Package strictyaml decodes the YAML that users write. An unknown key is an error
// that names its line and the nearest known key.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxBytes limits a file.
const MaxBytes = 8 << 20

// ReadFile reads a file, unless it is larger than MaxBytes.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB; check that it is the right file", MaxBytes>>20)
	}
	return data, err
}

var codeFence = regexp.MustCompile("(?m)^```\\w*")

// Unmarshal decodes one document into the struct that out points to. An empty one changes nothing.
func Unmarshal[T any](data []byte, out *T) error {
	// Text that is copied from a page brings its no-break spaces, and sometimes its code fence.
	data = codeFence.ReplaceAll(bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" ")), nil)
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for decoded := false; ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s; check the indentation (spaces, not tabs), and quote text that holds a colon, bracket or brace",
				strings.TrimPrefix(err.Error(), "yaml: "))
		case document.Content[0].Tag == "!!null":
		case decoded:
			return fmt.Errorf("line %d: a second document starts here; remove the --- and merge the two", document.Line)
		default:
			if err := Decode(document.Content[0], out); err != nil {
				return err
			}
			decoded = true
		}
	}
}

// Decode is Unmarshal for a part of a document.
func Decode[T any](node *yaml.Node, out *T) error {
	if err := (checker{}).check(node, reflect.TypeFor[T](), "the file"); err != nil {
		return err
	}
	err := node.Decode(out)
	if mismatch := new(yaml.TypeError); errors.As(err, &mismatch) {
		return errors.New(strings.Join(mismatch.Errors, "; "))
	}
	return err
}

// Follow resolves an alias.
func Follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
