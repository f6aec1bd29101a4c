package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
)

// HoldOptions say what to hold: a person, or else a dataset.
type HoldOptions struct {
	Identifiers []match.Identifier
	Dataset     string
	Basis       string
	// LastDay is included.
	LastDay time.Time
}

// PlaceHold stops deletion by any route. When it returns, no deletion that it covers is under way.
func (e *Engine) PlaceHold(ctx context.Context, options HoldOptions) (*ledger.Hold, error) {
	hold := &ledger.Hold{Dataset: options.Dataset, Basis: options.Basis, Placed: e.now(), Until: dayAfter(options.LastDay)}
	if _, known := e.dataset(options.Dataset); (options.Dataset == "") == (len(options.Identifiers) == 0) || !known && options.Dataset != "" {
		return nil, refusef("a hold is on one person, as KIND=VALUE, or on one --dataset of the map")
	}
	if !hold.Until.After(e.now()) {
		return nil, refusef("a hold needs its last day, which is not past, as --until DATE; it can be extended")
	}
	if err := e.checkWording("--basis", options.Basis, options.Identifiers); err != nil {
		return nil, err
	}
	if _, err := e.Ledger(ctx); err != nil {
		return nil, err
	}
	person := &ledger.Request{}
	if options.Dataset == "" {
		drafts, err := e.draft(ctx, []Intake{{Identifiers: options.Identifiers, Received: e.now()}})
		if err != nil {
			return nil, err
		}
		// Keeping too much can be undone, so identifiers that are in question are held too.
		person = drafts[0]
		if obstacles := person.Resolution.Obstacles; len(obstacles) > 0 && len(person.Questions) == 0 {
			return nil, refusef("no hold was placed, since it would miss some of their identifiers: %s", obstacles[0].Error())
		}
		identifiers := slices.Concat(person.Identifiers, options.Identifiers)
		for _, q := range person.Questions {
			identifiers = append(identifiers, q.Identifier)
		}
		// A date or a matter's number in the basis may well equal one of their orders' numbers.
		distinctive := slices.DeleteFunc(slices.Clone(identifiers), func(id match.Identifier) bool { return e.Map.Kinds[id.Kind].Type == match.Integer })
		if err := e.checkWording("--basis", options.Basis, distinctive); err != nil {
			return nil, err
		}
		hold.Tokens = appendMissing(slices.Clone(person.Tokens), e.tokensOf(identifiers))
	}
	if err := e.update(ctx, func(tx *ledger.Tx) error {
		return errors.Join(e.pinKinds(tx, &ledger.Request{Tokens: hold.Tokens}), tx.PlaceHold(hold))
	}); err != nil {
		return nil, err
	}
	// A batch that is running sees the hold before its next step.
	ctx, release, err := e.lease(ctx)
	if err != nil {
		return hold, err
	}
	defer release()
	return hold, e.warnOfWorkers(ctx, hold.Dataset, hold.ID+" is placed")
}

// warnOfWorkers follows a change that is meant to stop deletion. It fails if a worker may not have stopped.
func (e *Engine) warnOfWorkers(ctx context.Context, dataset, done string) error {
	obstacles, err := e.settleClaims(ctx, dataset, 0)
	if len(obstacles) > 0 {
		return fmt.Errorf("%s, but %w", done, &obstacles[0])
	}
	return err
}

func appendMissing[T comparable](known, more []T) []T {
	has := map[T]bool{}
	for _, item := range known {
		has[item] = true
	}
	for _, item := range more {
		if !has[item] {
			has[item], known = true, append(known, item)
		}
	}
	return known
}

func dayAfter(day time.Time) time.Time { return day.UTC().Truncate(24*time.Hour).AddDate(0, 0, 1) }

// Holds returns every hold, oldest first.
func (e *Engine) Holds(ctx context.Context) (all []*ledger.Hold, err error) {
	l, err := e.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	err = l.View(ctx, func(tx *ledger.Tx) error {
		all, err = tx.Holds(true)
		return err
	})
	return all, err
}

// ExtendHold moves a hold's last day later.
func (e *Engine) ExtendHold(ctx context.Context, id string, lastDay time.Time) (*ledger.Hold, error) {
	return e.changeHold(ctx, id, func(tx *ledger.Tx, h *ledger.Hold) error {
		if !dayAfter(lastDay).After(h.Until) {
			return refusef("%s already lasts as long; to end it sooner, release it", h.ID)
		}
		return tx.ExtendHold(h, dayAfter(lastDay), e.now())
	})
}

// ReleaseHold ends a hold before its date. The next run erases what it has kept.
func (e *Engine) ReleaseHold(ctx context.Context, id, reason string) (*ledger.Hold, error) {
	if err := e.checkWording("--reason", reason, nil); err != nil {
		return nil, err
	}
	ctx, release, err := e.lease(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	return e.changeHold(ctx, id, func(tx *ledger.Tx, h *ledger.Hold) error { return tx.EndHold(h, reason, e.now()) })
}

func (e *Engine) changeHold(ctx context.Context, id string, change func(*ledger.Tx, *ledger.Hold) error) (hold *ledger.Hold, err error) {
	err = e.update(ctx, func(tx *ledger.Tx) error {
		standing, err := tx.Holds(false)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(standing, func(h *ledger.Hold) bool { return h.ID == id })
		if at < 0 {
			return refusef("no hold with that id is in force; `expunge hold list` shows them")
		}
		hold = standing[at]
		return change(tx, hold)
	})
	return hold, err
}

// endDueHolds ends those whose date has come. The caller holds the batch's lease.
func (e *Engine) endDueHolds(ctx context.Context) error {
	standing, err := e.holds(ctx)
	if err != nil || !slices.ContainsFunc(standing, func(h *ledger.Hold) bool { return !h.Until.After(e.now()) }) {
		return err
	}
	return e.update(ctx, func(tx *ledger.Tx) error {
		standing, err := tx.Holds(false) // one may just have been extended
		for _, h := range standing {
			if err == nil && !h.Until.After(e.now()) {
				err = tx.EndHold(h, "", e.now())
			}
		}
		return err
	})
}

// holds are those that have not been ended.
type holds []*ledger.Hold

func (e *Engine) holds(ctx context.Context) (standing holds, err error) {
	if e.principal != nil {
		return e.principal.holds(ctx)
	}
	if e.ledger == nil {
		return nil, nil
	}
	err = e.ledger.View(ctx, func(tx *ledger.Tx) error {
		standing, err = tx.Holds(false)
		return err
	})
	return standing, err
}

// on returns the longest hold on a dataset, or on the person of a request, or nil. r may be nil.
func (standing holds) on(dataset string, r *ledger.Request) (longest *ledger.Hold) {
	for _, h := range standing {
		covers := h.Dataset != "" && h.Dataset == dataset || r != nil && slices.ContainsFunc(h.Tokens, func(t match.KindToken) bool { return slices.Contains(r.Tokens, t) })
		if covers && (longest == nil || h.Until.After(longest.Until)) {
			longest = h
		}
	}
	return longest
}

// onPeople leaves out those on datasets.
func (standing holds) onPeople() holds {
	return slices.DeleteFunc(slices.Clone(standing), func(h *ledger.Hold) bool { return h.Dataset != "" })
}

// asRequests returns the holds' people, for a matcher.
func (standing holds) asRequests() (people []*ledger.Request) {
	for _, h := range standing {
		people = append(people, &ledger.Request{Tokens: h.Tokens})
	}
	return people
}
