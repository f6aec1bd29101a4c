package ledger

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/store"
)

// Claim says that a worker may be writing to a dataset.
type Claim struct {
	ID, Dataset, Worker string
	// Upload, if set, is the last that the worker began. It is sealed.
	Upload *blob.Object
}

// WorkerLease names the lease that a worker holds for as long as it lives, even if it hangs.
func WorkerLease(worker string) string { return "worker-" + worker }

// AddClaim gives a claim its ID.
func (tx *Tx) AddClaim(c *Claim) error {
	c.ID = rand.Text()
	return tx.exec("INSERT INTO claims VALUES (?, ?, ?, NULL, NULL)", c.ID, c.Dataset, c.Worker)
}

// NoteUpload sets a claim's Upload.
func (tx *Tx) NoteUpload(claim string, upload blob.Object) error {
	packed, err := store.Pack(upload)
	if err != nil {
		return err
	}
	key := tx.newRowKey(claim)
	sealed, err := tx.sealUnder(claim, key, packed)
	if err != nil {
		return err
	}
	return tx.exec("UPDATE claims SET sealing_key = ?, upload = ? WHERE id = ?", key, sealed, claim)
}

// DropClaim ends a claim.
func (tx *Tx) DropClaim(id string) error { return tx.exec("DELETE FROM claims WHERE id = ?", id) }

// CountClaims returns how many a worker has, and how many there are.
func (tx *Tx) CountClaims(worker string) (own, all int64, err error) {
	err = tx.each("SELECT count(*) FILTER (WHERE worker = ?), count(*) FROM claims", []any{worker}, []any{&own, &all}, func() error { return nil })
	return own, all, err
}

// Claims returns them all.
func (l *Ledger) Claims(ctx context.Context) (claims []Claim, err error) {
	err = l.View(ctx, func(tx *Tx) error {
		var c Claim
		var key, sealed []byte
		return tx.each("SELECT id, dataset, worker, sealing_key, upload FROM claims ORDER BY worker", nil, []any{&c.ID, &c.Dataset, &c.Worker, &key, &sealed}, func() error {
			if c.Upload = nil; len(sealed) > 0 {
				packed, err := tx.openUnder(c.ID, key, sealed)
				if err == nil {
					c.Upload, err = store.Unpack[*blob.Object](packed)
				}
				if err != nil {
					return err
				}
			}
			claims = append(claims, c)
			return nil
		})
	})
	return claims, err
}

// AwaitClaims waits, for a time, until no living worker has a claim on a dataset, or on any if that is "".
// It returns the claims that remain: those of the living, and those of the dead.
func (l *Ledger) AwaitClaims(ctx context.Context, dataset string, patience time.Duration) (living, dead []Claim, err error) {
	gone := map[string]bool{}
	for deadline := time.Now().Add(patience); ; {
		claims, err := l.Claims(ctx)
		if err != nil {
			return nil, nil, err
		}
		living, dead = nil, nil
		again, asked := false, ""
		for _, c := range slices.DeleteFunc(claims, func(c Claim) bool { return dataset != "" && c.Dataset != dataset }) {
			if gone[c.Worker] {
				dead = append(dead, c)
				continue
			}
			if living = append(living, c); c.Worker == asked {
				continue
			}
			asked = c.Worker
			held, err := l.Held(ctx, WorkerLease(c.Worker))
			if err != nil {
				return nil, nil, err
			}
			// Its claims are read again, since it may have changed them before it died.
			gone[c.Worker], again = !held, again || !held
		}
		if again {
			continue
		}
		if len(living) == 0 || time.Now().After(deadline) {
			return living, dead, nil
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Held reports whether somebody has a lease.
func (l *Ledger) Held(ctx context.Context, name string) (held bool, err error) {
	asking, giveUp := context.WithCancel(ctx)
	defer giveUp()
	_, release, err := l.Lease(asking, name, func() { held = true; giveUp() })
	if err == nil {
		release()
		return false, nil
	}
	if held {
		return true, nil
	}
	return false, err
}
