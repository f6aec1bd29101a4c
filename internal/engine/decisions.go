package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/regime"
)

// VerifyIdentity records how the actor knows that the people are who they say, and accepts those who await nothing more.
func (e *Engine) VerifyIdentity(ctx context.Context, ids []string, how string, force bool) ([]Status, error) {
	if how = strings.TrimSpace(how); how == "" {
		return nil, refusef("say how their identity was verified, with --how")
	}
	return e.advance(ctx, ids, how, force, func(tx *ledger.Tx, r *ledger.Request) error {
		if r.Status != ledger.Submitted || r.Handling.Verified.Done() {
			return refusef("%s does not await verification; `expunge request show %[1]s` gives its state", r.ID)
		}
		e.vouch(&r.Handling, how)
		return tx.Handle(r, ledger.Confirmed, e.now())
	})
}

// Approve records the actor's agreement as a second person, and accepts those who await nothing more.
func (e *Engine) Approve(ctx context.Context, ids []string, note string, force bool) ([]Status, error) {
	return e.advance(ctx, ids, note, force, func(tx *ledger.Tx, r *ledger.Request) error {
		isActor := func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(e.Actor)) }
		switch h := &r.Handling; {
		case r.Status == ledger.Submitted && !h.Verified.Done():
			return refusef("nobody has verified the identity of %s; run `expunge request verify %[1]s --how TEXT` first", r.ID)
		case r.Status != ledger.Submitted || e.awaits(r) != Unapproved:
			return refusef("%s does not await approval; `expunge request show %[1]s` gives its state", r.ID)
		case isActor("") || isActor(h.Entered.By) || isActor(h.Verified.By):
			return refusef("%s needs the approval of somebody other than who entered it or verified the identity", r.ID)
		}
		r.Handling.NeedsApproval, r.Handling.Approved = true, e.act(note)
		return tx.Handle(r, ledger.Approved, e.now())
	})
}

func (e *Engine) advance(ctx context.Context, ids []string, note string, force bool, change func(*ledger.Tx, *ledger.Request) error) ([]Status, error) {
	requests, err := e.handle(ctx, ids, note, change)
	if err != nil {
		return nil, err
	}
	if err := e.admit(ctx, requests, RunOptions{Force: force}); err != nil {
		return nil, err
	}
	requests, err = e.load(ctx, ledger.ByID(ids...))
	return e.statuses(requests), err
}

// Extend gives a request its regime's extension. told is when the person was told of it; zero is now.
func (e *Engine) Extend(ctx context.Context, id, reason string, told time.Time) (Status, error) {
	told = cmp.Or(told, e.now()).UTC().Truncate(time.Millisecond)
	if strings.TrimSpace(reason) == "" {
		return Status{}, refusef("an extension needs the reason that the person was given, with --reason")
	}
	return e.handleOne(ctx, id, reason, func(tx *ledger.Tx, r *ledger.Request) error {
		rules, known := e.Map.Requests.Under(r.Handling.Regime)
		switch {
		case !running(r):
			return refusef("%s has ended, so its clock has stopped", r.ID)
		case !known || rules.Extension.IsZero():
			return refusef("the regime of %s allows no extension; if it should, set `extension` for %s under regimes", r.ID, r.Handling.Regime)
		case r.Handling.Extension.Done():
			return refusef("%s has been extended already, to %s, and can be only once", r.ID, r.Deadline.Format(time.DateOnly))
		case e.inFuture(told) || told.Before(startOfDay(r.Received)):
			return refusef("--told is the day on which the person was told, between receipt and today; tell them first")
		case told.After(r.Deadline):
			return refusef("the person had to be told by %s, so %s cannot be extended", r.Deadline.Format(time.DateOnly), r.ID)
		}
		r.Handling.Extension = regime.Extension{Act: e.act(reason), Told: told, FirstDeadline: r.Deadline}
		r.Deadline = rules.ExtendedDeadline(r.Received)
		return tx.Handle(r, ledger.Extended, e.now())
	})
}

// Refuse ends a request for which nothing has been changed yet, and withdraws any suppression.
func (e *Engine) Refuse(ctx context.Context, id, reason string) (Status, error) {
	if strings.TrimSpace(reason) == "" {
		return Status{}, refusef("a refusal needs the reason that the person will be given, with --reason")
	}
	return e.end(ctx, id, reason, "refused", func(tx *ledger.Tx, r *ledger.Request) error {
		if surely, perhaps := begun(r); surely || perhaps {
			return refusef("the erasure of %s has begun, so it was not refused; `expunge request cancel %[1]s` stops it", r.ID)
		}
		r.Handling.Refusal = e.act(reason)
		return tx.Refuse(r, e.now())
	})
}

// Cancel ends a request and withdraws any suppression. What was deleted stays deleted.
func (e *Engine) Cancel(ctx context.Context, id string) (Status, error) {
	return e.end(ctx, id, "", "cancelled", func(tx *ledger.Tx, r *ledger.Request) error {
		r.Handling.Cancelled = e.act("")
		return tx.Cancel(r, e.now())
	})
}

func (e *Engine) end(ctx context.Context, id, note, verb string, change func(*ledger.Tx, *ledger.Request) error) (Status, error) {
	ctx, release, err := e.lease(ctx)
	if err != nil {
		return Status{}, err
	}
	defer release()
	var underway []string
	status, err := e.handleOne(ctx, id, note, func(tx *ledger.Tx, r *ledger.Request) error {
		if !running(r) {
			return refusef("%s has ended, and can no longer be %s", r.ID, verb)
		}
		for dataset := range r.Attempts {
			if r.Latest(dataset).Unconfirmed > 0 {
				underway = append(underway, dataset)
			}
		}
		return change(tx, r)
	})
	for i := 0; i < len(underway) && err == nil; i++ {
		err = e.warnOfWorkers(ctx, underway[i], id+" is "+verb)
	}
	return status, err
}

// running reports whether a request has never ended. One that is reopened has met its deadline, or missed it, already.
func running(r *ledger.Request) bool {
	return r.Status == ledger.Submitted || r.Status == ledger.Open && !r.Reopened
}

// begun reports whether something has been done for a request, in any dataset or by any recipient,
// or else whether something may have been.
func begun(r *ledger.Request) (surely, perhaps bool) {
	for _, referral := range r.Referrals {
		surely, perhaps = surely || !referral.Asked.IsZero() || !referral.Told.IsZero(), perhaps || referral.Tries > 0
	}
	for name := range r.Attempts {
		a := r.Latest(name)
		surely, perhaps = surely || a.Rows+a.Anonymized+a.Keys > 0, perhaps || a.Unconfirmed > 0
	}
	return surely, perhaps
}

func (e *Engine) handleOne(ctx context.Context, id, note string, change func(*ledger.Tx, *ledger.Request) error) (Status, error) {
	requests, err := e.handle(ctx, []string{id}, note, change)
	if err != nil {
		return Status{}, err
	}
	return e.status(requests[0]), nil
}

// handle changes all of the requests or none, once the note that goes with the change is fit to keep.
func (e *Engine) handle(ctx context.Context, ids []string, note string, change func(*ledger.Tx, *ledger.Request) error) (requests []*ledger.Request, err error) {
	err = e.update(ctx, func(tx *ledger.Tx) error {
		if requests, err = tx.Requests(ledger.ByID(ids...)); err != nil {
			return err
		}
		if len(requests) < len(slices.Compact(slices.Sorted(slices.Values(ids)))) {
			return errNoRequest
		}
		for _, r := range requests {
			if err := cmp.Or(e.checkActor(r, r.ID), e.checkText(r, "the text for "+r.ID, note, maxNoteBytes)); err != nil {
				return err
			}
			if err := change(tx, r); err != nil {
				return err
			}
		}
		return nil
	})
	return requests, err
}
