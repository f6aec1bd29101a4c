package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// pass is one attempt on one dataset, for all the requests of a batch.
type pass struct {
	*Engine
	entry   datamap.Dataset
	dataset store.Dataset
	items   []*item
	options RunOptions
	// planned is the plan that the user saw, and everybody the matcher for all the items, if known.
	planned   *store.Plan
	everybody *match.Matcher
	// standing are the holds that the pass allows for.
	standing holds
}

// item is one request in a pass.
type item struct {
	*ledger.Attempt
	request *ledger.Request
	// query is set where the request only stands in for one.
	query *query
	// purgeable is set once every row that could be deleted has been.
	purgeable bool
	// absent is set if resolution showed that they have no identifier by which the dataset is keyed.
	absent bool
	// changed counts the rows that the action has been done to.
	changed *int64
}

// basis names what an attempt searched for, and where.
func basis(r *ledger.Request, dataset datamap.Dataset) string {
	return fmt.Sprintf("%s/%.8s/%t", dataset.Fingerprint, r.Digest(), r.Deep)
}

// current returns the last attempt, unless the request or the dataset's entry has changed since.
func current(r *ledger.Request, dataset datamap.Dataset) *ledger.Attempt {
	if last := r.Latest(dataset.Name); last != nil && last.Basis == basis(r, dataset) {
		return last
	}
	return nil
}

func settled(a *ledger.Attempt) bool { return a.Phase == ledger.Verified && len(a.Obstacles) == 0 }

func (e *Engine) newPass(entry datamap.Dataset, requests []*ledger.Request, options RunOptions) *pass {
	p := &pass{Engine: e, entry: entry, options: options}
	for _, r := range requests {
		last := current(r, entry)
		waiting := last != nil && last.Phase == ledger.Deleted && len(last.Obstacles) == 0 && last.Action == actionOf(entry)
		it := &item{Attempt: r.Begin(entry.Name, e.now()), request: r, purgeable: waiting}
		it.Basis, it.Action, it.changed = basis(r, entry), actionOf(entry), &it.Rows
		it.Obstacles, it.Residuals, it.Retained, it.Due, it.Hold = nil, nil, nil, time.Time{}, ""
		if len(entry.Anonymize) > 0 {
			it.changed = &it.Anonymized
		} else if entry.Vault != nil {
			it.changed = &it.Keys
		}
		if !waiting {
			it.startOver()
		}
		p.items = append(p.items, it)
	}
	return p
}

func (it *item) startOver() {
	it.Phase, it.Purged, it.Verified, it.Coverage, it.purgeable = ledger.Pending, time.Time{}, time.Time{}, nil, false
}

func (it *item) free() bool { return len(it.Obstacles) == 0 }

func (p *pass) runUnheld(ctx context.Context) error {
	if len(p.items) == 0 {
		return nil
	}
	all := p.group(func(*item) bool { return true })
	p.everybody = all.matcher
	obstacles, searchable := screen(p.entry, all.matcher, all.requests())
	all.obstruct(obstacles...)
	for _, it := range p.items {
		if it.absent = it.free() && it.request.Unsought(p.entry.Kinds()); it.absent {
			it.Phase, it.Verified, it.Coverage = ledger.Verified, p.now(), &store.Coverage{Checked: []format.Place{ByResolution}}
		}
	}
	if !searchable || !p.entry.Approved {
		return p.finish(ctx)
	}
	if p.dataset == nil {
		p.dataset = p.Open(p.entry.Spec)
	}
	if err := p.deleteWithQueries(ctx); err != nil {
		return err
	}
	// The fast search misses rare traces, such as a stale bloom filter. Verification finds them, and
	// a second round, which searches as verification does, removes them.
	for round := 0; round < 2 && !onlyRetains(p.entry); round++ {
		if err := p.round(ctx, round > 0); err != nil {
			return err
		}
	}
	if p.entry.Retain != nil {
		p.retain(ctx)
	}
	return p.finish(ctx)
}

func (p *pass) round(ctx context.Context, second bool) error {
	if p.entry.Writable() {
		if err := p.delete(ctx, second); err != nil {
			return err
		}
		if err := p.purge(ctx, second); err != nil {
			return err
		}
	}
	return cmp.Or(p.verify(ctx, second), ctx.Err())
}

const (
	firstBackOff = time.Minute
	maxBackOff   = 6 * time.Hour
)

// backOff has the first failure retried by the next run, whenever that is.
func backOff(failures int) time.Duration {
	return min(maxBackOff, firstBackOff*(1<<min(failures, 16)-1))
}

func (p *pass) finish(ctx context.Context) error {
	outcomes, forced := map[string][]string{}, p.options.Force
	for _, it := range p.items {
		forced = forced || p.options.forces(it.request)
		if !it.free() {
			it.Due = time.Time{}
		}
		if slices.ContainsFunc(it.Obstacles, func(o store.Obstacle) bool { return o.Failed }) {
			it.Due = p.now().Add(backOff(it.Failures))
			it.Failures++
		} else {
			it.Failures = 0
		}
		state := string(stateOf(it.Attempt))
		outcomes[state] = append(outcomes[state], it.request.ID)
	}
	return p.update(ctx, func(tx *ledger.Tx) error {
		if err := saveAll(tx, p.items); err != nil {
			return err
		}
		return tx.Log(ledger.Entry{Time: p.now(), Event: ledger.Attempted, Dataset: p.entry.Name, Outcomes: outcomes, Forced: forced})
	})
}

func (p *pass) save(ctx context.Context, items []*item) error {
	if len(items) == 0 {
		return nil
	}
	return p.update(ctx, func(tx *ledger.Tx) error { return saveAll(tx, items) })
}

func saveAll(tx *ledger.Tx, items []*item) error {
	for _, it := range items {
		if err := it.save(tx); err != nil {
			return err
		}
	}
	return nil
}

// search starts a step, and returns the search for a group. thorough searches as verification does.
func (p *pass) search(verb string, g group, thorough bool) (search store.Search, end func()) {
	p.aim(g)
	search.Matcher = g.matcher
	search.Progress, end = p.Watcher.Step(verb, p.entry.Name)
	for _, it := range g.items {
		if it.request.Accepted.After(search.Since) {
			search.Since = it.request.Accepted
		}
		if thorough {
			search.Depth = max(search.Depth, format.Verify)
		}
		if thorough && it.request.Deep {
			search.Depth = format.Deep
		}
	}
	return search, end
}
