package engine

import (
	"context"
	"strings"
	"testing"

	"github.com/expunge-dev/expunge/internal/ledger"
)

func TestACancellationSaysThatAWorkerMayStillWrite(t *testing.T) {
	w := newWorld(t, 1, 2)
	w.add("2")
	w.fail = context.DeadlineExceeded
	w.runAfter(0)
	_, release, err := w.ledger.Lease(t.Context(), ledger.WorkerLease("frozen"), nil)
	w.check(err)
	defer release()
	w.check(w.update(t.Context(), func(tx *ledger.Tx) error { return tx.AddClaim(&ledger.Claim{Dataset: "t", Worker: "frozen"}) }))

	requests, err := w.Requests(t.Context())
	w.check(err)
	if _, err := w.Cancel(t.Context(), requests[0].ID); err == nil || !strings.Contains(err.Error(), "is cancelled, but worker frozen") {
		t.Errorf("got %v", err)
	}
	w.want(ids{1, 2}, nil, Cancelled)
}
