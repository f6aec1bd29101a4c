package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// ReviewResiduals takes up again the requests whose residuals in a dataset have ended without a
// date, as a vault's do when a master key is retired. The next Run verifies them and certifies anew.
func (e *Engine) ReviewResiduals(ctx context.Context, dataset datamap.Dataset) (taken int, err error) {
	ctx, release, err := e.lease(ctx)
	if err != nil {
		return 0, err
	}
	defer release()
	requests, err := e.load(ctx, ledger.All)
	if err != nil {
		return 0, err
	}
	requests = slices.DeleteFunc(requests, func(r *ledger.Request) bool {
		last := r.Latest(dataset.Name)
		return r.Status == ledger.Cancelled || last == nil || !settled(last) || len(last.Residuals) == 0
	})
	if len(requests) == 0 {
		return 0, nil
	}
	findings, err := e.Open(dataset.Spec).Find(ctx, store.Search{Matcher: e.matcher(requests)})
	if err != nil {
		return 0, err
	}
	remains := map[match.Subject]bool{}
	for _, residual := range findings.Residuals {
		for _, subject := range residual.Subjects {
			remains[subject] = true
		}
	}
	err = e.update(ctx, func(tx *ledger.Tx) error {
		for subject, r := range requests {
			if remains[match.Subject(subject)] {
				continue
			}
			if taken++; r.Status == ledger.Closed {
				if err := tx.Reopen(r, e.now()); err != nil {
					return err
				}
			}
			if err := e.restart(tx, r, []string{dataset.Name}); err != nil {
				return err
			}
		}
		return nil
	})
	return taken, err
}

// refuseLiveKeys keeps tokens from being lifted while a vault has a key for one. The new account
// would get that key, and the old one's values could be read for ever.
func (e *Engine) refuseLiveKeys(ctx context.Context, tokens []match.KindToken) error {
	for _, dataset := range e.Map.Datasets {
		if dataset.Vault == nil {
			continue
		}
		findings, err := e.Open(dataset.Spec).Find(ctx, store.Search{Matcher: e.matcher([]*ledger.Request{{Tokens: tokens}})})
		if err != nil {
			return fmt.Errorf("%s: %w", dataset.Name, err)
		}
		if slices.ContainsFunc(findings.Hits, func(hit store.Hit) bool { return hit.Live }) {
			return refusef("%s still has their key, which the new account would inherit; once no hold keeps it, destroy it with `expunge run` or `expunge sweep --repair`", dataset.Name)
		}
	}
	return nil
}
