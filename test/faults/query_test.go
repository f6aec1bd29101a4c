package faults

import (
	"database/sql"
	"path/filepath"
	"testing"
)

func TestAQueryCountsARenameThatOnlySeemedToFail(t *testing.T) {
	w := newWorld(t, scenario{sort: "files", query: true})
	trap := &trap{fault: fault{step{"table", "rename", 1}, after}}
	if w.wantSound(t, w.run(t, trap)); !trap.sprung {
		t.Error("no file was renamed")
	}
}

func TestAQueryThatCouldNotBeScheduledIsInNoBatch(t *testing.T) {
	w := newWorld(t, scenario{sort: "files", query: true})
	db, err := sql.Open("sqlite", filepath.Join(w.home, ".expunge", "ledger.db"))
	check(t, err)
	defer db.Close()
	_, err = db.Exec("CREATE TRIGGER refuse BEFORE UPDATE OF progress ON query_batches BEGIN SELECT RAISE(ABORT, 'no'); END")
	check(t, err)
	if _, err := w.expunge(w.deletion()...); err == nil {
		t.Fatal("the query was scheduled")
	}
	_, err = db.Exec("DROP TRIGGER refuse")
	check(t, err)
	w.wantSound(t, ending{code: 1})
}
