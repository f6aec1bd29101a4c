// Package queries tests deletion by query from end to end, on tables that other engines write and read.
package queries

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/estate"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/testenv"
	"github.com/expunge-dev/expunge/internal/testenv/mariadb"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

// python is tables.py, which takes seconds to start and so serves every test. It ends with its input.
var python struct {
	sync.Mutex
	requests *json.Encoder
	answers  *json.Decoder
}

func ask[T any](t testing.TB, request ...any) (answer T) {
	t.Helper()
	python.Lock()
	defer python.Unlock()
	if python.requests == nil {
		command := exec.Command(testenv.Python(t), "-B", "-W", "ignore", "tables.py")
		command.Stderr = os.Stderr
		in, _ := command.StdinPipe()
		out, _ := command.StdoutPipe()
		check(t, command.Start())
		python.requests, python.answers = json.NewEncoder(in), json.NewDecoder(out)
	}
	check(t, cmp.Or(python.requests.Encode(request), python.answers.Decode(&answer)))
	return answer
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is a map with one dataset, t, and the ids of the rows that it should have.
type world struct {
	t               testing.TB
	sort, dir, root string
	stores          estate.Estate
	db              *sql.DB
	ids             []int
	next            int
}

const flatColumns = "id bigint PRIMARY KEY, user_id bigint, token text, tenant int, big bigint, price decimal(24, 4), score %s, ratio %s, status text, active boolean, day date, seen %s"

func newWorld(t testing.TB, sort string) *world {
	w := &world{t: t, sort: sort, dir: t.TempDir(), stores: estate.New()}
	w.root = filepath.Join(w.dir, "t")
	connection, place := "", "store: s, table: t"
	switch sort {
	case "iceberg", "migrated":
		connection, place = "type: iceberg, catalog: sql, name: main, uri: 'sqlite:///"+w.root+".db'", "store: s, table: shop.t"
	case "postgres":
		db := postgres.New(t)
		w.db, connection = db.DB, "type: postgres, uri: '"+db.URI+"'"
		w.exec("CREATE TABLE t (" + fmt.Sprintf(flatColumns, "float8", "real", "timestamp") + ", payload jsonb, tags text[], attrs jsonb)")
	case "mysql":
		db := mariadb.New(t)
		w.db, connection = db.DB, "type: mysql, uri: '"+db.URI+"'"
		w.exec("CREATE TABLE t (" + fmt.Sprintf(flatColumns, "text", "float", "datetime(6)") + ", payload json, tags text, attrs json) CHARSET utf8mb4")
	case "sqlite":
		db, err := sql.Open("sqlite", w.root+".db?_pragma=busy_timeout(10000)")
		check(t, err)
		t.Cleanup(func() { _ = db.Close() })
		w.db, connection = db, "type: sqlite, uri: 'sqlite:///"+w.root+".db'"
		w.exec("CREATE TABLE t (" + fmt.Sprintf(flatColumns, "text", "real", "datetime") + ", payload json, tags text, attrs json)")
	default:
		place = "location: t"
	}
	text := "version: 1\nidentifiers: {user_id: {type: integer}}\n" + postgres.StateSetting(t)
	if connection != "" {
		text += "stores: {s: {" + connection + "}}\n"
	}
	w.write("expunge.yaml", text+"datasets: {t: {"+place+", keys: {user_id: user_id}}}\n")
	return w
}

func (w *world) write(name, content string) {
	path := filepath.Join(w.dir, name)
	check(w.t, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
}

func (w *world) exec(statement string) {
	w.t.Helper()
	_, err := w.db.Exec(statement)
	check(w.t, err)
}

// append adds rows in one commit.
func (w *world) append(rows int) {
	var ids []int
	for range rows {
		ids, w.next = append(ids, w.next), w.next+1
	}
	if w.ids = append(w.ids, ids...); w.db == nil {
		ask[any](w.t, "append", w.sort, w.root, ids)
		return
	}
	var tuples []string
	for _, row := range ask[[][]*string](w.t, "literals", ids) {
		values := slices.Repeat([]string{"NULL"}, len(row))
		for i, value := range row {
			if value != nil {
				values[i] = "'" + strings.ReplaceAll(*value, "'", "''") + "'"
			}
		}
		tuples = append(tuples, "("+strings.Join(values, ", ")+")")
	}
	w.exec("INSERT INTO t VALUES " + strings.Join(tuples, ", "))
}

// selected returns which of some rows DuckDB finds a condition true of.
func (w *world) selected(ids []int, condition string) []int {
	return ask[[][]int](w.t, "select", ids, []string{condition})[0]
}

func (w *world) expectGone(ids []int) {
	w.ids = slices.DeleteFunc(w.ids, func(id int) bool { return slices.Contains(ids, id) })
}

func (w *world) read() (ids []int) {
	if w.db == nil {
		return ask[[]int](w.t, "read", w.sort, w.root)
	}
	rows, err := w.db.Query("SELECT id FROM t ORDER BY id")
	check(w.t, err)
	defer rows.Close()
	for rows.Next() {
		ids = append(ids, 0)
		check(w.t, rows.Scan(&ids[len(ids)-1]))
	}
	check(w.t, rows.Err())
	return ids
}

func (w *world) wantRows() {
	w.t.Helper()
	got := w.read()
	if !slices.Equal(got, w.ids) {
		without := func(a, b []int) []int {
			return slices.DeleteFunc(slices.Clone(a), func(id int) bool { return slices.Contains(b, id) })
		}
		w.t.Fatalf("rows %v are lost, and %v should have gone (%d rows, want %d)", without(w.ids, got), without(got, w.ids), len(got), len(w.ids))
	}
}

type unwatched struct{}

func (unwatched) Step(string, string) (func(int64, int64), func()) {
	return func(int64, int64) {}, func() {}
}
func (unwatched) Waiting() {}

// engine is a command of its own, which shares only the ledger with others.
func (w *world) engine() *engine.Engine {
	m, err := datamap.Load(filepath.Join(w.dir, "expunge.yaml"))
	check(w.t, err)
	stores := w.stores
	e := &engine.Engine{Map: m, Open: stores.Open, Storage: stores.Storage, Executor: engine.Goroutines(2), Watcher: unwatched{}, Now: time.Now}
	w.t.Cleanup(func() { _ = e.Close() })
	return e
}

func (w *world) create(filters ...string) (ids []string) {
	w.t.Helper()
	e := w.engine()
	preview, err := e.PreviewQueries(w.t.Context(), engine.QueryDraft{Dataset: "t", Filters: filters}, 0)
	check(w.t, err)
	created, err := e.CreateQueries(w.t.Context(), preview, engine.QueryOptions{})
	check(w.t, err)
	for _, q := range created {
		ids = append(ids, q.ID)
	}
	return ids
}

// executor runs a plan's tasks by calling run, and does what it likes around that.
type executor func(tasks []store.Task, run func([]store.Task))

func (x executor) Execute(ctx context.Context, dataset store.Dataset, tasks []store.Task, done func(int, store.Result, error)) {
	first := 0
	x(tasks, func(some []store.Task) {
		engine.Goroutines(2).Execute(ctx, dataset, some, func(i int, result store.Result, err error) { done(first+i, result, err) })
		first += len(some)
	})
}

var atOnce = engine.RunOptions{Now: true, PurgeNow: true}

func (w *world) run(options engine.RunOptions, x executor) *engine.Outcome {
	w.t.Helper()
	e := w.engine()
	if x != nil {
		e.Executor = x
	}
	outcome, err := e.Run(w.t.Context(), options)
	check(w.t, err)
	return outcome
}

func (w *world) show(id string) engine.QueryReport {
	w.t.Helper()
	q, err := w.engine().Query(w.t.Context(), id)
	check(w.t, err)
	return q
}

func (w *world) wantVerified(id string, removed int) engine.QueryReport {
	w.t.Helper()
	q := w.show(id)
	if q.Open || q.Sealed || q.Purge == nil || q.Purge.State != engine.Verified || q.Removed != int64(removed) || q.Matched != q.Removed {
		shown, _ := json.Marshal(q)
		w.t.Fatalf("want it verified with %d rows removed: %s", removed, shown)
	}
	return q
}

func each(t *testing.T, sorts string, test func(*testing.T, *world)) {
	t.Parallel()
	for sort := range strings.FieldsSeq(sorts) {
		t.Run(sort, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, sort))
		})
	}
}
