package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"
)

// Moved is the event of the ledger's arrival in another database.
const Moved Event = "moved"

// The settings of a move. A ledger that has either of the first two can be neither read nor written.
const (
	movedTo      = "moved_to"
	arrivingFrom = "arriving_from"
	moveID       = "move" // which ties the two ends together
)

// marks are a ledger's settings of a move, by name.
type marks map[string]string

func (tx *Tx) marks() (marks, error) {
	found, name, value := marks{}, "", ""
	return found, tx.each("SELECT name, value FROM settings WHERE name IN (?, ?, ?)", []any{movedTo, arrivingFrom, moveID}, []any{&name, &value}, func() error {
		found[name] = value
		return nil
	})
}

// refusal returns why a ledger with the marks cannot be used, or nil.
func (m marks) refusal() error {
	switch {
	case m[movedTo] != "":
		return &Mismatch{fmt.Sprintf("the ledger has been moved to %s; give that as `state` in the map, and restart every server and gate", m[movedTo])}
	case m[arrivingFrom] != "":
		return &Mismatch{fmt.Sprintf("the move of the ledger from %s has not finished; give that as `state` in the map, and run `expunge ledger move` again", m[arrivingFrom])}
	default:
		return nil
	}
}

// checkInUse keeps even readers out of a ledger that has moved: a gate would follow a list that never changes again.
func (tx *Tx) checkInUse() error {
	if tx.ledger.config.anyState {
		return nil
	}
	m, err := tx.marks()
	return cmp.Or(err, m.refusal())
}

// Move takes the ledger to another folder or database, and closes the old one for good.
//
// The copy is made and checked while nobody can write, and is marked as arriving. Then the old
// ledger is marked as moved, and only then is the copy opened. So there are never two in use, and
// a Move that was killed is finished by the next.
func Move(ctx context.Context, from, to Config, waiting func(), at time.Time) (summary *Summary, err error) {
	if exists, err := from.Exists(ctx); err != nil {
		return nil, err
	} else if !exists {
		return nil, &Mismatch{fmt.Sprintf("there is no ledger in %s; `state` in the map must say where it is now", from.Place())}
	}
	from.anyState, from.Checkpoint = true, "" // which is ahead of a ledger that has moved
	source, err := open(ctx, from, false)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	ctx, release, err := source.lease(ctx, BatchLease, waiting)
	if err != nil {
		return nil, err
	}
	defer release()
	target, err := source.receiver(ctx, to)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	summary = &Summary{}
	id, err := source.handOver(ctx, target, summary)
	if err != nil {
		return nil, err
	}
	if err := target.Update(ctx, func(tx *Tx) error { return tx.arrive(id, at) }); err != nil {
		return nil, err
	}
	if summary.Root == "" { // an earlier Move made the copy
		return target.Check(ctx)
	}
	return summary, nil
}

// handOver returns the id of the move under which the ledger has been closed, now or earlier.
// If it makes the copy, it fills in the summary of that.
func (l *Ledger) handOver(ctx context.Context, target *Ledger, summary *Summary) (id string, err error) {
	var ours marks
	if err := l.View(ctx, func(tx *Tx) (err error) {
		if ours, err = tx.marks(); err != nil || ours[movedTo] != "" {
			return err
		}
		// Asked here too, or a ledger that was to move onto itself would wait for its own lock.
		return cmp.Or(ours.refusal(), target.View(ctx, func(theirs *Tx) error { return theirs.checkFreeFor(tx) }))
	}); err != nil || ours[movedTo] != "" {
		return ours[moveID], err
	}
	if err := l.checkAgainst(ctx, target.config.Checkpoint); err != nil {
		return "", err
	}
	id = rand.Text()
	return id, l.Update(ctx, func(tx *Tx) error {
		if err := tx.exec(tx.either("SELECT 1", "SET LOCAL idle_in_transaction_session_timeout = 0")); err != nil {
			return err
		}
		if err := target.Update(ctx, func(theirs *Tx) error { return theirs.receive(ctx, tx, id, summary) }); err != nil {
			return err
		}
		return errors.Join(tx.set(movedTo, target.config.Place()), tx.set(moveID, id))
	})
}

// checkFreeFor fails unless the ledger is out of use, and has nothing that the source lacks.
func (tx *Tx) checkFreeFor(source *Tx) error {
	key, err := tx.setting("public_key")
	if err != nil || key == "" {
		return err
	}
	taken := &Mismatch{fmt.Sprintf("there is a ledger in %s already, and it is left as it is; name an empty database or folder", tx.ledger.config.Place())}
	m, err := tx.marks()
	if err != nil || m.refusal() == nil || key != source.ledger.Secrets.PublicKey {
		return cmp.Or[error](err, taken)
	}
	head, err := tx.Head()
	if err == nil {
		err = source.Extends(head)
	}
	if _, diverged := errors.AsType[*RolledBack](err); diverged {
		return taken
	}
	return err
}

func (tx *Tx) receive(ctx context.Context, source *Tx, id string, summary *Summary) error {
	if err := tx.checkFreeFor(source); err != nil {
		return err
	}
	if err := tx.replaceWith(ctx, source); err != nil {
		return err
	}
	if err := tx.check(summary); err != nil {
		return err
	}
	return errors.Join(tx.set(arrivingFrom, source.ledger.config.Place()), tx.set(moveID, id))
}

// arrive opens the copy, if it is the one for which the old ledger was closed.
func (tx *Tx) arrive(id string, at time.Time) error {
	m, err := tx.marks()
	switch {
	case err != nil:
		return err
	case m[movedTo] != "":
		return m.refusal()
	case m[moveID] != id:
		return &Mismatch{fmt.Sprintf("the ledger has been moved already, and not to %s; any other command says where", tx.ledger.config.Place())}
	case m[arrivingFrom] == "":
		return nil
	}
	return errors.Join(tx.exec("DELETE FROM settings WHERE name = ?", arrivingFrom), tx.Log(Entry{Time: at, Event: Moved}))
}
