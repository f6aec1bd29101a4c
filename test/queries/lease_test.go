package queries

import (
	"database/sql"
	"testing"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

func TestNothingGoesAfterACancellationThatCouldNotWait(t *testing.T) {
	t.Setenv("EXPUNGE_LEDGER", "postgres")
	w := newWorld(t, "parquet")
	w.append(60)
	id := w.create("user_id == 5")[0]
	db, err := sql.Open("pgx", w.engine().Map.Database)
	check(t, err)
	defer db.Close()
	w.run(atOnce, func(tasks []store.Task, run func([]store.Task)) {
		// The newest lease is the one for which a cancellation waits.
		_, err := db.Exec(`SELECT pg_terminate_backend(pid, 60000) FROM (SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE locktype = 'advisory' AND datname = current_database() ORDER BY backend_start DESC LIMIT 1) newest`)
		check(t, err)
		_, err = w.engine().CancelQuery(t.Context(), id)
		check(t, err)
		run(tasks)
	})
	if w.wantRows(); w.show(id).Status != ledger.QueryCanceled {
		t.Errorf("it is %s", w.show(id).Status)
	}
}
