package engine

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/evidence"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// CheckLedger checks the ledger, and that it has every entry which some certificates or checkpoints vouch for.
func (e *Engine) CheckLedger(ctx context.Context, witnesses [][]byte) (*ledger.Summary, error) {
	l, err := e.existingLedger(ctx)
	if err != nil {
		return nil, err
	}
	for _, witness := range witnesses {
		head, err := headIn(witness, l.Secrets)
		if err != nil {
			return nil, err
		}
		if err := l.View(ctx, func(tx *ledger.Tx) error { return tx.Extends(head) }); err != nil {
			return nil, err
		}
	}
	return l.Check(ctx)
}

func headIn(witness []byte, secrets *ledger.Secrets) (tlog.Tree, error) {
	if head, err := secrets.OpenCheckpoint(witness); err == nil {
		return head, nil
	}
	certificate, err := evidence.Verify(witness, secrets.Verifier)
	if err != nil {
		return tlog.Tree{}, err
	}
	root, err := tlog.ParseHash(certificate.Log.Root)
	return tlog.Tree{N: certificate.Log.Size, Hash: root}, err
}

// BackUp writes a checked copy of the ledger to a new file or object.
func (e *Engine) BackUp(ctx context.Context, storage blob.Storage, location string) (summary *ledger.Summary, err error) {
	l, err := e.existingLedger(ctx)
	if err != nil {
		return nil, err
	}
	_, err = storage.Create(ctx, location, func(w io.Writer) (err error) {
		summary, err = l.Backup(ctx, ledger.ConfigOf(e.Map), w)
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return nil, refusef("%s exists, and is left as it is; give the backup a new name", location)
	}
	return summary, err
}

// Restore puts a backup in the place of the ledger, which may be missing or damaged.
func (e *Engine) Restore(ctx context.Context, location string, acceptLoss bool) (*ledger.Summary, error) {
	backup, err := e.Storage.Open(ctx, blob.Object{Location: location})
	if err != nil {
		return nil, refusef("cannot read %s: %v", location, err)
	}
	defer backup.Close()
	return ledger.Restore(ctx, ledger.ConfigOf(e.Map), io.NewSectionReader(backup, 0, backup.Size()), acceptLoss, e.now())
}

// MoveLedger takes the ledger to another folder, or to a database if that is given, and closes the old one for good.
func (e *Engine) MoveLedger(ctx context.Context, folder, database string) (*ledger.Summary, error) {
	from, to := ledger.ConfigOf(e.Map), ledger.ConfigOf(e.Map)
	to.Dir, to.Database = folder, database
	for _, dataset := range e.Map.Datasets {
		if folder != "" && dataset.Location != "" && blob.Within(blob.Resolved(dataset.Location), blob.Resolved(folder)) {
			return nil, refusef("that is inside the dataset %s; give the ledger a place of its own", dataset.Name)
		}
	}
	return ledger.Move(ctx, from, to, e.Watcher.Waiting, e.now())
}
