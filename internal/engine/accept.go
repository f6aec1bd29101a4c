package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
)

// draft returns, for each intake, the request that it would be: with what the ledger and the
// systems of record know of the person. It stores nothing.
func (e *Engine) draft(ctx context.Context, intakes []Intake) ([]*ledger.Request, error) {
	var known requestIndex
	if exists, err := e.HasLedger(ctx); err != nil {
		return nil, err
	} else if exists {
		l, err := e.Ledger(ctx)
		if err != nil {
			return nil, err
		}
		if err := l.View(ctx, func(tx *ledger.Tx) error {
			known, err = e.indexRequests(tx, intakes)
			return err
		}); err != nil {
			return nil, err
		}
	}
	drafts := make([]*ledger.Request, len(intakes))
	for i, in := range intakes {
		drafts[i] = e.newRequest(in, true)
		identifiers := in.Identifiers
		// Once the systems of record have been erased from, only an earlier request knows the rest of them.
		if earlier := cmp.Or(known.same(in.Identifiers, ledger.Open), known.same(in.Identifiers, ledger.Closed)); earlier != nil {
			drafts[i].Identifiers, drafts[i].Tokens = earlier.Identifiers, earlier.Tokens
			drafts[i].Questions, drafts[i].Resolution = slices.Clone(earlier.Questions), earlier.Resolution
			identifiers, drafts[i].Attempts = slices.Concat(identifiers, earlier.Identifiers), earlier.Attempts
		}
		e.identify(drafts[i], identifiers)
	}
	err := e.resolve(ctx, drafts)
	for _, draft := range drafts {
		draft.Attempts = nil // they only told resolution what has been erased
	}
	return drafts, err
}

// Add accepts a plan's people, which suppresses them, and leaves the rest to Run. Where the map asks
// for approval or a grace period, it only records them.
func (e *Engine) Add(ctx context.Context, plan *Plan) ([]Status, error) {
	requests, existed, err := e.enter(ctx, plan)
	statuses := e.statuses(distinct(requests))
	for i := range statuses {
		statuses[i].Repeat = existed[statuses[i].ID] != nil
	}
	return statuses, err
}

// accept returns a request for each of the plan's people. Somebody who has an open request keeps it,
// so that an erasure which was cut short can be given again, with more identifiers if need be.
func (e *Engine) accept(ctx context.Context, plan *Plan) ([]*ledger.Request, error) {
	requests, _, err := e.enter(ctx, plan)
	return requests, err
}

// enter also returns, by id, requests that there were before.
func (e *Engine) enter(ctx context.Context, plan *Plan) (requests []*ledger.Request, existed map[string]*ledger.Request, err error) {
	if err := plan.Refusal(); err != nil {
		return nil, nil, err
	}
	l, err := e.Ledger(ctx)
	if err != nil {
		return nil, nil, err
	}
	requests = make([]*ledger.Request, len(plan.drafts))
	err = l.Share(ctx, func(tx *ledger.Tx) error {
		if err := e.pinKinds(tx, plan.drafts...); err != nil {
			return err
		}
		known, err := e.indexRequests(tx, plan.intakes)
		for i := 0; i < len(requests) && err == nil; i++ {
			draft := *plan.drafts[i]
			draft.Forced, draft.Deep = plan.options.Force, plan.options.Deep
			e.redactText(&draft, draft.Identifiers)
			requests[i], err = e.enterOne(tx, known, plan.intakes[i].Identifiers, &draft, !plan.unresolved)
			if err == nil && plan.entered != nil {
				err = plan.entered(tx, requests[i])
			}
		}
		existed = known.byID
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return requests, existed, nil
}

func (e *Engine) enterOne(tx *ledger.Tx, known requestIndex, given []match.Identifier, draft *ledger.Request, resolved bool) (_ *ledger.Request, err error) {
	vouched, ready := draft.Handling.Verified.Done(), resolved && e.awaits(draft) == ""
	if r := known.submitted(given, vouched); r != nil {
		if err := e.repeat(tx, r, draft); err != nil || !resolved || e.awaits(r) != "" || len(given) < len(r.Identifiers) {
			return r, err
		}
		err := e.open(tx, known, r, draft)
		return cmp.Or(known.byID[r.Handling.MergedInto], r), err
	}
	switch r := known.same(given, ledger.Open); {
	case r == nil:
	case ready:
		return r, errors.Join(e.amend(tx, r, draft), e.repeat(tx, r, draft))
	// An identifier that is new to the request must pass what the others have passed.
	case r.Handling.Verified.Done() && len(without(e.tokensOf(given), known.keysOf(r))) == 0:
		if resolved {
			err = e.amend(tx, r, draft)
		}
		return r, errors.Join(err, e.repeat(tx, r, draft))
	}
	if draft.Handling.Follows, err = known.predecessor(tx, given); err != nil {
		return nil, err
	}
	if !ready {
		return e.submit(tx, given, draft)
	}
	if draft.Accepted = e.now(); len(draft.Tokens) == 0 { // there was no ledger yet to make them
		draft.Tokens = e.tokensOf(draft.Identifiers)
	}
	return draft, tx.Accept(draft)
}

func (e *Engine) tokensOf(identifiers []match.Identifier) []match.KindToken {
	tokens := make([]match.KindToken, len(identifiers))
	for i, id := range identifiers {
		tokens[i] = e.ledger.Secrets.Token.Token(id)
	}
	return tokens
}

func (e *Engine) pinKinds(tx *ledger.Tx, requests ...*ledger.Request) error {
	pinned := map[string]bool{}
	for _, r := range requests {
		for _, kind := range r.Person().Kinds() {
			if !pinned[kind] {
				if err := tx.PinKind(e.Map.Kinds[kind]); err != nil {
					return err
				}
			}
			pinned[kind] = true
		}
	}
	return nil
}

func without[T comparable](items, known []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(known, item) })
}

// amend adds what a draft knows to an open request, which may have moved on since the draft was made.
func (e *Engine) amend(tx *ledger.Tx, r, draft *ledger.Request) error {
	before := r.Digest()
	for _, q := range draft.Questions {
		if !slices.ContainsFunc(r.Questions, func(known ledger.Question) bool { return known.Identifier == q.Identifier }) {
			r.Questions = append(r.Questions, q)
		}
	}
	identifiers := slices.Concat(r.Identifiers, draft.Identifiers)
	for _, q := range r.Questions {
		if q.Decision != ledger.Follow {
			identifiers = without(identifiers, []match.Identifier{q.Identifier})
		}
	}
	e.identify(r, identifiers)
	// --force was given for the identifiers of one plan, and does not stretch to others.
	r.Forced = r.Forced && r.Digest() == before || draft.Forced && slices.Equal(r.Identifiers, draft.Identifiers)
	r.Deep, r.Resolution = r.Deep || draft.Deep, draft.Resolution
	return tx.Amend(r, e.now())
}

func distinct(requests []*ledger.Request) []*ledger.Request {
	seen := map[*ledger.Request]bool{}
	return slices.DeleteFunc(slices.Clone(requests), func(r *ledger.Request) bool {
		defer func() { seen[r] = true }()
		return seen[r]
	})
}
