package engine

import (
	"cmp"
	"context"
	"database/sql"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

// table is a store in memory that keeps history, and can be made to misbehave.
type table struct {
	store.Dataset
	mutex         sync.Mutex
	live, history []int64
	retention     time.Duration
	lockedUntil   time.Time
	now           func() time.Time

	// fail is returned by Run. before is called at the start of each call, with its name.
	fail    error
	before  func(call string)
	commits int
	taint   []store.Taint // as PlanPurge last got it
}

func (d *table) find(call string, search store.Search) store.Findings {
	if d.before != nil {
		d.before(call)
	}
	findings := store.Findings{Rows: int64(len(d.live))}
	findings.Coverage.Check(format.KeyColumns)
	for i, id := range slices.Concat(d.live, d.history) {
		switch hit := search.Matcher.Probe("id").Test(match.Int(id)); {
		case hit == nil:
		case i >= len(d.live) && d.lockedUntil.After(d.now()):
			findings.Residuals = append(findings.Residuals, store.Residual{What: "a version", Why: "it is locked", Until: d.lockedUntil, Subjects: hit.Subjects})
		default:
			findings.Hits = append(findings.Hits, store.Hit{Path: "file", Live: i < len(d.live), Rows: 1, Subjects: store.Counts{hit.Subjects[0]: 1}})
		}
	}
	return findings
}

func theirs(search store.Search, ids []int64) []int64 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int64) bool { return search.Matcher.Probe("id").Test(match.Int(id)) == nil })
}

func (d *table) Find(_ context.Context, search store.Search) (*store.Findings, error) {
	return new(d.find("Find", search)), nil
}

func (d *table) Plan(_ context.Context, search store.Search) (plan *store.Plan, err error) {
	plan = &store.Plan{Findings: d.find("Plan", search), Retention: d.retention}
	if rows, _ := liveRows(&plan.Findings); len(rows) > 0 {
		plan.Tasks, plan.Loses, plan.Taint = []store.Task{{Rows: rows}}, []string{"a version"}, []store.Taint{{Ref: "old file", Subjects: store.SubjectsOf(plan.Hits)}}
	}
	plan.State, err = store.Pack(theirs(search, d.live))
	return plan, err
}

func (d *table) Run(context.Context, store.Task) (store.Result, error) {
	if d.before != nil {
		d.before("Run")
	}
	return store.Result{}, d.fail
}

func (d *table) Commit(_ context.Context, plan *store.Plan, results []store.Result) error {
	if results[0] == nil {
		return store.ErrAbandoned
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	ids, err := store.Unpack[[]int64](plan.State)
	d.live, d.history = slices.DeleteFunc(d.live, func(id int64) bool { return slices.Contains(ids, id) }), append(d.history, ids...)
	d.commits++
	return err
}

func (d *table) PlanPurge(_ context.Context, search store.Search, history store.History) (purge *store.Purge, err error) {
	purge, d.taint = &store.Purge{Findings: d.find("PlanPurge", search), Retention: d.retention}, history.Taint
	if ids := theirs(search, d.history); len(ids) > 0 && len(purge.Residuals) == 0 {
		purge.Loses = []string{"a version"}
		purge.State, err = store.Pack(ids)
	}
	return purge, err
}

func (d *table) Purge(_ context.Context, purge *store.Purge) error {
	ids, err := store.Unpack[[]int64](purge.State)
	d.history = slices.DeleteFunc(d.history, func(id int64) bool { return slices.Contains(ids, id) })
	return err
}

type unwatched struct{}

func (unwatched) Step(string, string) (func(int64, int64), func()) {
	return func(int64, int64) {}, func() {}
}
func (unwatched) Waiting() {}

const day = 24 * time.Hour

// world is an engine with one table, and a clock that tests move.
type world struct {
	*testing.T
	*Engine
	*table
	clock time.Time
	more  map[string]*table
}

func newWorld(t *testing.T, rows ...int64) *world {
	w := &world{T: t, more: map[string]*table{}, clock: time.Date(2026, time.January, 31, 9, 0, 0, 0, time.UTC)}
	w.table = &table{live: rows, now: func() time.Time { return w.clock }}
	dataset := datamap.Dataset{Name: "t", Approved: true, PurgeAfter: 7 * day}
	dataset.Keys = []format.Key{{Kind: "id"}}
	w.Engine = &Engine{
		Open: func(spec store.Spec) store.Dataset { return cmp.Or(w.more[spec.Table], w.table) }, Executor: Goroutines(2), Watcher: unwatched{}, Now: w.table.now,
		Map: &datamap.Map{
			State: t.TempDir(), Database: postgres.ForLedger(t), Secrets: t.TempDir(), BatchEvery: day, Guard: datamap.Guard{PersonRows: 5, ShareRows: 3, Percent: 50}, Datasets: []datamap.Dataset{dataset},
			Kinds: map[string]match.Kind{"id": {Name: "id", Type: match.Integer}, "email": {Name: "email", Type: match.Email}},
		},
	}
	t.Cleanup(func() { w.Close() })
	return w
}

// grow adds a table to the map, and returns it with its entry.
func (w *world) grow(name string, rows ...int64) (*table, *datamap.Dataset) {
	entry := datamap.Dataset{Name: name, Approved: true}
	entry.Table, entry.Keys = name, []format.Key{{Kind: "id"}}
	w.more[name], w.Map.Datasets = &table{live: rows, now: w.table.now}, append(w.Map.Datasets, entry)
	return w.more[name], &w.Map.Datasets[len(w.Map.Datasets)-1]
}

func (w *world) plan(options Options, ids ...string) *Plan {
	w.Helper()
	var intakes []Intake
	for _, id := range ids {
		intakes = append(intakes, Intake{Identifiers: []match.Identifier{{Kind: "id", Value: id}}})
	}
	plan, err := w.Engine.Plan(w.Context(), intakes, options)
	w.check(err)
	return plan
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) erase(options Options, ids ...string) {
	w.Helper()
	_, err := w.Erase(w.Context(), w.plan(options, ids...))
	w.check(err)
}

func (w *world) add(ids ...string) {
	w.Helper()
	_, err := w.Add(w.Context(), w.plan(Options{}, ids...))
	w.check(err)
}

func (w *world) runAfter(wait time.Duration) {
	w.Helper()
	w.clock = w.clock.Add(wait)
	_, err := w.Engine.Run(w.Context(), RunOptions{})
	w.check(err)
}

// want checks the table, the state of each request, and the ledger.
func (w *world) want(live, history []int64, states ...State) []Status {
	w.Helper()
	requests, err := w.Requests(w.Context())
	w.check(err)
	_, err = w.ledger.Check(w.Context())
	w.check(err)
	if !slices.Equal(w.live, live) || !slices.Equal(w.history, history) || !slices.EqualFunc(requests, states, func(r Status, s State) bool { return r.State == s }) {
		w.Fatalf("the table has %v and the history %v, with the requests %+v", w.live, w.history, requests)
	}
	return requests
}

// database connects to the ledger's, behind the engine's back.
func (w *world) database() *sql.DB {
	driver, source := "sqlite", filepath.Join(w.Map.State, "ledger.db")
	if w.Map.Database != "" {
		driver, source = "pgx", w.Map.Database+"&search_path="+store.LedgerSchema
	}
	db, err := sql.Open(driver, source)
	w.check(err)
	w.Cleanup(func() { db.Close() })
	return db
}
