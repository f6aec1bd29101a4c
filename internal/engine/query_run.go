package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

// queryRun is the queries of one batch.
type queryRun struct {
	*Engine
	// passes has one for each dataset with queries that are due, in the map's order.
	passes []*pass
	// open are all that are not finished, due or not.
	open []string
}

// RunQueries takes some queries as far as they can go, without waiting for their window.
func (e *Engine) RunQueries(ctx context.Context, ids []string, options RunOptions) (*Outcome, error) {
	ctx, release, err := e.leaseToErase(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	outcome := &Outcome{Requests: []Status{}}
	return outcome, e.runNow(ctx, ids, options, outcome)
}

func (e *Engine) runNow(ctx context.Context, ids []string, options RunOptions, outcome *Outcome) error {
	options.Now = true
	run, err := e.takeUpQueries(ctx, options, func(q *ledger.Query) bool { return slices.Contains(ids, q.ID) })
	if err != nil {
		return err
	}
	return run.finish(ctx, outcome)
}

// windowEnd is when a new query is due. Windows start at midnight UTC, as batches of requests do.
func (e *Engine) windowEnd(q *ledger.Query) time.Time {
	return q.Created.Truncate(e.Map.QueryWindow).Add(e.Map.QueryWindow)
}

func (e *Engine) takeUpQueries(ctx context.Context, options RunOptions, wanted func(*ledger.Query) bool) (*queryRun, error) {
	run, byDataset := &queryRun{Engine: e}, map[string][]*query{}
	err := e.update(ctx, func(tx *ledger.Tx) error {
		queries, err := boundQueries(tx, func(q *ledger.Query) bool { return q.Open && (wanted == nil || wanted(q)) })
		for _, q := range queries {
			run.open = append(run.open, q.ID)
			waits := q.Attempt == nil && q.Batch == 0 && !options.Now && !options.PurgeNow && e.windowEnd(q.Query).After(e.now())
			if obstacle := e.refuseQuery(q.Query); obstacle != nil && err == nil {
				err = obstructQuery(tx, q.Query, *obstacle)
			} else if !waits {
				byDataset[q.Dataset] = append(byDataset[q.Dataset], q)
			}
		}
		return err
	})
	for _, entry := range e.Map.Datasets {
		if p := e.newQueryPass(forQueries(entry), byDataset[entry.Name], options); len(p.items) > 0 {
			run.passes = append(run.passes, p)
		}
	}
	return run, err
}

// refuseQuery returns why the map no longer lets a query run, or nil.
func (e *Engine) refuseQuery(q *ledger.Query) *store.Obstacle {
	entry, ok := e.dataset(q.Dataset)
	if !ok || placeOf(entry) != q.Place {
		return &store.Obstacle{Cause: "the map no longer has its dataset where it was when the query was created", Remedy: "restore the dataset's entry, or cancel the query"}
	}
	return barred(entry)
}

func obstructQuery(tx *ledger.Tx, q *ledger.Query, obstacle store.Obstacle) error {
	if q.Attempt == nil {
		q.Attempt = &ledger.Attempt{Dataset: q.Dataset, Action: ledger.Delete, Phase: ledger.Pending}
	}
	q.Attempt.Obstacles = []store.Obstacle{obstacle}
	return tx.SaveQuery(q)
}

// newQueryPass stands a request in for each query that is due. It is forced, since queries have a guard of their own.
func (e *Engine) newQueryPass(entry datamap.Dataset, queries []*query, options RunOptions) *pass {
	var requests []*ledger.Request
	var due []*query
	for _, q := range queries {
		r := &ledger.Request{ID: q.ID, Status: ledger.Open, Forced: true, Accepted: q.Created}
		if q.Attempt != nil {
			r.Attempts = map[string][]*ledger.Attempt{entry.Name: {q.Attempt}}
		}
		// One that is verified and still open was cut short, or waits for a residual to end.
		if e.due(r, entry, options) || settled(q.Attempt) && q.Attempt.Due.IsZero() {
			requests, due = append(requests, r), append(due, q)
		}
	}
	p := e.newPass(entry, requests, options)
	for i, it := range p.items {
		it.query, due[i].Attempt = due[i], it.Attempt
	}
	p.dataset = &filtered{pass: p}
	return p
}

func isPending(it *item) bool { return it.Phase == ledger.Pending }

// deleteWithQueries has one plan serve people and the batch's queries, so that a file is rewritten
// once for both. Whoever it does not get through is planned for again, apart from the others.
func (p *pass) deleteWithQueries(ctx context.Context) error {
	run := p.options.queries
	if run == nil || actionOf(p.entry) != ledger.Delete || !p.entry.Writable() || !slices.ContainsFunc(p.items, isPending) {
		return nil
	}
	at := slices.IndexFunc(run.passes, func(q *pass) bool { return q.entry.Name == p.entry.Name && slices.ContainsFunc(q.items, isPending) })
	if at < 0 {
		return nil
	}
	joint := &pass{Engine: p.Engine, entry: p.entry, options: p.options, standing: p.standing, items: slices.Concat(p.items, run.passes[at].items)}
	joint.dataset = &filtered{pass: joint}
	before := map[*item][]store.Obstacle{}
	for _, it := range joint.items {
		before[it] = slices.Clone(it.Obstacles)
	}
	err := joint.deleteQueries(ctx, false)
	for _, it := range joint.items {
		if isPending(it) {
			it.Obstacles, it.purgeable = before[it], false
		}
	}
	return err
}

// deleteQueries is delete, after which the queries whose rows have all gone are done.
func (p *pass) deleteQueries(ctx context.Context, thorough bool) error {
	dataset := p.dataset.(*filtered)
	defer dataset.end(ctx)
	if err := p.delete(ctx, thorough); err != nil || dataset.unrecorded != nil {
		return cmp.Or(err, dataset.unrecorded)
	}
	var done []*item
	for _, it := range p.items {
		q := it.query
		if q == nil {
			continue
		}
		it.purgeable = it.purgeable && it.Phase == ledger.Deleted && q.Open
		if it.purgeable && q.Status == ledger.QueryScheduled {
			q.Status, q.Done, q.Updated, done = ledger.QueryDone, p.now(), p.now(), append(done, it)
		}
	}
	return p.save(ctx, done)
}

// finish makes each dataset's pass, and reports on every query that was open.
func (r *queryRun) finish(ctx context.Context, outcome *Outcome) (err error) {
	for _, p := range r.passes {
		if err := p.runQueriesUnderHolds(ctx); err != nil {
			return err
		}
	}
	if len(r.open) > 0 {
		outcome.Queries, err = r.reportQueries(ctx, ledger.QueriesByID(r.open...))
	}
	return err
}

func (p *pass) runQueries(ctx context.Context) error {
	for round := range 2 {
		if err := p.deleteQueries(ctx, round > 0); err != nil {
			return err
		}
		p.items = slices.DeleteFunc(p.items, func(it *item) bool { return !it.query.Open })
		if err := p.purge(ctx, round > 0); err != nil {
			return err
		}
		if err := cmp.Or(p.verify(ctx, round > 0), ctx.Err()); err != nil {
			return err
		}
	}
	for _, it := range p.items {
		if it.query.Updated = p.now(); it.Phase == ledger.Verified {
			it.Coverage = it.query.withGaps(*it.Coverage)
		}
	}
	if err := p.finish(ctx); err != nil {
		return err
	}
	return p.update(ctx, func(tx *ledger.Tx) error {
		for _, it := range p.items {
			if settled(it.Attempt) && it.Due.IsZero() {
				if err := tx.CloseQuery(it.query.Query, p.now()); err != nil {
					return err
				}
			}
		}
		return tx.DropInventories()
	})
}

func (it *item) save(tx *ledger.Tx) error {
	if it.query != nil {
		return tx.SaveQuery(it.query.Query)
	}
	return tx.Save(it.request, it.Attempt)
}
