package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

// Outcome is where a batch left its requests.
type Outcome struct {
	Requests []Status `json:"requests"`
	// Queries are those that were open when the batch began.
	Queries []QueryReport `json:"queries,omitempty"`
	// Inactivity has the policies for which something was due.
	Inactivity []PolicyReport `json:"inactivity,omitempty"`
	// NextBatch is set if some requests are queued for a later batch.
	NextBatch time.Time `json:"next_batch,omitzero"`
}

// AllClosed reports whether no request is still open.
func (o *Outcome) AllClosed() bool {
	return !slices.ContainsFunc(o.Requests, func(s Status) bool { return s.Open }) && !slices.ContainsFunc(o.Queries, func(q QueryReport) bool { return q.Open })
}

// Erase accepts a plan's people and takes them as far as they can go, in a batch of their own.
func (e *Engine) Erase(ctx context.Context, plan *Plan) (*Outcome, error) {
	accepted, err := e.accept(ctx, plan)
	if err != nil {
		return nil, err
	}
	ctx, release, err := e.leaseToErase(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	// Another command may have worked on them while this one waited.
	requests, err := e.load(ctx, selectAll(accepted))
	if err != nil {
		return nil, err
	}
	// They may have gained an identifier while the plan waited for an answer, and its link is about to go.
	if err := e.resolveAgain(ctx, slices.DeleteFunc(proceeding(requests), func(r *ledger.Request) bool { return len(r.Lifted) > 0 })); err != nil {
		return nil, err
	}
	open := proceeding(requests)
	asPlanned := slices.EqualFunc(open, plan.sought, func(r, draft *ledger.Request) bool {
		return slices.Equal(r.Identifiers, draft.Identifiers) && len(r.Person().Tokens) == len(draft.Person().Tokens)
	})
	for _, part := range plan.Datasets {
		if !inPlay(part.entry) {
			continue
		}
		for _, p := range e.passes(part.entry, open, RunOptions{PurgeNow: plan.options.PurgeNow}) {
			for _, it := range p.items {
				it.Phase = ledger.Pending
			}
			if asPlanned && len(p.items) == len(open) && actionOf(p.entry) == part.Action {
				p.dataset, p.planned, p.everybody = part.dataset, part.plan, plan.matcher
			}
			if err := p.run(ctx); err != nil {
				return nil, err
			}
		}
	}
	if err := e.tell(ctx, open, true); err != nil {
		return nil, err
	}
	return e.settle(ctx, requests)
}

// proceeding leaves out the requests that have ended, and those that wait on resolution.
func proceeding(requests []*ledger.Request) []*ledger.Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r *ledger.Request) bool { return r.Status != ledger.Open || len(r.Resolution.Obstacles) > 0 })
}

// RunOptions are the user's choices for Run.
type RunOptions struct {
	// Now takes up queued and failed requests before they are due. PurgeNow skips the wait to purge too.
	Now, PurgeNow bool
	// Force passes the over-deletion guard, for this batch only.
	Force bool
	// ForceRequest passes it for the request with that id, and for nothing else in the batch.
	ForceRequest string
	// DueOnly leaves the requests that have nothing due unread, and out of the outcome.
	DueOnly bool
	// LeaveBlocked does not look again at what waits for a person to act, or for an obstacle's date.
	LeaveBlocked bool

	// queries are those of the same batch.
	queries *queryRun
}

func (o RunOptions) forces(r *ledger.Request) bool {
	return o.Force || r.ID != "" && r.ID == o.ForceRequest
}

func (o RunOptions) leaves(a *ledger.Attempt, now time.Time) bool {
	mayBeOver := func(obstacle store.Obstacle) bool { return obstacle.Failed || !obstacle.Until.After(now) }
	return o.LeaveBlocked && a.Due.IsZero() && len(a.Obstacles) > 0 && (stateOf(a) == Blocked || !slices.ContainsFunc(a.Obstacles, mayBeOver))
}

// Run processes all that is due as one batch, so that a file is rewritten and verified once for
// any number of requests.
func (e *Engine) Run(ctx context.Context, options RunOptions) (*Outcome, error) {
	ctx, release, err := e.leaseToErase(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := e.endDueHolds(ctx); err != nil {
		return nil, err
	}
	waiting, err := e.admitDue(ctx, options)
	if err != nil {
		return nil, err
	}
	policies, err := e.applyPolicies(ctx, InactivityOptions{scheduled: !options.Now})
	if err != nil {
		return nil, err
	}
	considered, err := e.considered(ctx, options)
	if err != nil {
		return nil, err
	}
	var open, taken []*ledger.Request
	var nextBatch time.Time
	if err := e.update(ctx, func(tx *ledger.Tx) error {
		if err := errors.Join(e.review(tx, considered), e.expire(tx, considered)); err != nil {
			return err
		}
		if open, err = e.reopen(tx, considered); err != nil {
			return err
		}
		taken, nextBatch, err = e.takeUp(tx, open, options.Now || options.PurgeNow)
		return err
	}); err != nil {
		return nil, err
	}
	if options.queries, err = e.takeUpQueries(ctx, options, nil); err != nil {
		return nil, err
	}
	if err := e.work(ctx, taken, options); err != nil {
		return nil, err
	}
	outcome, err := e.settle(ctx, slices.Concat(open, waiting))
	if err == nil {
		outcome.Inactivity, outcome.NextBatch, err = policies, nextBatch, options.queries.finish(ctx, outcome)
	}
	if err == nil && options.DueOnly {
		err = e.CatchUp(ctx)
	}
	return outcome, err
}

// work takes open requests as far as they can go, short of closing them.
func (e *Engine) work(ctx context.Context, taken []*ledger.Request, options RunOptions) error {
	started := e.now()
	// A device may have been added since a request was accepted, or an address reused.
	// After a lift, though, the systems of record describe a new account.
	if err := e.resolveAgain(ctx, slices.DeleteFunc(slices.Clone(taken), func(r *ledger.Request) bool { return len(r.Lifted) > 0 || !e.anythingDue(r, options) })); err != nil {
		return err
	}
	if err := e.dropReassigned(ctx, slices.DeleteFunc(slices.Clone(taken), func(r *ledger.Request) bool { return len(r.Lifted) == 0 || !e.anythingDue(r, options) })); err != nil {
		return err
	}
	if err := e.checkStillInactive(ctx, taken); err != nil {
		return err
	}
	taken = proceeding(taken)
	if err := e.attempt(ctx, taken, options, func(r *ledger.Request, d datamap.Dataset) bool { return e.due(r, d, options) }); err != nil {
		return err
	}
	if err := e.tell(ctx, taken, options.Now || options.PurgeNow); err != nil {
		return err
	}
	// A dataset that was verified while another still waited may have gained their rows since.
	closing := slices.DeleteFunc(taken, func(r *ledger.Request) bool { return !e.finished(r) || r.Reopened && r.Superseded.IsZero() })
	return e.attempt(ctx, closing, options, func(r *ledger.Request, d datamap.Dataset) bool { return current(r, d).Started.Before(started) })
}

// attempt makes a pass on each dataset, in the map's order, for the requests that want one.
func (e *Engine) attempt(ctx context.Context, requests []*ledger.Request, options RunOptions, wants func(*ledger.Request, datamap.Dataset) bool) error {
	for _, dataset := range e.Map.Datasets {
		wanting := slices.DeleteFunc(slices.Clone(requests), func(r *ledger.Request) bool { return !inPlay(dataset) || !wants(r, dataset) })
		for _, p := range e.passes(dataset, wanting, options) {
			if err := p.run(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Engine) anythingDue(r *ledger.Request, options RunOptions) bool {
	if len(r.Resolution.Obstacles) > 0 {
		return !options.leaves(&ledger.Attempt{Obstacles: r.Resolution.Obstacles}, e.now())
	}
	return slices.ContainsFunc(e.Map.Datasets, func(d datamap.Dataset) bool { return inPlay(d) && e.due(r, d, options) })
}

// takeUp leaves out the requests that are queued for a later batch. New requests are taken up once
// in each period of batch_every, or sooner if one of them could not otherwise meet its deadline.
func (e *Engine) takeUp(tx *ledger.Tx, open []*ledger.Request, now bool) (taken []*ledger.Request, nextBatch time.Time, err error) {
	batch, err := tx.LastBatch()
	if err != nil {
		return nil, time.Time{}, err
	}
	queued := func(r *ledger.Request) bool { return queuedAfter(batch, r) }
	if !slices.ContainsFunc(open, queued) {
		return open, time.Time{}, nil
	}
	nextBatch = e.batchAfter(batch)
	pressed := func(r *ledger.Request) bool { return queued(r) && e.pressed(r, nextBatch) }
	if now || !nextBatch.After(e.now()) || slices.ContainsFunc(open, pressed) {
		return open, time.Time{}, tx.StartBatch(e.now())
	}
	return slices.DeleteFunc(slices.Clone(open), queued), nextBatch, nil
}

// queuedAfter leaves out a request that came before the batch began: it is part of that batch, even if that was cut short.
func queuedAfter(batch time.Time, r *ledger.Request) bool {
	return len(r.Attempts) == 0 && len(r.Questions) == 0 && !r.Accepted.Before(batch)
}

func (e *Engine) batchAfter(batch time.Time) time.Time {
	return batch.Truncate(e.Map.BatchEvery).Add(e.Map.BatchEvery)
}

// pressed reports whether a queued request cannot wait for the next batch. Somebody who is suppressed for inactivity could come back meanwhile.
func (e *Engine) pressed(r *ledger.Request, nextBatch time.Time) bool {
	return r.Handling.Inactive.Policy != "" || slices.ContainsFunc(e.Map.Datasets, func(d datamap.Dataset) bool { return nextBatch.Add(d.PurgeAfter).After(r.Deadline) })
}

func (e *Engine) due(r *ledger.Request, dataset datamap.Dataset, options RunOptions) bool {
	last := current(r, dataset)
	switch {
	case last == nil:
		return true
	case settled(last):
		return !last.Due.IsZero() && !last.Due.After(e.now())
	default:
		return options.Now || options.PurgeNow || !last.Due.After(e.now()) && !options.leaves(last, e.now())
	}
}

func selectAll(requests []*ledger.Request) ledger.Selection {
	ids := make([]string, len(requests))
	for i, r := range requests {
		ids[i] = r.ID
	}
	return ledger.ByID(ids...)
}
