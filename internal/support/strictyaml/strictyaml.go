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

	"railscope/internal/support/usertext"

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

// pastedMark is what text that was copied from a page brings with it: a code fence, or a no-break space outside quotes and comments.
var pastedMark = regexp.MustCompile("(?m)^(?:```|[^#\"'\n]*\u00a0)")

func checkText(data []byte) error {
	at := pastedMark.FindIndex(data)
	if at != nil {
		return fmt.Errorf("line %d: it holds a no-break space or a ``` line, as text copied from a page does; use plain spaces, and remove the fence",
			1+bytes.Count(data[:at[0]], []byte("\n")))
	}
	return usertext.Check(data)
}

// Unmarshal decodes one document into the struct that out points to. An empty one changes nothing.
func Unmarshal[T any](data []byte, out *T) error {
	data = usertext.Decode(data)
	err := checkText(data)
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for decoded := false; ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s; check the indentation (spaces, not tabs), and quote text that holds a colon, bracket or brace",
				strings.TrimPrefix(err.Error(), "yaml: "))
		case document.Content[0].Tag == "!!null":
		case decoded:
			return fmt.Errorf("line %d: a second document starts here; remove the --- and merge the two", document.Line)
		default:
			err := Decode(document.Content[0], out)
			if err != nil {
				return err
			}
			decoded = true
		}
	}
}

// Decode is Unmarshal for a part of a document.
func Decode[T any](node *yaml.Node, out *T) error {
	err := (checker{}).check(node, reflect.TypeFor[T](), "the file")
	if err != nil {
		return err
	}
	err = node.Decode(out)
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

// Scalars reads one value or a list of them, as written.
func Scalars(node *yaml.Node) ([]string, error) {
	nodes := []*yaml.Node{Follow(node)}
	if nodes[0].Kind == yaml.SequenceNode {
		nodes = nodes[0].Content
	}
	var texts []string
	for _, n := range nodes {
		n = Follow(n)
		if n.Kind == yaml.ScalarNode && n.Tag != "!!null" && strings.TrimSpace(n.Value) != "" {
			texts = append(texts, strings.TrimSpace(n.Value))
		}
	}
	if len(texts) == 0 || len(texts) < len(nodes) {
		return nil, errors.New("write a value, or a list of values")
	}
	return texts, nil
}
