package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
)

func TestALeaseHasOneHolder(t *testing.T) {
	onBoth(t, func(t *testing.T, newConfig func(*testing.T) Config) {
		config := newConfig(t)
		l, other := connect(t, config), connect(t, config)
		taken := func(by *Ledger, name string) bool {
			ctx, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			_, release, err := by.Lease(ctx, name, giveUp)
			if err == nil {
				release()
			} else if !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
			return err != nil
		}
		_, release, err := l.Lease(t.Context(), BatchLease, nil)
		if must(t, err); !taken(l, BatchLease) || !taken(other, BatchLease) || taken(other, "alerts") {
			t.Error("a lease does not keep out just those who ask for it")
		}
		_, next, err := other.Lease(t.Context(), BatchLease, release)
		must(t, err)
		if next(); taken(l, BatchLease) {
			t.Error("the lease outlasted its release")
		}
	})
}

const endLeases = "SELECT pg_terminate_backend(pid, 10000) FROM pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"

func TestALostLeaseStopsItsWork(t *testing.T) {
	config, db := withDatabase(t)
	l := connect(t, config)
	held, release, err := l.Lease(t.Context(), BatchLease, nil)
	must(t, err, Fence(held))
	defer release()
	_, err = db.Exec(endLeases)
	must(t, err)
	<-held.Done()
	for _, err := range []error{held.Err(), Fence(held), l.Update(context.WithoutCancel(held), func(tx *Tx) error { return tx.set("stale", "write") })} {
		if !errors.Is(err, ErrLeaseLost) {
			t.Errorf("got %v", err)
		}
	}
	_, err = accept(t, l, "a@example.com") // which is under no lease
	must(t, err)
}

func TestAHolderGivesUpOnASilentServer(t *testing.T) {
	l := connect(t, inPostgres(t))
	l.dialect.(*server).heartbeat = 400 * time.Millisecond
	held, release, err := l.Lease(t.Context(), "any", nil)
	must(t, err)
	defer release()
	backend := int(leasesOf(held)[0].lock.(*sessionLock).conn.PgConn().PID())
	for lines(t, l.db, fmt.Sprintf("SELECT pid FROM pg_stat_activity WHERE pid = %d AND query LIKE '%%ping'", backend)) == nil {
		time.Sleep(50 * time.Millisecond)
	}
	must(t, held.Err(), syscall.Kill(backend, syscall.SIGSTOP))
	<-held.Done()
	if must(t, syscall.Kill(backend, syscall.SIGCONT)); !errors.Is(held.Err(), ErrLeaseLost) {
		t.Errorf("it ended with %v", held.Err())
	}
}

// Across a broken network, the holder would not hear that its connection had ended.
func TestAHolderThatHasNotNoticedIsFenced(t *testing.T) {
	config, db := withDatabase(t)
	l := connect(t, config)
	write := func(tx *Tx) error { return tx.set("stale", "write") }
	for name, try := range map[string]func(context.Context) error{
		"an update": func(ctx context.Context) error { return l.Update(ctx, write) },
		"a share":   func(ctx context.Context) error { return l.Share(ctx, write) },
		"a view":    func(ctx context.Context) error { return l.View(ctx, func(*Tx) error { return nil }) },
		"a fence":   Fence,
	} {
		held, release, err := l.Lease(t.Context(), BatchLease, nil)
		must(t, err)
		inner, releaseInner, err := connect(t, inSQLite(t)).Lease(held, BatchLease, nil) // as in a replay
		must(t, err)
		session := leasesOf(held)[0].lock.(*sessionLock)
		session.stop()
		<-session.stopped
		_, err = db.Exec(endLeases)
		must(t, err, held.Err())
		if err := try(inner); !errors.Is(err, ErrLeaseLost) || !errors.Is(inner.Err(), ErrLeaseLost) {
			t.Errorf("%s gave %v, and left the context with %v", name, err, inner.Err())
		}
		releaseInner()
		release()
	}
	if written := lines(t, l.db, "SELECT value FROM settings WHERE name = 'stale'"); written != nil {
		t.Error("the stale write was kept")
	}
}

func TestTheNextHolderWaitsForTheLastOnesUpdate(t *testing.T) {
	config, db := withDatabase(t)
	l, other := connect(t, config), connect(t, config)
	held, release, err := l.Lease(t.Context(), BatchLease, nil)
	must(t, err)
	defer release()
	seen := make(chan string, 1)
	must(t, l.Update(held, func(tx *Tx) error {
		_, err := db.Exec("SELECT pg_terminate_backend($1, 10000)", leasesOf(held)[0].lock.(*sessionLock).conn.PgConn().PID())
		go func() {
			var last string
			if ctx, release, err := other.Lease(t.Context(), BatchLease, nil); err == nil {
				_ = other.View(ctx, func(tx *Tx) (err error) { last, err = tx.setting("last"); return err })
				release()
			}
			seen <- last
		}()
		for len(seen) == 0 && lines(t, db.DB, "SELECT pid FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()") == nil {
			time.Sleep(5 * time.Millisecond)
		}
		return errors.Join(err, tx.set("last", "word"))
	}))
	if <-seen != "word" {
		t.Error("the next holder began before the last one's update had ended")
	}
}

func TestASnapshotIsMappedOnlyUnderTheLease(t *testing.T) {
	l := connect(t, inSQLite(t))
	person := &Imported{Received: time.Now()}
	for n := range 1<<15 + 1 {
		person.Tokens = append(person.Tokens, l.Secrets.Token.Token(match.Identifier{Kind: "email", Value: fmt.Sprint(n)}))
	}
	must(t, l.Update(t.Context(), func(tx *Tx) error { return tx.Import([]*Imported{person}, time.Now()) }))
	mappings := func() int {
		maps, err := os.ReadFile("/proc/self/maps")
		if err != nil {
			t.Skip("this system does not list a process's mappings")
		}
		return strings.Count(string(maps), filepath.Join(l.config.Dir, snapshotFile))
	}
	ctx, release, err := l.Lease(t.Context(), BatchLease, nil)
	must(t, err)
	_, first := l.List(ctx, false)
	list, second := l.List(ctx, false)
	_, size, third := l.ListSize(t.Context())
	if must(t, first, second, third); mappings() != 1 || size != list.Len() || !list.Get(&person.Tokens[0].Token).Suppressed() {
		t.Errorf("there are %d mappings, of a list of %d", mappings(), size)
	}
	if release(); mappings() != 0 {
		t.Error("a mapping outlasted the lease")
	}
}
