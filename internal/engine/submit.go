package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/regime"
)

// newRequest returns an intake as a request, with its clock running. It has no identifiers yet.
func (e *Engine) newRequest(in Intake, vouched bool) *ledger.Request {
	rules, _ := e.Map.Requests.Under(in.Regime) // tidy has checked it
	r := &ledger.Request{Case: in.Case, Received: in.Received, Deadline: rules.Deadline(in.Received)}
	r.Handling.SetGround(rules, cmp.Or(in.Ground, regime.Asked))
	r.Handling.Entered, r.Handling.NeedsApproval = e.act(""), e.Map.Requests.Approval && !in.synthetic
	if vouched {
		e.vouch(&r.Handling, in.VerifiedHow)
	}
	if in.synthetic {
		r.Handling.GraceUntil = time.Time{}
	}
	return r
}

func (e *Engine) act(note string) regime.Act { return regime.Act{At: e.now(), By: e.Actor, Note: note} }

// vouch starts the grace period too, so that a backdated receipt cannot shorten it.
func (e *Engine) vouch(h *regime.Handling, how string) {
	if h.Verified = e.act(how); e.Map.Requests.Grace > 0 {
		h.GraceUntil = e.now().Add(e.Map.Requests.Grace)
	}
}

// awaits returns what a request must still have before anybody is suppressed, or "".
func (e *Engine) awaits(r *ledger.Request) State {
	h := &r.Handling
	switch {
	case !h.Verified.Done():
		return Unverified
	case (h.NeedsApproval || e.Map.Requests.Approval && r.Status == ledger.Submitted) && !h.Approved.Done():
		return Unapproved
	case h.GraceUntil.After(e.now()):
		return Grace
	default:
		return ""
	}
}

// Receive starts the clock for people whose identity nobody has verified yet. It reads no dataset.
func (e *Engine) Receive(ctx context.Context, intakes []Intake, options Options) ([]Status, error) {
	return e.takeIn(ctx, intakes, options, false)
}

// Submit is Receive for people whom the actor vouches for. Admit or Run then resolves, guards and suppresses them.
func (e *Engine) Submit(ctx context.Context, intakes []Intake, options Options) ([]Status, error) {
	return e.takeIn(ctx, intakes, options, true)
}

func (e *Engine) takeIn(ctx context.Context, intakes []Intake, options Options, vouched bool) ([]Status, error) {
	intakes, err := e.tidy(intakes)
	if err != nil {
		return nil, err
	}
	drafts := make([]*ledger.Request, len(intakes))
	for i, in := range intakes {
		drafts[i] = e.newRequest(in, vouched)
	}
	return e.Add(ctx, &Plan{intakes: intakes, drafts: drafts, options: options, unresolved: true})
}

// submit records a draft that may not be accepted yet, with only the identifiers that were given.
func (e *Engine) submit(tx *ledger.Tx, given []match.Identifier, draft *ledger.Request) (*ledger.Request, error) {
	r := &ledger.Request{Case: draft.Case, Received: draft.Received, Deadline: draft.Deadline, Deep: draft.Deep, Handling: draft.Handling, Identifiers: given}
	return r, errors.Join(e.pinKinds(tx, r), tx.Receive(r, e.now()))
}

// submitted returns the request that an intake repeats, among those not yet accepted. Vouching for
// some identifiers says nothing of others, so an unverified request that has more is not the same.
func (index requestIndex) submitted(given []match.Identifier, vouched bool) *ledger.Request {
	for _, r := range index.waiting[given[0]] {
		if r.Status == ledger.Submitted && len(without(given, r.Identifiers)) == 0 && (len(given) == len(r.Identifiers) || !vouched || r.Handling.Verified.Done()) {
			return r
		}
	}
	return nil
}

// repeat records that a request has been made again. The clock runs from the earlier receipt.
func (e *Engine) repeat(tx *ledger.Tx, r, again *ledger.Request) error {
	h, changed := &r.Handling, r.Case == "" && again.Case != ""
	r.Case = cmp.Or(r.Case, again.Case)
	other := again.Received
	if other.Before(r.Received) {
		r.Received, other, changed = other, r.Received, true
		e.setDeadline(r)
	}
	sameDay := func(t time.Time) bool { return startOfDay(t).Equal(startOfDay(other)) }
	// The maker of an order may cancel a request that nobody has repeated, so there even the same day counts.
	orders, err := tx.CountOrders(r)
	if err == nil && again.Deep && !r.Deep {
		err = tx.Deepen(r)
	}
	if err != nil {
		return err
	}
	if (orders > 0 || !sameDay(r.Received)) && !slices.ContainsFunc(h.Repeated, sameDay) {
		h.Repeated, changed = append(h.Repeated, other), true
	}
	switch vouched := again.Handling.Verified; {
	case vouched.Done() && h.Inactive.Policy != "" && !h.Verified.Done():
		// They have now asked, so coming back no longer cancels it.
		h.Verified, h.Approved, h.Ground, h.GroundText, changed = vouched, again.Handling.Approved, again.Handling.Ground, again.Handling.GroundText, true
	case vouched.Done() && !h.Verified.Done():
		h.Verified, h.GraceUntil, changed = vouched, again.Handling.GraceUntil, true
	}
	if !changed {
		return nil
	}
	return tx.Handle(r, ledger.Repeated, e.now())
}

// setDeadline follows a receipt that was earlier than had been thought. An extension then
// stands only if the person was still told in time.
func (e *Engine) setDeadline(r *ledger.Request) {
	rules, known := e.Map.Requests.Under(r.Handling.Regime)
	if !known {
		rules, _ = e.Map.Requests.Under("")
	}
	r.Deadline = rules.Deadline(r.Received)
	if extension := &r.Handling.Extension; extension.Told.After(r.Deadline) {
		*extension = regime.Extension{}
	} else if extension.Done() {
		extension.FirstDeadline, r.Deadline = r.Deadline, rules.ExtendedDeadline(r.Received)
	}
}

func startOfDay(t time.Time) time.Time { return t.Truncate(24 * time.Hour) }
