package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/expunge-dev/expunge/internal/blob"
)

func checkpointText(head tlog.Tree) string {
	return fmt.Sprintf("expunge ledger\n%d\n%s\n", head.N, head.Hash)
}

// OpenCheckpoint returns the head that a checkpoint vouches for, if this ledger's key signed it.
func (s *Secrets) OpenCheckpoint(signed []byte) (head tlog.Tree, err error) {
	opened, err := note.Open(signed, note.VerifierList(s.Verifier))
	if err != nil {
		return head, err
	}
	if lines := strings.Split(opened.Text, "\n"); len(lines) > 2 {
		head.N, _ = strconv.ParseInt(lines[1], 10, 64)
		head.Hash, _ = tlog.ParseHash(lines[2])
	}
	if checkpointText(head) != opened.Text {
		return head, errors.New("it is not a checkpoint")
	}
	return head, nil
}

// RolledBack reports a ledger that lacks entries which it is known to have had.
type RolledBack struct{ Has, Had int64 }

func (e *RolledBack) Error() string {
	state := fmt.Sprintf("has %d entries", e.Has)
	if e.Has >= e.Had {
		state = "has others"
	}
	return fmt.Sprintf("the ledger was rolled back, lost or replaced: its log once had %d entries, and %s, so erased people may be missing from it; "+
		"bring back the newest backup with `expunge ledger restore`", e.Had, state)
}

// Extends returns a *RolledBack unless the log still begins with the entries that a head vouches for.
func (tx *Tx) Extends(known tlog.Tree) error {
	t, err := tx.openTree()
	if err != nil {
		return err
	}
	if known.N <= t.size {
		if root, err := tlog.TreeHash(known.N, t); err != nil || root == known.Hash {
			return err
		}
	}
	return &RolledBack{Has: t.size, Had: known.N}
}

// CheckCheckpoint holds the log against the checkpoint that is kept apart from it.
func (l *Ledger) CheckCheckpoint(ctx context.Context) error {
	return l.checkAgainst(ctx, l.config.Checkpoint)
}

func (l *Ledger) checkAgainst(ctx context.Context, file string) error {
	signed, err := os.ReadFile(file) // before the log, which is never behind it
	if file == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	known, err := l.Secrets.OpenCheckpoint(signed)
	if err != nil {
		return &Mismatch{file + " is not a checkpoint of this ledger; restore it with the secrets, or give each ledger its own `checkpoint` in the map"}
	}
	return l.View(ctx, func(tx *Tx) error { return tx.Extends(known) })
}

// KeepCheckpoint copies the log's signed head to where a restore of the ledger does not reach.
// Close does so too, but a process that stays must call it now and then.
func (l *Ledger) KeepCheckpoint(ctx context.Context) error {
	if !l.grown.Swap(false) {
		return nil
	}
	return l.writeCheckpoint(ctx, false)
}

// writeCheckpoint does not hide a rollback that came while the ledger was open, unless that loss is accepted.
func (l *Ledger) writeCheckpoint(ctx context.Context, acceptLoss bool) error {
	if l.config.Checkpoint == "" {
		return nil
	}
	release, err := l.lockCheckpoint(ctx)
	if err != nil {
		return err
	}
	defer release()
	if loss, lost := errors.AsType[*RolledBack](l.CheckCheckpoint(ctx)); lost && !acceptLoss {
		return loss
	}
	var signed string
	if err := l.View(ctx, func(tx *Tx) (err error) {
		signed, err = tx.setting("checkpoint")
		return err
	}); err != nil {
		return err
	}
	if err := overwrite(ctx, l.config.Checkpoint, blob.Bytes([]byte(signed))); err != nil {
		return l.unwritable(err)
	}
	return nil
}

// lockCheckpoint keeps out those who share the file. With PostgreSQL, other machines have their own.
func (l *Ledger) lockCheckpoint(ctx context.Context) (release func(), err error) {
	if !l.config.shared() {
		_, release, err = l.lease(ctx, "checkpoint", nil)
		return release, err
	}
	if err := os.MkdirAll(filepath.Dir(l.config.Checkpoint), 0o700); err != nil {
		return nil, l.unwritable(err)
	}
	held, err := lockFile(ctx, l.config.Checkpoint+".lock", func() {})
	if err != nil {
		return nil, l.unwritable(err)
	}
	return held.release, nil
}

func (l *Ledger) unwritable(err error) error {
	return fmt.Errorf("the work is recorded, but %s cannot be written: %w; name a writable file as `checkpoint` in the map", l.config.Checkpoint, err)
}

// Ready returns nil if the ledger can be read, is as it was last signed, and has not been rolled back.
func (l *Ledger) Ready(ctx context.Context) error {
	if err := l.CheckCheckpoint(ctx); err != nil {
		return err
	}
	return l.View(ctx, func(tx *Tx) error {
		_, err := tx.Head()
		return err
	})
}
