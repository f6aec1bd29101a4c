package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
)

// LiftOptions say what to release, and why.
type LiftOptions struct {
	Identifiers []match.Identifier
	// Kinds releases all of the same person's identifiers of these kinds too.
	Kinds  []string
	Reason string
}

// Lifted is a lift, and what it left suppressed.
type Lifted struct {
	ledger.Lift
	Remaining map[string]int `json:"still_suppressed"`
}

// Lift releases identifiers that a new account is to use. The person's others stay suppressed.
func (e *Engine) Lift(ctx context.Context, options LiftOptions, agree func(*Lifted) error) (*Lifted, error) {
	if err := e.checkLift(options); err != nil {
		return nil, err
	}
	if _, err := e.existingLedger(ctx); err != nil {
		return nil, err
	}
	ctx, release, err := e.lease(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	given := e.tokensOf(options.Identifiers)
	holders, err := e.holdersOf(ctx, given)
	if err != nil {
		return nil, err
	}
	theirs := map[match.KindToken]bool{} // true for those to lift
	for _, h := range holders {
		for _, token := range h.Tokens {
			theirs[token] = slices.Contains(given, token) || slices.Contains(options.Kinds, token.Kind)
		}
	}
	if at := slices.IndexFunc(given, func(token match.KindToken) bool { return !theirs[token] }); at >= 0 {
		return nil, refusef("the %s given is not suppressed, so nothing was lifted", given[at].Kind)
	}
	lifted := &Lifted{Lift: ledger.Lift{At: e.now(), Reason: options.Reason}, Remaining: map[string]int{}}
	var tokens []match.KindToken
	for _, token := range slices.SortedFunc(maps.Keys(theirs), func(a, b match.KindToken) int { return cmp.Compare(a.Kind, b.Kind) }) {
		if theirs[token] {
			tokens, lifted.Kinds = append(tokens, token), append(lifted.Kinds, token.Kind)
		} else {
			lifted.Remaining[token.Kind]++
		}
	}
	requests, err := e.liftedFrom(ctx, tokens, lifted)
	if err != nil {
		return nil, err
	}
	if err := e.refuseLiveKeys(ctx, tokens); err != nil {
		return nil, err
	}
	if err := agree(lifted); err != nil {
		return nil, err
	}
	return lifted, e.update(ctx, func(tx *ledger.Tx) error { return tx.Lift(lifted.Lift, tokens, requests) })
}

// liftedFrom names all who have the tokens, and returns their requests, which must have done their work.
func (e *Engine) liftedFrom(ctx context.Context, tokens []match.KindToken, lifted *Lifted) (requests []*ledger.Request, err error) {
	standing, err := e.holds(ctx)
	if err != nil {
		return nil, err
	}
	holders, err := e.holdersOf(ctx, tokens)
	for _, h := range holders {
		lifted.Whose = append(lifted.Whose, h.label)
		switch hold := standing.on("", h.Request); {
		case hold != nil:
			return nil, refusef("%s is under %s, and is not suppressed meanwhile; lift it once the hold has ended and `expunge run` has erased them", h.label, hold.ID)
		case h.imported():
		case h.Status == ledger.Open || !h.Superseded.IsZero():
			return nil, refusef("%s is not finished, and would no longer find all of their old data; close it with `expunge run` or `expunge sweep --repair` first", h.ID)
		default:
			requests = append(requests, h.Request)
		}
	}
	return requests, err
}

// checkWording refuses free text for the ledger that is missing, long, or names the person.
func (e *Engine) checkWording(flag, text string, theirs []match.Identifier) error {
	if strings.TrimSpace(text) == "" || len(text) > maxCaseBytes || strings.ContainsFunc(text, unicode.IsControl) {
		return refusef("this needs a %s, in one line of at most %d bytes", flag, maxCaseBytes)
	}
	if e.matcher([]*ledger.Request{{Identifiers: theirs}}).RedactText(text) != text {
		return refusef("the %s holds an identifier, and would keep it in the ledger; word it without", flag)
	}
	return nil
}

func (e *Engine) checkLift(options LiftOptions) error {
	if err := e.checkWording("--reason", options.Reason, options.Identifiers); err != nil {
		return err
	}
	for _, kind := range slices.Concat(options.Kinds, match.Person{Identifiers: options.Identifiers}.Kinds()) {
		if _, known := e.Map.Kinds[kind]; !known {
			return refusef("--kind names none of the map's identifiers")
		}
		if kind == e.Map.Person {
			return refusef("%s tells people apart, so lifting it would let the old account come back; give the new account a new one", kind)
		}
	}
	return nil
}

func (e *Engine) holdersOf(ctx context.Context, known []match.KindToken) (holders []*holder, err error) {
	tokens := match.Bare(known)
	err = e.ledger.View(ctx, func(tx *ledger.Tx) error {
		requests, err := tx.Requests(ledger.ByToken(tokens...))
		if err != nil {
			return err
		}
		people, err := tx.ImportedWith(tokens)
		holders = append(requestHolders(requests), importedHolders(people)...)
		return err
	})
	return holders, err
}
