package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
)

// acts reports whether the statement in a header does more than give a value a name.
// A call that can fail is taken to act.
func acts(statement ast.Stmt) bool {
	assignment, assigns := statement.(*ast.AssignStmt)
	if !assigns {
		return statement != nil
	}
	_, calls := assignment.Rhs[0].(*ast.CallExpr)
	isError := func(target ast.Expr) bool {
		name, isName := target.(*ast.Ident)
		return isName && strings.HasSuffix(strings.ToLower(name.Name), "err")
	}
	return assignment.Tok != token.DEFINE || calls && slices.ContainsFunc(assignment.Lhs, isError)
}

func linesThatAct(t *testing.T, name string, code []byte) (lines []int) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, code, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		var header ast.Stmt
		switch statement := node.(type) {
		case *ast.IfStmt:
			header = statement.Init
		case *ast.SwitchStmt:
			header = statement.Init
		}
		if acts(header) {
			lines = append(lines, files.Position(node.Pos()).Line)
		}
	}
	return lines
}

func TestNoHeaderHasASideEffect(t *testing.T) {
	const sample = "package p; func f() {\nif n++; n > 0 {}\nif x, ok := m[k]; ok {}\nif err := g(); err != nil {}\nswitch n = 1; {}\n}"
	found := linesThatAct(t, "sample.go", []byte(sample))
	if !slices.Equal(found, []int{2, 4, 5}) {
		t.Fatalf("the check finds lines %v of the sample", found)
	}

	checkout := os.DirFS(testenv.Checkout(t))
	err := fs.WalkDir(checkout, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") {
			return err
		}
		code, err := fs.ReadFile(checkout, name)
		if err != nil {
			return err
		}
		for _, line := range linesThatAct(t, name, code) {
			t.Errorf("%s:%d: put the statement on a line of its own, before the if or switch", name, line)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
