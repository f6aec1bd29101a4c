package main

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

func TestServersShareALedgerThroughAKillAndLostConnections(t *testing.T) {
	db, first := postgres.New(t), newDesk(t, 2, 20_000)
	first.killUnderLoad(5)
	first.output("ledger", "move", "--yes", db.URI)
	second := &desk{TB: t, dir: t.TempDir(), token: first.token, client: first.client}
	second.people.Store(10_000)
	text, err := os.ReadFile(filepath.Join(first.dir, "expunge.yaml"))
	check(t, err)
	check(t, os.CopyFS(filepath.Join(second.dir, ".expunge-secrets"), os.DirFS(filepath.Join(first.dir, ".expunge-secrets"))))
	check(t, os.Symlink(filepath.Join(first.dir, "lake"), filepath.Join(second.dir, "lake")))
	for _, d := range []*desk{first, second} {
		check(t, os.WriteFile(filepath.Join(d.dir, "expunge.yaml"), fmt.Appendf(text, "\nstate: '%s'", db.URI), 0o666))
		d.start()
	}

	var load sync.WaitGroup
	load.Go(func() {
		for n := range 60 {
			if second.submit(time.Now()); n%20 == 10 {
				if _, err := db.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'expunge' AND datname = current_database()"); err != nil {
					t.Error(err)
				}
			}
		}
	})
	first.killUnderLoad(100)
	if load.Wait(); second.count() < 50 {
		t.Errorf("the second server acknowledged only %d of 60", second.count())
	}
	for deadline := time.Now().Add(2 * time.Minute); requestID.MatchString(second.output("request", "list", "--open")); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server that was left did not finish them all")
		}
	}
	check(t, second.process.Process.Signal(os.Interrupt))
	check(t, second.process.Wait())
	first.wantNoneLost()
	second.wantNoneLost()
	second.output("verify")
}
