package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"modernc.org/sqlite"

	"github.com/expunge-dev/expunge/internal/store"
)

// Backup writes a consistent copy of the ledger that has passed Check: a SQLite file, whichever
// database the ledger is in. Other commands may run meanwhile.
func (l *Ledger) Backup(ctx context.Context, config Config, w io.Writer) (*Summary, error) {
	dir, remove, err := workFolder(ctx, config.Dir)
	if err != nil {
		return nil, err
	}
	defer remove()
	if err := l.copyInto(ctx, dir); err != nil {
		return nil, err
	}
	copied, err := Connect(ctx, config.inFolder(dir))
	if err != nil {
		return nil, err
	}
	summary, err := copied.Check(ctx)
	if err := errors.Join(err, copied.Close()); err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(dir, databaseFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return summary, err
}

func (l *Ledger) copyInto(ctx context.Context, dir string) error {
	if !l.config.shared() {
		_, err := l.db.ExecContext(ctx, "VACUUM INTO ?", filepath.Join(dir, databaseFile))
		return explain(err)
	}
	return l.copyRows(ctx, l.config.inFolder(dir), func(_, _ *Tx) error { return nil })
}

// copyRows replaces another ledger's rows with this one's, if allow agrees in the same transaction.
func (l *Ledger) copyRows(ctx context.Context, to Config, allow func(ours, theirs *Tx) error) error {
	target, err := l.receiver(ctx, to)
	if err != nil {
		return err
	}
	err = l.View(ctx, func(ours *Tx) error {
		return target.Update(ctx, func(theirs *Tx) error {
			if err := allow(ours, theirs); err != nil {
				return err
			}
			return theirs.replaceWith(ctx, ours)
		})
	})
	return errors.Join(err, target.Close())
}

// workFolder returns an empty folder in the state folder, and removes what a killed command left there.
func workFolder(ctx context.Context, state string) (dir string, remove func(), err error) {
	if err := makePrivateFolder(state); err != nil {
		return "", nil, err
	}
	held, err := lockFile(ctx, filepath.Join(state, "backup.lock"), func() {})
	if err != nil {
		return "", nil, err
	}
	dir = filepath.Join(state, "backup.tmp")
	remove = func() { _ = os.RemoveAll(dir); held.release() }
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		remove()
		return "", nil, err
	}
	return dir, remove, nil
}

// Restore puts a backup in the ledger's place, once it has passed Check. One that is behind the
// checkpoint, or the ledger that is there, fails with a *RolledBack unless loss is accepted, which is logged.
func Restore(ctx context.Context, config Config, backup io.Reader, acceptLoss bool, at time.Time) (*Summary, error) {
	dir, remove, err := workFolder(ctx, config.Dir)
	if err != nil {
		return nil, err
	}
	defer remove()
	present, err := reach(config)
	if err != nil {
		return nil, err
	}
	defer present.db.Close()
	ctx, release, err := present.lease(ctx, BatchLease, nil)
	if err != nil {
		return nil, err
	}
	defer release()
	candidate, err := stage(ctx, config, dir, backup)
	if err != nil {
		return nil, err
	}
	defer candidate.Close()
	summary, err := candidate.Check(ctx)
	if err != nil {
		return nil, err
	}
	loss := candidate.checkAgainst(ctx, config.Checkpoint)
	if loss == nil {
		loss = candidate.extendsLedger(ctx, config)
	}
	if _, lost := errors.AsType[*RolledBack](loss); loss != nil && (!lost || !acceptLoss) {
		return nil, loss
	}
	if err := candidate.Update(ctx, func(tx *Tx) error {
		// The file of a ledger that has moved is a backup too.
		if err := tx.exec("DELETE FROM settings WHERE name IN (?, ?)", movedTo, arrivingFrom); err != nil {
			return err
		}
		// A revocation may be among what is lost.
		if loss != nil {
			if err := tx.exec("DELETE FROM credentials"); err != nil {
				return err
			}
		}
		// They may have been seen under a list that this ledger never had.
		return errors.Join(tx.ForgetAllSeen(), tx.Log(Entry{Time: at, Event: Restored, Forced: loss != nil}))
	}); err != nil {
		return nil, err
	}
	if err := candidate.install(ctx, config, loss != nil); err != nil {
		return nil, err
	}
	present.Secrets = candidate.Secrets // it is first read now
	err = present.writeCheckpoint(ctx, loss != nil)
	if _, lost := errors.AsType[*RolledBack](err); lost {
		return nil, errors.New("the backup is in place, but lacks what another command recorded meanwhile; restore it again with --force, and repeat that command")
	}
	return summary, err
}

func stage(ctx context.Context, config Config, dir string, backup io.Reader) (*Ledger, error) {
	if err := overwrite(ctx, filepath.Join(dir, databaseFile), func(w io.Writer) error {
		_, err := io.Copy(w, backup)
		return err
	}); err != nil {
		return nil, err
	}
	return open(ctx, config.inFolder(dir), false)
}

// extendsLedger holds a backup against the ledger that it would replace, if that can be read.
func (l *Ledger) extendsLedger(ctx context.Context, config Config) error {
	if exists, err := config.Exists(ctx); err != nil || !exists {
		return err
	}
	config.Checkpoint = ""
	present, err := Connect(ctx, config)
	if err == nil {
		defer present.Close()
		err = present.View(ctx, func(theirs *Tx) error {
			return l.View(ctx, func(ours *Tx) error { return ours.extendsLog(theirs) })
		})
	}
	return unlessDamaged(err)
}

func (tx *Tx) extendsLog(other *Tx) error {
	head, err := other.Head()
	if err != nil {
		return unlessDamaged(err)
	}
	return tx.Extends(head)
}

func unlessDamaged(err error) error {
	if _, damaged := errors.AsType[*Damaged](err); damaged {
		return nil
	}
	return err
}

// install puts a checked backup in the ledger's place, all at once.
func (l *Ledger) install(ctx context.Context, config Config, acceptLoss bool) error {
	if !config.shared() {
		return explain(l.copyOver(ctx, config.Dir))
	}
	err := l.copyRows(ctx, config, func(ours, theirs *Tx) error {
		if acceptLoss {
			return nil
		}
		return ours.extendsLog(theirs) // which another machine may have added to meanwhile
	})
	if damaged, ok := errors.AsType[*Damaged](err); ok {
		return &Mismatch{fmt.Sprintf("the backup cannot be put in %s: %s; drop the schema %s there, and restore again", config.Place(), damaged.Reason, store.LedgerSchema)}
	}
	return err
}

// copyOver goes through SQLite, so that the change is atomic and a gate which has the ledger open sees it.
func (l *Ledger) copyOver(ctx context.Context, dir string) error {
	conn, err := l.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	copyPages := func(driver any) error {
		backup, err := driver.(interface {
			NewBackup(string) (*sqlite.Backup, error)
		}).NewBackup(dataSource(dir))
		if err != nil {
			return err
		}
		_, err = backup.Step(-1)
		return errors.Join(err, backup.Finish())
	}
	err = conn.Raw(copyPages)
	if _, damaged := errors.AsType[*Damaged](explain(err)); !damaged {
		return err
	}
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := os.Remove(filepath.Join(dir, databaseFile+suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return conn.Raw(copyPages)
}
