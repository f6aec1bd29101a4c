package ledger

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func TestSharedChangesStandOrFallAlone(t *testing.T) {
	for _, failing := range []int{-1, 7} {
		dir := t.TempDir()
		l, err := Connect(t.Context(), Config{Dir: filepath.Join(dir, "state"), SecretsDir: filepath.Join(dir, "secrets")})
		if err != nil {
			t.Fatal(err)
		}
		const callers = 20
		var all sync.WaitGroup
		refused, transactions := errors.New("refused"), map[*Tx]bool{}
		l.group.committing.Lock() // as if the disk were busy
		for i := range callers {
			all.Go(func() {
				ctx, _ := Attribute(t.Context(), fmt.Sprint("caller ", i))
				if err := l.Share(ctx, func(tx *Tx) error {
					transactions[tx] = true
					if err := tx.Log(Entry{Event: Acted, Subject: fmt.Sprint("caller ", i)}); err != nil || i != failing {
						return err
					}
					return refused
				}); (i == failing) != errors.Is(err, refused) || i != failing && err != nil {
					t.Errorf("caller %d got %v", i, err)
				}
			})
		}
		for waiting := 0; waiting < callers; time.Sleep(time.Millisecond) {
			l.group.mutex.Lock()
			waiting = len(l.group.waiting)
			l.group.mutex.Unlock()
		}
		l.group.committing.Unlock()
		all.Wait()

		var lines []Line
		if err := errors.Join(l.View(t.Context(), func(tx *Tx) (err error) {
			lines, err = tx.Lines(0, 100)
			return err
		}), l.Ready(t.Context()), l.Close()); err != nil {
			t.Fatal(err)
		}
		if failing < 0 && (len(transactions) != 1 || len(lines) != callers) || failing >= 0 && len(lines) != callers-1 {
			t.Errorf("%d entries in %d transactions", len(lines), len(transactions))
		}
		for _, line := range lines {
			if line.By != line.Subject || line.By == fmt.Sprint("caller ", failing) {
				t.Errorf("the log has %+v", line)
			}
		}
	}
}

func TestALostLeaseFailsOnlyItsOwnShare(t *testing.T) {
	dir := t.TempDir()
	l, err := Connect(t.Context(), Config{Dir: filepath.Join(dir, "state"), SecretsDir: filepath.Join(dir, "secrets")})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	held, release, err := l.Lease(t.Context(), "callbacks", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	leasesOf(held)[0].lose()
	change := func(tx *Tx) error { return tx.Log(Entry{Event: Acted}) }
	other := &share{ctx: t.Context(), change: change}
	l.group.waiting = append(l.group.waiting, other)
	if err := l.Share(context.WithoutCancel(held), change); !errors.Is(err, ErrLeaseLost) || !other.ended || other.err != nil {
		t.Errorf("its holder got %v, and another caller %v", err, other.err)
	}
}
