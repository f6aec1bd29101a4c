package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// queryProgress keeps the ledger's counts up with one plan, for other commands to see.
type queryProgress struct {
	pass *pass
	look *look

	mutex sync.Mutex
	// batches go by the numbers that the look knew, so a new one is at 0.
	batches map[int64]*ledger.QueryBatch
	saved   time.Time
	// pending is set from when a plan with work in it is scheduled, until that work begins.
	pending atomic.Bool
	// gone has, for each query, the files that have lost its rows since the last save.
	gone map[match.Subject]map[ledger.Digest]bool
	// doubtful tasks failed, and may have replaced their file all the same.
	doubtful []store.Task
}

// work is the rows that a task goes through, and how many of them it removes for each batch.
type work struct {
	records  int64
	distinct map[int64]int64
}

// workOf takes a task that names no file for the whole of a database table.
func (l *look) workOf(task store.Task) work {
	if source := task.Succession.Source; source.Location != "" {
		if s := l.sights[version{source.Location, source.Version}]; s != nil {
			return work{s.Rows, s.distinct}
		}
		return work{}
	}
	all := work{distinct: map[int64]int64{}}
	for _, s := range l.sights {
		for batch, rows := range s.distinct {
			all.records, all.distinct[batch] = all.records+rows, all.distinct[batch]+rows
		}
	}
	return all
}

var errCanceled = errors.New("a query has been canceled")

func (qp *queryProgress) ledgerQueries() (queries []*ledger.Query) {
	for _, q := range qp.look.each {
		queries = append(queries, q.Query)
	}
	return queries
}

// schedule fixes what the new queries cover, and records what the plan sets out to do for all.
func (qp *queryProgress) schedule(tx *ledger.Tx, r *review, plan *store.Plan) (err error) {
	queries := qp.ledgerQueries()
	if canceled, err := canceledAmong(tx, queries); err != nil {
		return err
	} else if len(canceled) > 0 {
		return errCanceled
	}
	if qp.batches, err = tx.QueryBatches(queries); err != nil {
		return err
	}
	if fresh := slices.DeleteFunc(queries, func(q *ledger.Query) bool { return q.Batch != 0 }); len(fresh) > 0 {
		batch := &ledger.QueryBatch{Queries: len(fresh), FilesRead: plan.Coverage.Files, RecordsRead: plan.Coverage.Rows}
		inventory := r.coverage.inventory(r.look)
		if err := tx.AddQueryBatch(qp.pass.entry.Name, batch, inventory); err != nil {
			return err
		}
		r.coverage.inventories[batch.Number] = inventory // a database tests its rows again as it commits
		for _, q := range fresh {
			if q.Batch, q.Scheduled = batch.Number, qp.pass.now(); q.Status == ledger.QueryQueued {
				q.Status = ledger.QueryScheduled
			}
		}
		qp.batches[0] = batch
	}
	r.remark()
	qp.plan(plan)
	qp.pending.Store(len(plan.Tasks) > 0)
	return qp.save(tx)
}

func (qp *queryProgress) plan(plan *store.Plan) {
	rows, distinct := store.Counts{}, map[int64]int64{}
	files, records := map[int64]int64{}, map[int64]int64{}
	for _, task := range plan.Tasks {
		for subject, n := range task.Rows {
			rows[subject] += n
		}
		w := qp.look.workOf(task)
		for number, n := range w.distinct {
			distinct[number] += n
			files[number]++
			records[number] += w.records
		}
	}
	for number, batch := range qp.batches {
		if batch.Underway > 0 { // it was killed, perhaps after more than it had saved
			batch.FilesDone, batch.RecordsDone = max(0, batch.Files-files[number]), max(0, batch.Records-records[number])
		}
		batch.Files, batch.Records = batch.FilesDone+files[number], batch.RecordsDone+records[number]
		setOut(&batch.Tally, distinct[number])
	}
	for subject, q := range qp.look.each {
		if setOut(&q.Tally, rows[subject]); rows[subject] > 0 {
			q.Notices = plan.Notices
		}
	}
	qp.gone = map[match.Subject]map[ledger.Digest]bool{}
}

// setOut takes the rows whose removal began, and that are no longer there, for removed.
func setOut(t *ledger.Tally, rows int64) {
	t.Removed += max(0, t.Underway-rows)
	t.Matched, t.Underway = max(t.Matched, t.Removed+rows), rows
}

func remove(t *ledger.Tally, rows int64) { t.Removed, t.Underway = t.Removed+rows, t.Underway-rows }

// stopIfAsked returns store.ErrStale if a query is to be canceled, so that the pass plans without it.
func (qp *queryProgress) stopIfAsked(ctx context.Context) error {
	qp.pending.Store(false)
	return qp.pass.ledger.View(ctx, func(tx *ledger.Tx) error {
		asked, err := tx.AskedToCancel()
		for _, q := range qp.look.each {
			if slices.Contains(asked, q.ID) {
				return store.ErrStale
			}
		}
		return err
	})
}

// saveEvery bounds the writes to the ledger for a plan of many small files.
const saveEvery = 500 * time.Millisecond

// ran counts a task, and its rows if they have gone with it.
func (qp *queryProgress) ran(ctx context.Context, task store.Task) {
	qp.mutex.Lock()
	defer qp.mutex.Unlock()
	qp.process(task)
	if inPlace(task) {
		qp.removed(task)
	}
	if time.Since(qp.saved) >= saveEvery {
		_ = qp.pass.update(ctx, qp.save) // the pass saves again, and reports a ledger that fails
	}
}

// failed keeps a task's rows under way, for the next plan to count, unless it is known to have changed nothing.
func (qp *queryProgress) failed(task store.Task, err error) {
	qp.mutex.Lock()
	defer qp.mutex.Unlock()
	if inPlace(task) && (errors.Is(err, ErrStaleOnRetry) || !errors.Is(err, store.ErrStale) && store.ObstacleFrom("", err).Failed) {
		qp.doubtful = append(qp.doubtful, task)
	}
}

func (qp *queryProgress) process(task store.Task) {
	w := qp.look.workOf(task)
	for number := range w.distinct {
		qp.batches[number].FilesDone++
		qp.batches[number].RecordsDone += w.records
	}
}

func (qp *queryProgress) removed(task store.Task) {
	for number, rows := range qp.look.workOf(task).distinct {
		remove(&qp.batches[number].Tally, rows)
	}
	source := qp.look.coverage.digest(task.Succession.Source)
	for subject, rows := range task.Rows {
		q := qp.look.queries[subject]
		if q == nil {
			continue
		}
		if remove(&q.Tally, rows); task.Succession.Source.Location == "" {
			q.Marks = nil
		}
		if qp.gone[subject] == nil {
			qp.gone[subject] = map[ledger.Digest]bool{}
		}
		qp.gone[subject][source] = inPlace(task)
	}
}

// committed counts the rows of a commit, or takes back the work of one that is known not to have been made.
func (qp *queryProgress) committed(ctx context.Context, plan *store.Plan, err error) {
	for _, task := range plan.Tasks {
		if err == nil && !inPlace(task) {
			qp.removed(task)
		}
	}
	if discarded := errors.Is(err, store.ErrStale) || errors.Is(err, store.ErrAbandoned); err == nil || discarded {
		qp.settle(discarded)
	}
	_ = qp.pass.update(ctx, qp.save) // as in ran
}

// forgoIfNotBegun takes back a plan that was stopped before any task, as by a hold.
func (qp *queryProgress) forgoIfNotBegun(ctx context.Context) {
	if qp.pending.Swap(false) {
		qp.settle(false)
		_ = qp.pass.update(ctx, qp.save) // as in ran
	}
}

// settle records that the outcome of every task is known, except the doubtful ones.
func (qp *queryProgress) settle(discarded bool) {
	for _, q := range qp.look.each {
		q.Underway = 0
	}
	for _, batch := range qp.batches {
		if batch.Underway = 0; discarded && batch.Removed == 0 {
			batch.FilesDone, batch.RecordsDone = 0, 0
		}
	}
	for _, task := range qp.doubtful {
		for number, rows := range qp.look.workOf(task).distinct {
			qp.batches[number].Underway += rows
		}
		for subject, q := range qp.look.each {
			q.Underway += task.Rows[subject]
		}
	}
}

func (qp *queryProgress) save(tx *ledger.Tx) error {
	for subject, q := range qp.look.each {
		q.Updated, q.Marks = qp.pass.now(), afterRemoval(q.Marks, qp.gone[subject])
		if err := tx.SaveQuery(q.Query); err != nil {
			return err
		}
	}
	for _, batch := range qp.batches {
		batch.Updated = qp.pass.now()
		if err := tx.SaveQueryBatch(batch); err != nil {
			return err
		}
	}
	clear(qp.gone)
	qp.saved = time.Now()
	return nil
}

// afterRemoval drops the marks of files that have gone, and keeps with no rows those of files that were replaced in place.
func afterRemoval(marks []ledger.Mark, gone map[ledger.Digest]bool) (kept []ledger.Mark) {
	for _, m := range marks {
		replaced, cleaned := gone[m.Unit]
		if replaced {
			m.Rows = 0
		}
		if replaced || !cleaned {
			kept = append(kept, m)
		}
	}
	return kept
}
