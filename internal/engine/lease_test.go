package engine

import (
	"errors"
	"testing"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

func TestABatchThatLosesItsLeaseChangesNothingMore(t *testing.T) {
	for step, left := range map[string]struct{ live, history ids }{
		"Run":       {ids{1, 2}, nil},
		"PlanPurge": {ids{1}, ids{2}},
	} {
		w, db := newWorld(t, 1, 2), postgres.New(t)
		w.Map.Database = db.URI
		w.add("2")
		w.before = func(call string) {
			if call != step {
				return
			}
			if _, err := db.Exec("SELECT pg_terminate_backend(pid, 10000) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database()"); err != nil {
				t.Error(err)
			}
		}
		if _, err := w.Engine.Run(t.Context(), RunOptions{PurgeNow: true}); !errors.Is(err, ledger.ErrLeaseLost) {
			t.Errorf("after a loss in %s, the batch gave %v", step, err)
		}
		requests, err := w.Requests(t.Context())
		w.check(err)
		if w.want(left.live, left.history, requests[0].State); !requests[0].Open {
			t.Errorf("after a loss in %s, the request closed", step)
		}
		w.before = nil
		_, err = w.Engine.Run(t.Context(), RunOptions{PurgeNow: true})
		w.check(err)
		if closed := w.want(ids{1}, nil, Closed)[0]; closed.Rows != 1 {
			t.Errorf("after a loss in %s, %d rows were counted", step, closed.Rows)
		}
	}
}
