package ledger

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

var wholeStatement = regexp.MustCompile(`^(SELECT|INSERT|UPDATE|DELETE|WITH)\s`)

// statementsIn returns the SQL that a node has in one piece: a call's argument, or a selection's condition.
func statementsIn(node ast.Node) (found []string) {
	text := func(expr ast.Expr) string {
		if pair, ok := expr.(*ast.KeyValueExpr); ok {
			expr = pair.Value
		}
		if literal, ok := expr.(*ast.BasicLit); ok {
			unquoted, _ := strconv.Unquote(literal.Value)
			return unquoted
		}
		return ""
	}
	switch node := node.(type) {
	case *ast.CallExpr:
		args := node.Args
		if method, ok := node.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "either" {
			args = args[1:]
		}
		for _, arg := range args {
			if query := text(arg); wholeStatement.MatchString(query) && !strings.Contains(query, "sqlite_schema") {
				found = append(found, query)
			}
		}
	case *ast.CompositeLit:
		if name, ok := node.Type.(*ast.Ident); ok && len(node.Elts) > 0 && text(node.Elts[0]) != "" {
			if table := map[string]string{"Selection": "requests", "QuerySelection": "queries"}[name.Name]; table != "" {
				found = append(found, "SELECT 1 FROM "+table+" WHERE "+text(node.Elts[0]))
			}
		}
	}
	return found
}

// Most suites run on SQLite alone, and would not notice a statement that only it understands.
func TestPostgresUnderstandsEveryStatement(t *testing.T) {
	conn, err := pgx.ConnectConfig(t.Context(), connect(t, inPostgres(t)).dialect.(*server).config)
	must(t, err)
	defer conn.Close(t.Context())
	names, err := filepath.Glob("*.go")
	must(t, err)
	files, checked := token.NewFileSet(), 0
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "postgres") {
			continue
		}
		file, err := parser.ParseFile(files, name, nil, 0)
		must(t, err)
		for node := range ast.Preorder(file) {
			for _, query := range statementsIn(node) {
				checked++
				if _, err := conn.Prepare(t.Context(), "", translate(query).text); err != nil {
					t.Errorf("%s: %v", files.Position(node.Pos()), err)
				}
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d statements were found", checked)
	}
}
