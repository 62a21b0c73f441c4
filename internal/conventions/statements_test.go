package conventions

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"strings"
	"testing"
)

// eachFile parses every Go file of the project. name is the file's path from the project's root.
func eachFile(t *testing.T, visit func(name string, positions *token.FileSet, file *ast.File)) {
	project := os.DirFS("../..")
	positions := token.NewFileSet()
	parsed := 0
	err := fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go"):
			return nil
		}
		source, err := fs.ReadFile(project, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(positions, name, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		parsed++
		visit(name, positions, file)
		return nil
	})
	if err != nil || parsed == 0 {
		t.Fatalf("%d files were read; error: %v", parsed, err)
	}
}

// The header of an if or a switch may declare the variables that it tests. It must not change anything, because
// a reader who is looking for the condition will miss that.
func TestNoHeaderChangesAVariable(t *testing.T) {
	eachFile(t, func(_ string, positions *token.FileSet, file *ast.File) {
		for node := range ast.Preorder(file) {
			var first ast.Stmt
			switch node := node.(type) {
			case *ast.IfStmt:
				first = node.Init
			case *ast.SwitchStmt:
				first = node.Init
			}
			assignment, isAssignment := first.(*ast.AssignStmt)
			declares := isAssignment && assignment.Tok == token.DEFINE
			if first != nil && !declares {
				t.Errorf("%s: move the statement in this header to a line of its own", positions.Position(first.Pos()))
			}
		}
	})
}

func TestNoLineHasTwoStatements(t *testing.T) {
	eachFile(t, func(_ string, positions *token.FileSet, file *ast.File) {
		for node := range ast.Preorder(file) {
			block, isBlock := node.(*ast.BlockStmt)
			if !isBlock {
				continue
			}
			for i := 1; i < len(block.List); i++ {
				at := positions.Position(block.List[i].Pos())
				if at.Line == positions.Position(block.List[i-1].End()).Line {
					t.Errorf("%s: give this statement a line of its own", at)
				}
			}
		}
	})
}
