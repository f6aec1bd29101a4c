package engine

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// A transaction renews so many glances: few enough that intake, or a page, hardly waits for it.
const (
	renewedForPage = 100
	renewedAtOnce  = 250
)

// CatchUp brings counts and figures up to date with all that has changed. Pages do a little of that themselves.
func (e *Engine) CatchUp(ctx context.Context) error {
	for first := true; ; first = false {
		// A server with another map starts the work again each time, so it would never end.
		if done, err := e.renew(ctx, renewedAtOnce); err != nil || !done.behind || done.rebased && !first {
			return err
		}
	}
}

// renewal says whether stale glances remain, and whether the renewal before it went by another map.
type renewal struct{ behind, rebased bool }

// renew replaces some stale glances. If none is stale, it writes nothing.
func (e *Engine) renew(ctx context.Context, most int) (done renewal, err error) {
	if err := e.view(ctx, func(tx *ledger.Tx) error {
		glances, err := e.glances(tx, e.now())
		if err == nil {
			done.behind, err = glances.AnyStale()
		}
		return err
	}); err != nil || !done.behind {
		return done, err
	}
	err = e.update(ctx, func(tx *ledger.Tx) (err error) {
		g := glancer{Engine: e, at: e.now()}
		g.searched, _ = e.searchable()
		if g.batch, err = tx.LastBatch(); err != nil {
			return err
		}
		glances, err := e.glances(tx, g.at)
		if err != nil {
			return err
		}
		done.rebased = glances.Rebased
		if err = glances.Renew(most, g.glance); err == nil {
			done.behind, err = glances.AnyStale()
		}
		return err
	})
	return done, err
}

func (e *Engine) view(ctx context.Context, read func(*ledger.Tx) error) error {
	l, err := e.Ledger(ctx)
	if err != nil {
		return err
	}
	return l.View(ctx, read)
}

// glances go by the map's text, and by what lineage and schemas have added to it.
func (e *Engine) glances(tx *ledger.Tx, now time.Time) (*ledger.Glances, error) {
	parts := []string{e.Map.Digest}
	for _, d := range e.Map.Datasets {
		parts = append(parts, fmt.Sprint(d.Name, d.Fingerprint, d.Approved, d.Gap != nil, d.PurgeAfter))
	}
	return tx.Glances(shortDigest(parts), now)
}

// worrying returns the unfinished requests that may have an alert.
func (e *Engine) worrying(tx *ledger.Tx) ([]*ledger.Request, error) {
	glances, err := e.glances(tx, e.now())
	if err != nil {
		return nil, err
	}
	return tx.Requests(ledger.Unfinished.And(glances.Worrying()))
}

// considered selects the requests that a run looks at.
func (e *Engine) considered(ctx context.Context, options RunOptions) (selection ledger.Selection, err error) {
	if !options.DueOnly || options.Now || options.PurgeNow {
		return ledger.All, nil
	}
	if err := e.CatchUp(ctx); err != nil {
		return selection, err
	}
	return e.mayBeDue(ctx)
}

func (e *Engine) mayBeDue(ctx context.Context) (selection ledger.Selection, err error) {
	err = e.view(ctx, func(tx *ledger.Tx) error {
		glances, err := e.glances(tx, e.now())
		if err == nil {
			selection, err = glances.Due()
		}
		return err
	})
	return selection, err
}

type glancer struct {
	*Engine
	// at is no later than any reading of the clock by which a glance is made.
	at       time.Time
	batch    time.Time
	searched []datamap.Dataset
}

func (g glancer) glance(r *ledger.Request) ledger.Glance {
	s := g.status(r)
	glance := ledger.Glance{State: string(s.State), Queued: r.Status == ledger.Open && queuedAfter(g.batch, r), Due: g.hasWork(r), Removed: s.Rows, Figures: absenceFigures(r)}
	if s.Open {
		glance.Worrying = slices.ContainsFunc(g.errands([]*ledger.Request{r}), func(errand Errand) bool { return errand.IsTask() || len(errand.Obstacles) > 0 })
		for _, check := range worries {
			glance.Worrying = glance.Worrying || check(g.Engine, r, s) != ""
		}
	}
	for _, d := range s.Datasets {
		if d.Rows > 0 && d.Deleted.After(glance.RemovedAt) {
			glance.RemovedAt = d.Deleted
		}
	}
	turns := g.turns(r, s)
	for _, residual := range g.residualsOf(r, s) {
		glance.Figures, turns = append(glance.Figures, residual.figure()), append(turns, residual.Until)
	}
	for _, turn := range turns {
		if turn.After(g.at) {
			glance.Stale = earliest(glance.Stale, turn.Add(time.Millisecond-1).Truncate(time.Millisecond))
		}
	}
	return glance
}

// hasWork reports whether Run would do anything for a request. It may err only towards yes.
func (g glancer) hasWork(r *ledger.Request) bool {
	switch {
	case r.Status == ledger.Submitted:
		return g.awaits(r) == ""
	case r.Status != ledger.Open:
		retention := g.Map.Evidence.Retention
		return r.InHand() && (g.owesMore(r, g.searched) || g.asksAgain(r)) ||
			retention != 0 && !r.EvidenceGone() && !r.Ended.Add(retention).After(g.now()) && g.mayExpire(r)
	case queuedAfter(g.batch, r):
		return !g.batchAfter(g.batch).After(g.now()) || g.pressed(r, g.batchAfter(g.batch))
	}
	return g.anythingDue(r, RunOptions{}) || g.finished(r) || revocable(r) || slices.ContainsFunc(g.Map.Recipients, func(to datamap.Recipient) bool {
		n := g.referral(r, to)
		waitsForOwner := RecipientStatus{Referral: n}.IsTask() && len(givenTo(to, r)) > 0
		return !reflect.DeepEqual(n, r.Referrals[to.Name]) || n.Outstanding() && !n.Due.After(g.now()) && !waitsForOwner
	})
}

// turns are the times at which a request's state, its work or its alerts can change by themselves.
func (g glancer) turns(r *ledger.Request, s Status) []time.Time {
	turns := []time.Time{r.Ended.Add(g.Map.Evidence.Retention)}
	if s.Open {
		passed := r.Deadline.Add(time.Millisecond)
		turns = append(turns, r.Handling.GraceUntil, passed, passed.Add(-g.Map.Alerts.DueWithin), g.idleSince(r, s).Add(g.Map.Alerts.StalledAfter))
	}
	if r.Status == ledger.Open && queuedAfter(g.batch, r) {
		turns = append(turns, g.batchAfter(g.batch))
	}
	for name := range r.Attempts {
		turns = append(turns, r.Latest(name).Due)
	}
	for name, n := range r.Referrals {
		to, _ := g.recipient(name)
		turns = append(turns, n.Due, n.Until, n.Asked.Add(to.AnswerWithin))
	}
	return turns
}
