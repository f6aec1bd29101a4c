package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

var keepsArriving = store.Obstacle{
	Cause:  "their rows came back twice while they were being erased",
	Remedy: "stop the job that writes them",
	Failed: true,
}

// verify reads the dataset afresh for those who were purged. Somebody who is found starts over,
// or on the last round is told where.
func (p *pass) verify(ctx context.Context, lastRound bool) error {
	g := p.group(func(it *item) bool {
		return it.free() && (it.Phase == ledger.Purged || p.entry.Observe && it.Phase != ledger.Verified) && !p.awaitUpstream(it)
	})
	if len(g.items) == 0 {
		return nil
	}
	if left, err := p.workersHaveLeft(ctx, g); !left {
		return err
	}
	seen, err := p.seenFiles(ctx, p.entry.Name, confirmSeen)
	if err != nil {
		return err
	}
	search, end := p.search("Verifying", g, true)
	if len(seen.before) > 0 {
		search.Memory = seen
	}
	findings, err := p.dataset.Find(ctx, search)
	end()
	if err != nil {
		g.fail(err)
		return ctx.Err()
	}
	g.obstruct(findings.Obstacles...)
	g.leave(findings.Residuals)
	found := map[*item]bool{}
	for _, hit := range findings.Hits {
		for subject := range hit.Subjects {
			it := g.items[subject]
			if keptByHold(it.Attempt, hit) {
				continue
			}
			if it.startOver(); (lastRound || p.entry.Observe) && it.free() {
				it.Obstacles = append(it.Obstacles, p.stillThere(hit))
			}
			found[it] = true
		}
	}
	for _, it := range g.items {
		if it.free() && !found[it] {
			if it.Phase, it.Verified, it.Coverage = ledger.Verified, p.now(), &findings.Coverage; it.Hold != "" {
				continue // the purge is still to come
			}
			it.Taint = nil
			// Where we may only look, there was nothing to do before looking.
			it.Deleted, it.Purged = cmp.Or(it.Deleted, it.Verified), cmp.Or(it.Purged, it.Verified)
		}
	}
	if g.items[0].query != nil { // it looked for nobody, and so the files are as well known as before
		return nil
	}
	return p.saveSeen(ctx, p.entry.Name, seen)
}

func (p *pass) stillThere(hit store.Hit) store.Obstacle {
	switch {
	case p.entry.Observe:
		return observed
	case hit.Live && hit.Rows > 0:
		return keepsArriving
	default:
		return store.Obstacle{
			Path:   hit.Path,
			Cause:  fmt.Sprintf("verification still finds them in its %s", hit.Place),
			Remedy: "`expunge find` lists every place; remove them at their source",
		}
	}
}
