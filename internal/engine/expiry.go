package engine

import (
	"errors"
	"slices"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// expire removes the evidence that has outlived its retention. A request keeps it while anything is still to come of it.
func (e *Engine) expire(tx *ledger.Tx, considered ledger.Selection) error {
	if e.Map.Evidence.Retention == 0 {
		return nil
	}
	cutoff := e.now().Add(-e.Map.Evidence.Retention)
	requests, err := tx.Requests(ledger.EndedBy(cutoff).And(considered))
	for _, r := range requests {
		if e.mayExpire(r) {
			err = errors.Join(err, tx.Expire(r, e.now()))
		}
	}
	return errors.Join(err, tx.ExpireRemarks(cutoff))
}

func (e *Engine) mayExpire(r *ledger.Request) bool {
	dated := !r.Docket.Review.IsZero() || !r.Superseded.IsZero() || e.hasDatedAttempt(r)
	for _, n := range r.Referrals {
		dated = dated || n.Until.After(e.now())
	}
	return r.HeldUntil.IsZero() && (r.Status != ledger.Closed || !dated)
}

func (e *Engine) hasDatedAttempt(r *ledger.Request) bool {
	return slices.ContainsFunc(e.Map.Datasets, func(d datamap.Dataset) bool {
		last := r.Latest(d.Name)
		return inPlay(d) && last != nil && !last.Due.IsZero()
	})
}
