package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// maxPlans is how often a step starts again because the dataset changed under it.
const maxPlans = 6

// delete takes the pending items out of what queries see.
func (p *pass) delete(ctx context.Context, thorough bool) error {
	stopped := map[*item]bool{}
	for plans := 1; ; plans++ {
		g := p.group(func(it *item) bool { return it.Phase == ledger.Pending && !stopped[it] && (it.free() || !thorough) })
		if len(g.items) == 0 {
			return nil
		}
		plan, err := p.plan(ctx, g, thorough)
		if err != nil {
			g.fail(err)
			return ctx.Err()
		}
		// The --force that a request was accepted with is for the plan that was shown then.
		forced := func(s match.Subject) bool {
			return p.options.forces(g.items[s].request) || g.items[s].request.Forced && !g.items[s].request.Reopened
		}
		stops := p.sharedWithHeld(ctx, g, plan)
		for _, t := range checkGuard(p.Map.Guard, &plan.Findings, forced) {
			stops = append(stops, t.obstacle())
		}
		if stops != nil {
			for _, stop := range stops {
				g.obstruct(stop)
				for _, it := range g.of(stop.Subjects) {
					stopped[it] = true
				}
			}
			continue
		}
		if err := p.checkHolds(ctx); err != nil {
			return err
		}
		if err := p.recordIntent(ctx, g, plan); err != nil {
			return err
		}
		failures, stale := p.carryOut(ctx, g, plan)
		if err := cmp.Or(ctx.Err(), p.checkHolds(ctx)); err != nil {
			return err
		}
		if !stale || plans >= maxPlans {
			p.recordDeleted(g, plan, failures)
			return nil
		}
	}
}

func (p *pass) plan(ctx context.Context, g group, thorough bool) (*store.Plan, error) {
	planned := p.planned
	if p.planned = nil; planned != nil && len(g.items) == len(p.items) {
		return planned, nil
	}
	search, end := p.search("Planning", g, thorough)
	defer end()
	return p.dataset.Plan(ctx, search)
}

// recordIntent stores, before anything changes, what a later attempt could no longer find out.
func (p *pass) recordIntent(ctx context.Context, g group, plan *store.Plan) error {
	planned := store.Counts{}
	for _, task := range plan.Tasks {
		for subject, rows := range task.Rows {
			planned[subject] += rows
		}
	}
	changed := map[*item]bool{}
	for _, it := range g.taint(plan.Taint) {
		changed[it] = true
	}
	for subject, it := range g.items {
		rows, concerned := planned[match.Subject(subject)]
		// Rows that an attempt set out to remove, and that are no longer there, were removed.
		*it.changed += max(0, it.Unconfirmed-rows)
		it.Unconfirmed = rows
		if concerned {
			it.Deleted, changed[it] = time.Time{}, true
		}
	}
	return p.save(ctx, slices.Collect(maps.Keys(changed)))
}

// carryOut runs the tasks and commits them. It returns what went wrong and for whom, and whether
// a new plan might do better.
func (p *pass) carryOut(ctx context.Context, g group, plan *store.Plan) (failures []store.Obstacle, stale bool) {
	if len(plan.Tasks) == 0 {
		return nil, false
	}
	confirm, err := p.bequeath(ctx, plan)
	if err != nil {
		return []store.Obstacle{store.ObstacleFrom("", err)}, false
	}
	progress, end := p.Watcher.Step("Deleting from", p.entry.Name)
	defer end()
	for _, task := range plan.Tasks {
		progress(task.Bytes, 0)
	}
	results, errs := make([]store.Result, len(plan.Tasks)), make([]error, len(plan.Tasks))
	unheld, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	p.execute(unheld, plan.Tasks, func(i int, result store.Result, err error) {
		if fault := p.checkHolds(ctx); fault != nil {
			stop(fault)
		}
		if errs[i] = err; err == nil {
			results[i] = result
		}
		progress(0, plan.Tasks[i].Bytes)
	})
	// A hold that came meanwhile stops the commit, unless the tasks have taken effect already.
	for i := 0; i < len(results) && errors.Is(context.Cause(unheld), errNewHold) && (!plan.Immediate || p.entry.InDatabase()); i++ {
		results[i], errs[i] = nil, store.ErrAbandoned
	}
	// So does the loss of the lease: the next holder may have planned afresh.
	if lost := ledger.Fence(ctx); lost != nil {
		for i := range results {
			results[i], errs[i] = nil, lost
		}
	}
	commitErr := p.dataset.Commit(ctx, plan, results)
	if confirm(results, commitErr == nil); commitErr == nil {
		p.recordRewrites(ctx, plan, results)
	}
	for i, task := range plan.Tasks {
		path, err := task.Path, errs[i]
		if err == nil {
			path, err = "", commitErr
		} else if errors.As(err, new(undispatched)) {
			path = ""
		}
		if err == nil {
			for subject, rows := range task.Rows {
				*g.items[subject].changed += rows
				g.items[subject].Unconfirmed -= rows
			}
			continue
		}
		// A database has rolled back, so rows that the next plan holds back were not removed.
		if p.entry.InDatabase() && errors.Is(err, store.ErrStale) {
			for subject, rows := range task.Rows {
				g.items[subject].Unconfirmed -= rows
			}
		}
		failure := store.ObstacleFrom(path, err)
		failure.Subjects = slices.Collect(maps.Keys(task.Rows))
		failures, stale = append(failures, failure), stale || errors.Is(err, store.ErrStale)
	}
	return failures, stale
}

func (p *pass) recordDeleted(g group, plan *store.Plan, failures []store.Obstacle) {
	for _, it := range g.items {
		it.purgeable = true
	}
	for _, failure := range failures {
		for _, it := range g.of(failure.Subjects) {
			it.purgeable = false
		}
	}
	g.obstruct(plan.Obstacles...)
	g.obstruct(failures...)
	for _, it := range g.items {
		if it.purgeable && it.Deleted.IsZero() {
			it.Deleted = p.now()
		}
		if it.free() {
			it.Phase = ledger.Deleted
		}
	}
}
