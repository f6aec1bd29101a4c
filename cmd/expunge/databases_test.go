package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/expunge-dev/expunge/internal/evidence"
	"github.com/expunge-dev/expunge/internal/testenv/mariadb"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

// TestDatabases runs each script on each database, or only on the one in its name, as in a.postgres.txtar.
// They take turns, since a purge waits for the server's other transactions.
func TestDatabases(t *testing.T) {
	scripts, err := filepath.Glob("testdata/databases/*.txtar")
	check(t, err)
	for _, typ := range []string{"postgres", "mysql", "sqlite"} {
		for _, script := range scripts {
			if only := filepath.Ext(strings.TrimSuffix(script, ".txtar")); only == "" || only == "."+typ {
				t.Run(typ, func(t *testing.T) { runWithDatabases(t, typ, script) })
			}
		}
	}
}

// runWithDatabases gives a script the databases SHOP and DWH, whose URIs are in those variables.
func runWithDatabases(t *testing.T, typ, script string) {
	databases, variables := map[string]*sql.DB{}, []string{"TYPE=" + typ, "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	var dataDir string
	for _, name := range []string{"SHOP", "DWH"} {
		var uri string
		switch typ {
		case "postgres":
			d := postgres.New(t)
			databases[name], uri, dataDir = d.DB, d.URI, d.DataDir
		case "mysql":
			d := mariadb.New(t)
			databases[name], uri = d.DB, d.URI
			variables = append(variables, name+"_NAME="+d.Name)
		default:
			file := filepath.Join(t.TempDir(), strings.ToLower(name)+".db")
			db, err := sql.Open("sqlite", file+"?_pragma=synchronous(off)")
			check(t, err)
			t.Cleanup(func() { _ = db.Close() })
			databases[name], uri = db, "sqlite:///"+file
		}
		variables = append(variables, name+"="+uri)
	}
	testscript.Run(t, testscript.Params{
		Files: []string{script},
		Setup: func(env *testscript.Env) error { env.Vars = append(env.Vars, variables...); return placeLedger(t, env) },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "capture": capture, "absent": absent,
			// sql DATABASE STATEMENTS|FILE.sql
			"sql": func(ts *testscript.TestScript, _ bool, args []string) {
				if strings.HasSuffix(args[1], ".sql") {
					args[1] = os.Expand(ts.ReadFile(args[1]), ts.Getenv)
				}
				_, err := databases[args[0]].Exec(args[1])
				ts.Check(err)
			},
			// rows DATABASE QUERY ROW... requires exactly those rows, with commas between their values.
			"rows": func(ts *testscript.TestScript, _ bool, args []string) {
				got, err := rowsOf(databases[args[0]], args[1])
				if ts.Check(err); !slices.Equal(got, args[2:]) {
					ts.Fatalf("the rows are %q", got)
				}
			},
			// certified CERTIFICATE TEXT... requires that PostgreSQL's files have the texts only where it says.
			"certified": func(ts *testscript.TestScript, negated bool, args []string) {
				places, err := uncertified(ts.ReadFile(args[0]), dataDir, args[1:])
				if ts.Check(err); (len(places) > 0) != negated {
					ts.Fatalf("outside the certificate's residuals, they are in %v", places)
				}
			},
		},
	})
}

func rowsOf(db *sql.DB, query string) (lines []string, err error) {
	rows, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		cells, into := make([]any, len(columns)), make([]any, len(columns))
		for i := range cells {
			into[i] = &cells[i]
		}
		err = rows.Scan(into...)
		texts := make([]string, len(cells))
		for i, cell := range cells {
			if raw, ok := cell.([]byte); ok {
				texts[i] = string(raw)
			} else if cell != nil {
				texts[i] = fmt.Sprint(cell)
			}
		}
		lines = append(lines, strings.Join(texts, ","))
	}
	if slices.Sort(lines); err != nil {
		return nil, err
	}
	return lines, rows.Err()
}

// folderOfResidual finds where a residual is, as in "the write-ahead log (pg_wal)".
var folderOfResidual = regexp.MustCompile(`\((pg_\w+)\)$`)

func uncertified(verified, dataDir string, texts []string) (places []string, err error) {
	var result struct{ Certificate evidence.Certificate }
	if err := json.Unmarshal([]byte(verified), &result); err != nil {
		return nil, err
	}
	files, err := contents(dataDir)
	for name, content := range files {
		listed := func(r evidence.Residual) bool {
			folder := folderOfResidual.FindStringSubmatch(r.What)
			return folder != nil && strings.HasPrefix(name, folder[1]+"/")
		}
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(content, text) }) && !slices.ContainsFunc(result.Certificate.Residuals, listed) {
			places = append(places, name)
		}
	}
	return places, err
}
