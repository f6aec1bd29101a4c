package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

// filtered is the dataset of a pass that has queries among its items. It gives the store their
// filters, schedules them, counts their progress, and stops for a cancellation. The pass's own
// steps then serve a query as they do a person.
type filtered struct {
	// Dataset is the store that the last search opened.
	store.Dataset
	pass  *pass
	items []*item // the subjects of the next search
	look  *look
	// progress is that of the plan being carried out, and release ends the lease that a cancellation waits for.
	progress *queryProgress
	release  func()
	// leased ends with that lease. After its loss, a cancellation does not wait.
	leased context.Context
	// unrecorded is why a schedule could not be saved. The queries then differ from the ledger's, so the pass must end without saving them.
	unrecorded error
}

// aim tells a dataset with queries whom the next search is for.
func (p *pass) aim(g group) {
	if f, ok := p.dataset.(*filtered); ok {
		f.items = g.items
	}
}

func (f *filtered) queries() []*query {
	queries := make([]*query, len(f.items))
	for i, it := range f.items {
		if it.query != nil && it.query.Open {
			queries[i] = it.query
		}
	}
	return queries
}

// search makes one look. If rows that stay turn out to hold a literal, its other traces are no
// residue, and the dataset is searched again without it.
func (f *filtered) search(ctx context.Context, search store.Search, queries []*query, literals bool, call func(store.Search) (*store.Findings, error)) error {
	search.Memory = nil // what it has is of people
	alone := !slices.ContainsFunc(f.items, func(it *item) bool { return it.query == nil })
	for {
		c, err := f.pass.coverageOf(ctx, f.pass.entry.Name)
		if err != nil {
			return err
		}
		f.look = newLook(queries, c)
		spec := f.look.spec(f.pass.entry.Spec, alone)
		if literals = literals && alone; literals {
			spec, search.Matcher = f.look.withLiterals(spec)
		}
		f.Dataset = f.pass.Open(spec)
		findings, err := call(search)
		if err != nil {
			return f.look.hideError(err)
		}
		if f.look.hide(findings, nil); !f.look.noteLiteralsThatStay() || !literals {
			return nil
		}
	}
}

// Plan leaves out the queries that must wait, and plans again without them.
func (f *filtered) Plan(ctx context.Context, search store.Search) (plan *store.Plan, err error) {
	f.end(ctx)
	var stops []store.Obstacle
	for queries := f.queries(); ; {
		if err := f.pass.dropCanceled(ctx, queries); err != nil {
			return nil, err
		}
		if !f.anybodyLeft(queries) {
			return &store.Plan{Findings: store.Findings{Obstacles: stops}}, nil
		}
		// Literals are sought once the rows have gone: by the purge, and by a second round.
		if err := f.search(ctx, search, queries, search.Depth > format.Locate, func(search store.Search) (*store.Findings, error) {
			if plan, err = f.Dataset.Plan(ctx, search); err != nil {
				return nil, err
			}
			return &plan.Findings, nil
		}); err != nil {
			return nil, err
		}
		review := f.look.review()
		waits := append(review.mixed(), f.look.unready(&plan.Findings, f.pass.options.Force)...)
		for _, wait := range waits {
			for _, subject := range wait.Subjects {
				queries[subject] = nil
			}
		}
		if stops = append(stops, waits...); waits != nil {
			continue
		}
		if err := f.begin(ctx, review, plan); errors.Is(err, errCanceled) {
			f.end(ctx)
		} else {
			f.look.hide(&store.Findings{}, plan.Tasks)
			plan.Obstacles = append(plan.Obstacles, stops...)
			return plan, err
		}
	}
}

func (f *filtered) anybodyLeft(queries []*query) bool {
	return slices.ContainsFunc(queries, func(q *query) bool { return q != nil }) || slices.ContainsFunc(f.items, func(it *item) bool { return it.query == nil })
}

// begin takes the lease, and schedules the queries that are new.
func (f *filtered) begin(ctx context.Context, review *review, plan *store.Plan) (err error) {
	if f.leased, f.release, err = f.pass.ledger.Lease(ctx, queryLease, nil); err != nil {
		return err
	}
	f.progress = &queryProgress{pass: f.pass, look: f.look}
	err = f.pass.update(ctx, func(tx *ledger.Tx) error { return f.progress.schedule(tx, review, plan) })
	if err != nil && !errors.Is(err, errCanceled) {
		f.unrecorded = err
		f.progress.pending.Store(false)
	}
	return err
}

// end lets a cancellation go ahead. All that has been removed is in the ledger by then.
func (f *filtered) end(ctx context.Context) {
	if f.release != nil {
		f.progress.forgoIfNotBegun(context.WithoutCancel(ctx))
		f.release()
		f.release = nil
	}
}

func (f *filtered) Run(ctx context.Context, task store.Task) (store.Result, error) {
	if err := cmp.Or(ctx.Err(), f.progress.stopIfAsked(f.leased)); err != nil {
		return nil, err
	}
	result, err := f.Dataset.Run(ctx, task)
	return result, f.ran(ctx, task, err)
}

// ran takes note of a task, wherever it ran.
func (f *filtered) ran(ctx context.Context, task store.Task, err error) error {
	if err == nil {
		f.progress.ran(ctx, task)
	} else {
		f.progress.failed(task, err)
	}
	return f.look.hideError(err)
}

// Commit has a store that commits all or nothing discard the work, if a query in it is to be canceled.
func (f *filtered) Commit(ctx context.Context, plan *store.Plan, results []store.Result) error {
	stopped := f.progress.stopIfAsked(f.leased)
	if stopped != nil {
		results = append(slices.Clone(results), nil)
	}
	err := f.Dataset.Commit(ctx, plan, results)
	f.progress.committed(context.WithoutCancel(ctx), plan, err)
	if stopped != nil && errors.Is(err, store.ErrAbandoned) {
		return stopped
	}
	return f.look.hideError(err)
}

func (f *filtered) PlanPurge(ctx context.Context, search store.Search, history store.History) (purge *store.Purge, err error) {
	err = f.search(ctx, search, f.queries(), true, func(search store.Search) (*store.Findings, error) {
		if purge, err = f.Dataset.PlanPurge(ctx, search, history); err != nil {
			return nil, err
		}
		return &purge.Findings, nil
	})
	return purge, err
}

func (f *filtered) Purge(ctx context.Context, purge *store.Purge) error {
	return f.look.hideError(f.Dataset.Purge(ctx, purge))
}

func (f *filtered) Find(ctx context.Context, search store.Search) (findings *store.Findings, err error) {
	if err := f.search(ctx, search, f.queries(), true, func(search store.Search) (*store.Findings, error) {
		findings, err = f.Dataset.Find(ctx, search)
		return findings, err
	}); err != nil {
		return nil, err
	}
	findings.Obstacles = append(findings.Obstacles, f.look.review().mixed()...)
	return findings, nil
}
