package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// purge removes the remaining copies of those whose wait is over. One who is blocked elsewhere in
// the dataset is purged as far as can be, and stays blocked.
func (p *pass) purge(ctx context.Context, thorough bool) error {
	for stale := 1; ; {
		g := p.group(func(it *item) bool { return it.purgeable })
		if len(g.items) == 0 {
			return nil
		}
		search, end := p.search("Purging", g, thorough)
		purge, err := p.dataset.PlanPurge(ctx, search, store.History{Taint: g.tainted(), WritersIdle: p.options.PurgeNow})
		end()
		if err == nil {
			if p.holdBack(g, purge, thorough) {
				continue
			}
			if err := cmp.Or(p.save(ctx, g.taint(purge.Taint)), p.checkHolds(ctx)); err != nil {
				return err
			}
			var kept bool
			if kept, err = p.keepHistory(ctx, g, purge); kept {
				continue
			}
			if err == nil && purge.State != nil {
				if err := ledger.Fence(ctx); err != nil {
					return err
				}
				err = p.dataset.Purge(ctx, purge)
			}
		}
		if errors.Is(err, store.ErrStale) && stale < maxPlans {
			stale++
			continue
		}
		p.recordPurged(g, purge, err)
		return ctx.Err()
	}
}

// holdBack takes out of the purge those who are live again, and those whose wait is not over.
// If there are any, the purge must be planned again without them.
func (p *pass) holdBack(g group, purge *store.Purge, lastRound bool) (held bool) {
	live, _ := liveRows(&purge.Findings)
	for subject := range live {
		it := g.items[subject]
		if it.startOver(); lastRound && it.free() {
			it.Obstacles = append(it.Obstacles, keepsArriving)
		}
	}
	if len(live) > 0 || len(purge.Loses) == 0 || p.options.PurgeNow {
		return len(live) > 0
	}
	wait := max(p.entry.PurgeAfter, purge.Retention)
	for _, it := range g.involvedIn(purge) {
		if due := it.Deleted.Add(wait); due.After(p.now()) {
			it.Due, it.purgeable, held = due, false, true
		}
	}
	return held
}

// involvedIn returns those for whose sake a purge costs history. If it does not say, that is everybody.
func (g group) involvedIn(purge *store.Purge) []*item {
	subjects := store.SubjectsOf(purge.Hits)
	for _, taint := range slices.Concat(purge.Taint, g.tainted()) {
		if taint.Subjects == nil {
			return g.items
		}
		subjects = append(subjects, taint.Subjects...)
	}
	if subjects == nil {
		return g.items
	}
	return g.of(match.Union(subjects))
}

func (p *pass) recordPurged(g group, purge *store.Purge, err error) {
	if err != nil {
		g.fail(err)
	} else {
		g.obstruct(purge.Obstacles...)
		g.leave(purge.Residuals)
	}
	for _, it := range g.items {
		it.purgeable = false
		if it.free() {
			it.Phase, it.Purged = ledger.Purged, p.now()
		}
	}
}

// leave records residuals, and makes each attempt due again when the first of its own ends.
func (g group) leave(residuals []store.Residual) {
	for _, residual := range residuals {
		for _, it := range g.of(residual.Subjects) {
			if !slices.ContainsFunc(it.Residuals, func(r store.Residual) bool { return r.What == residual.What && r.Until.Equal(residual.Until) }) {
				it.Residuals = append(it.Residuals, residual)
			}
			it.Due = earliest(it.Due, residual.Until)
		}
	}
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
