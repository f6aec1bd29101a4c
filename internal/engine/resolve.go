package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/resolve"
	"github.com/expunge-dev/expunge/internal/store"
)

// resolve completes the requests' identifiers from the systems of record, in memory. It sets aside
// those that are somebody else's too, and stops a request until each of them has been decided.
func (e *Engine) resolve(ctx context.Context, requests []*ledger.Request) error {
	people := make([]*resolve.Person, len(requests))
	for i, r := range requests {
		people[i] = e.toResolve(r)
	}
	_, end := e.Watcher.Step("Resolving", "identifiers")
	defer end()
	resolver := &resolve.Resolver{Map: e.Map, Open: e.Open}
	if e.ledger != nil {
		resolver.Secret = e.ledger.Secrets.Token
	}
	if err := resolver.Resolve(ctx, people); err != nil {
		return err
	}
	for i, r := range requests {
		if failure := people[i].Failure; failure != nil {
			obstacle := store.ObstacleFrom("", failure.Err)
			obstacle.Cause = fmt.Sprintf("%s cannot say who they are: %s", failure.Dataset, obstacle.Cause)
			r.Resolution.Obstacles = []store.Obstacle{obstacle}
			continue
		}
		e.adopt(r, people[i])
	}
	return nil
}

func (e *Engine) toResolve(r *ledger.Request) *resolve.Person {
	p := &resolve.Person{Given: slices.Clone(r.Identifiers), Decided: map[match.Identifier]bool{}, Lacked: slices.Clone(r.Resolution.Absent)}
	for _, q := range r.Questions {
		p.Lacked = append(p.Lacked, q.Identifier.Kind)
		if q.Decision != ledger.Undecided {
			p.Decided[q.Identifier] = q.Decision == ledger.Follow
		}
		// One that was found must not count as given on the next round, when it could vouch for others.
		if p.Given = without(p.Given, []match.Identifier{q.Identifier}); q.Given {
			p.Given = append(p.Given, q.Identifier)
		}
	}
	if len(r.Tokens) > len(r.Identifiers) {
		p.Earlier = without(r.Tokens, e.tokensOf(r.Identifiers))
	}
	for name, attempts := range r.Attempts {
		if slices.ContainsFunc(attempts, func(a *ledger.Attempt) bool { return a.Rows+a.Anonymized+a.Unconfirmed > 0 }) {
			p.Erased = append(p.Erased, name)
		}
	}
	return p
}

func (e *Engine) adopt(r *ledger.Request, p *resolve.Person) {
	for _, shared := range p.Shared {
		if !slices.ContainsFunc(r.Questions, func(q ledger.Question) bool { return q.Identifier == shared.Identifier }) {
			r.Questions = append(r.Questions, ledger.Question{Identifier: shared.Identifier, Given: shared.Given, Why: shared.Why})
		}
	}
	// A question stays one although the rows that raised it may since have gone.
	theirs, undecided, passedOver := p.Theirs, 0, []string(nil)
	for i, q := range r.Questions {
		if q.Decision == ledger.Undecided && !q.Given && e.Map.SkipShared[q.Identifier.Kind] {
			r.Questions[i].Decision = ledger.Skip
		}
		switch theirs = without(theirs, []match.Identifier{q.Identifier}); r.Questions[i].Decision {
		case ledger.Follow:
			theirs = append(theirs, q.Identifier)
		case ledger.Skip:
			passedOver = append(passedOver, q.Identifier.Kind)
		case ledger.Undecided:
			undecided++
		}
	}
	e.identify(r, theirs)
	if len(r.Tokens) > len(r.Identifiers) { // what was learnt while the rest were in the clear still holds
		if p.Absent = append(p.Absent, r.Resolution.Absent...); passedOver == nil {
			passedOver = r.Resolution.PassedOver
		}
	}
	r.Tokens = without(r.Tokens, p.Reassigned)
	for _, token := range p.Reassigned {
		p.Absent, passedOver = append(p.Absent, token.Kind), append(slices.Clip(passedOver), token.Kind)
	}
	has := r.Person().Kinds()
	absent := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(p.Absent))), func(kind string) bool { return slices.Contains(has, kind) })
	r.Resolution = ledger.Resolution{Absent: absent, PassedOver: passedOver}
	switch {
	case undecided > 0:
		r.Resolution.Obstacles = []store.Obstacle{{
			Cause:  "an identifier may be somebody else's too, so nothing is deleted until that is decided",
			Remedy: "answer with `expunge request decide REQUEST --skip N` or `--follow N`",
		}}
	case len(has) == 0:
		r.Resolution.Obstacles = []store.Obstacle{{Cause: "none of their identifiers is left to look for", Remedy: "cancel the request, and make one with another identifier"}}
	}
}

// identify gives a request these identifiers, with their tokens, and keeps its tokens that have no identifier.
func (e *Engine) identify(r *ledger.Request, identifiers []match.Identifier) {
	identifiers = slices.Compact(slices.SortedFunc(slices.Values(identifiers), match.Identifier.Compare))
	if len(r.Tokens) > 0 || r.ID != "" {
		tokens := map[match.KindToken]bool{}
		for _, token := range r.Tokens {
			tokens[token] = true
		}
		for _, id := range r.Identifiers {
			delete(tokens, e.ledger.Secrets.Token.Token(id))
		}
		for _, id := range identifiers {
			tokens[e.ledger.Secrets.Token.Token(id)] = true
		}
		r.Tokens = slices.Collect(maps.Keys(tokens))
	}
	r.Identifiers = identifiers
}

// resolveAgain looks for identifiers that have appeared since the requests were accepted, and stores them.
func (e *Engine) resolveAgain(ctx context.Context, requests []*ledger.Request) error {
	type outcome struct {
		digest     string
		questions  []ledger.Question
		resolution string
	}
	summarize := func(r *ledger.Request) outcome {
		return outcome{r.Digest(), slices.Clone(r.Questions), fmt.Sprint(r.Resolution)}
	}
	before := make([]outcome, len(requests))
	for i, r := range requests {
		before[i] = summarize(r)
	}
	if err := e.resolve(ctx, requests); err != nil {
		return err
	}
	return e.update(ctx, func(tx *ledger.Tx) error {
		for i, r := range requests {
			if reflect.DeepEqual(summarize(r), before[i]) {
				continue
			}
			// Another command may have given the request more meanwhile, which the next run resolves.
			stored, err := tx.Requests(ledger.ByID(r.ID))
			if err != nil {
				return err
			}
			if stored[0].Digest() != before[i].digest {
				*r = *stored[0]
				continue
			}
			r.Forced = r.Forced && r.Digest() == before[i].digest
			if err := errors.Join(e.pinKinds(tx, r), tx.Amend(r, e.now())); err != nil {
				return err
			}
		}
		return nil
	})
}

// Decide answers a request's questions, which are numbered from 1. The next run acts on the answers.
func (e *Engine) Decide(ctx context.Context, id string, decisions map[int]ledger.Decision) (Status, error) {
	ctx, release, err := e.lease(ctx)
	if err != nil {
		return Status{}, err
	}
	defer release()
	r, err := e.request(ctx, id)
	if err != nil {
		return Status{}, err
	}
	for number, decision := range decisions {
		if r.Status != ledger.Open || number < 1 || number > len(r.Questions) || r.Questions[number-1].Decision != ledger.Undecided {
			return Status{}, refusef("%s has no open question %d; `expunge request show %[1]s` lists them", r.ID, number)
		}
		r.Questions[number-1].Decision = decision
	}
	if err := e.update(ctx, func(tx *ledger.Tx) error { return tx.Amend(r, e.now()) }); err != nil {
		return Status{}, err
	}
	err = e.resolveAgain(ctx, []*ledger.Request{r})
	return e.status(r), err
}
