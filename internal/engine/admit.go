package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// admitDue accepts the submitted requests whose wait is over, and returns the others. The caller holds the lease.
func (e *Engine) admitDue(ctx context.Context, options RunOptions) ([]*ledger.Request, error) {
	considered, err := e.considered(ctx, options)
	if err != nil {
		return nil, err
	}
	selection := ledger.NotAccepted.And(considered)
	requests, err := e.load(ctx, selection)
	if err != nil || len(requests) == 0 {
		return nil, err
	}
	if options.LeaveBlocked {
		requests = slices.DeleteFunc(requests, obstructed)
	}
	if err := e.admit(ctx, requests, options); err != nil {
		return nil, err
	}
	return e.load(ctx, selection)
}

// Admit accepts what has been submitted and awaits nothing, without waiting for a batch to end.
// Those that the guard has stopped once are left to Run.
func (e *Engine) Admit(ctx context.Context) error {
	due, err := e.mayBeDue(ctx)
	if err != nil {
		return err
	}
	requests, err := e.load(ctx, ledger.NotAccepted.And(due))
	if err != nil {
		return err
	}
	return e.admit(ctx, slices.DeleteFunc(requests, obstructed), RunOptions{})
}

func obstructed(r *ledger.Request) bool { return len(r.Resolution.Obstacles) > 0 }

// admittedAtOnce keeps a transaction short, since intake waits for it.
const admittedAtOnce = 250

// admit resolves those of the requests that await nothing, and suppresses whom the guard lets through.
func (e *Engine) admit(ctx context.Context, requests []*ledger.Request, options RunOptions) error {
	requests = slices.DeleteFunc(slices.Clone(requests), func(r *ledger.Request) bool { return r.Status != ledger.Submitted || e.awaits(r) != "" })
	if len(requests) == 0 {
		return nil
	}
	intakes := make([]Intake, len(requests))
	for i, r := range requests {
		intakes[i] = Intake{Identifiers: r.Identifiers, Received: r.Received}
	}
	drafts, err := e.draft(ctx, intakes)
	if err != nil {
		return err
	}
	stopped, err := e.guardDrafts(ctx, drafts)
	if err != nil {
		return err
	}
	for from := 0; from < len(drafts) && err == nil; from += admittedAtOnce {
		to := min(from+admittedAtOnce, len(drafts))
		err = e.update(ctx, func(tx *ledger.Tx) error {
			known, err := e.indexRequests(tx, intakes[from:to])
			for i := from; i < to && err == nil; i++ {
				// It may have been repeated, extended or accepted while the datasets were read.
				if r := known.byID[requests[i].ID]; r != nil && r.Status == ledger.Submitted {
					err = e.admitOne(tx, known, r, drafts[i], stopped[drafts[i]], options.forces(r))
				}
			}
			return err
		})
	}
	return err
}

func (e *Engine) admitOne(tx *ledger.Tx, known requestIndex, r, draft *ledger.Request, guard []store.Obstacle, force bool) error {
	if draft.Forced = len(guard) > 0; draft.Forced && !force {
		r.Resolution.Obstacles = guard
		return tx.Obstruct(r)
	}
	return e.open(tx, known, r, draft)
}

// open accepts a submitted request with what its draft found. If they have an open request by now, that takes it over.
func (e *Engine) open(tx *ledger.Tx, known requestIndex, r, draft *ledger.Request) error {
	if err := e.pinKinds(tx, draft); err != nil {
		return err
	}
	if draft.Deep = draft.Deep || r.Deep; len(draft.Tokens) == 0 {
		draft.Tokens = e.tokensOf(draft.Identifiers)
	}
	e.redactText(r, draft.Identifiers)
	if earlier := known.same(r.Identifiers, ledger.Open); earlier != nil {
		r.Handling.MergedInto = earlier.ID
		return errors.Join(e.amend(tx, earlier, draft), e.repeat(tx, earlier, r), tx.Cancel(r, e.now()))
	}
	r.Identifiers, r.Tokens, r.Questions, r.Resolution = draft.Identifiers, draft.Tokens, draft.Questions, draft.Resolution
	r.Forced, r.Deep, r.Accepted = draft.Forced, draft.Deep, e.now()
	known.add(r)
	return tx.Accept(r)
}

// guardDrafts returns what the over-deletion guard has against each draft, so that one person stops nobody else.
// A dataset that cannot be read is left to the batch, which applies the guard again.
func (e *Engine) guardDrafts(ctx context.Context, drafts []*ledger.Request) (map[*ledger.Request][]store.Obstacle, error) {
	sought := slices.DeleteFunc(slices.Clone(drafts), func(r *ledger.Request) bool { return len(r.Resolution.Obstacles) > 0 })
	matcher, stopped := e.matcher(sought), map[*ledger.Request][]store.Obstacle{}
	for _, dataset := range e.Map.Datasets {
		if _, searchable := screen(dataset, matcher, sought); !searchable || !dataset.Writable() || onlyRetains(dataset) {
			continue
		}
		progress, end := e.Watcher.Step("Counting in", dataset.Name)
		findings, err := e.Open(dataset.Spec).Find(ctx, store.Search{Matcher: matcher, Since: e.now(), Progress: progress})
		if end(); err != nil {
			continue
		}
		for _, t := range checkGuard(e.Map.Guard, findings, func(match.Subject) bool { return false }) {
			obstacle := t.obstacle()
			obstacle.Path, obstacle.Subjects = dataset.Name, nil
			for _, subject := range t.subjects {
				stopped[sought[subject]] = append(stopped[sought[subject]], obstacle)
			}
		}
	}
	return stopped, ctx.Err()
}
