package engine

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// inPlay reports whether requests make attempts on a dataset. One that the map records as anonymous
// or as a residual is only listed.
func inPlay(dataset datamap.Dataset) bool { return dataset.Reachable() || dataset.Gap != nil }

// searchable are the datasets to which an earlier erasure can be applied.
func (e *Engine) searchable() (datasets []datamap.Dataset, digest string) {
	sum := sha256.New()
	for _, dataset := range e.Map.Datasets {
		if dataset.Approved && dataset.Reachable() {
			datasets = append(datasets, dataset)
			fmt.Fprintf(sum, "%q %s\n", dataset.Name, dataset.Fingerprint)
		}
	}
	return datasets, fmt.Sprintf("%x", sum.Sum(nil))
}

// reopen takes up the closed requests that have an item whose date has come, and those that closed
// before a dataset came into scope. It returns every open request that is considered.
func (e *Engine) reopen(tx *ledger.Tx, considered ledger.Selection) (open []*ledger.Request, err error) {
	datasets, scope := e.searchable()
	applied, err := tx.AppliedScope()
	if err != nil {
		return nil, err
	}
	selection := ledger.InHand.And(considered)
	if applied != scope {
		selection = ledger.All
	}
	requests, err := tx.Requests(selection)
	if err != nil {
		return nil, err
	}
	for _, r := range requests {
		if e.owesMore(r, datasets) {
			if err := tx.Reopen(r, e.now()); err != nil {
				return nil, err
			}
		}
		if r.Status == ledger.Open {
			open = append(open, r)
		}
	}
	return open, tx.SetAppliedScope(scope)
}

// owesMore reports whether a closed request has never come to one of the datasets, or has an item there whose date has come.
func (e *Engine) owesMore(r *ledger.Request, datasets []datamap.Dataset) bool {
	return r.Status == ledger.Closed && len(r.Tokens) > 0 && slices.ContainsFunc(datasets, func(d datamap.Dataset) bool {
		last := current(r, d)
		return last == nil || !last.Due.IsZero() && !last.Due.After(e.now())
	})
}

// noteScope has the next run look at every closed request, if one is closing under another scope than the last run's.
func (e *Engine) noteScope(tx *ledger.Tx) error {
	_, scope := e.searchable()
	applied, err := tx.AppliedScope()
	if err != nil || applied == scope || applied == "" {
		return err
	}
	return tx.SetAppliedScope("")
}
