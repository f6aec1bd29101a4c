package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/expunge-dev/expunge/internal/match"
)

// Attached is a ledger that a gate keeps open, and that may be restored or removed meanwhile.
type Attached struct {
	*Ledger
	file fs.FileInfo // nil on PostgreSQL
}

// Attach is Connect for a ledger that must exist: a new one would have an empty list, and let everybody through.
func Attach(ctx context.Context, config Config) (*Attached, error) {
	if exists, err := config.Exists(ctx); err != nil {
		return nil, err
	} else if !exists {
		return nil, &Mismatch{fmt.Sprintf("there is no ledger in %s, so nobody can be checked; correct `state` in the map, run `expunge ledger restore`, or start one with `expunge run`", config.Place())}
	}
	attached := &Attached{}
	var err error
	if !config.shared() {
		attached.file, err = os.Stat(filepath.Join(config.Dir, databaseFile))
	}
	if err == nil {
		attached.Ledger, err = open(ctx, config, false)
	}
	if err != nil {
		return nil, err
	}
	return attached, nil
}

// InPlace reports whether the open file is still the ledger. One that was replaced could be read for ever, and never change.
func (f *Attached) InPlace() bool {
	if f.file == nil {
		return true
	}
	now, err := os.Stat(filepath.Join(f.config.Dir, databaseFile))
	return err == nil && os.SameFile(now, f.file)
}

// CheckKinds is the check of Connect, for tokens that have come since.
func (tx *Tx) CheckKinds(kinds map[string]match.Kind) error {
	err := tx.checkKinds(kinds)
	if _, changed := errors.AsType[*Mismatch](err); changed {
		return &Mismatch{"somebody has been suppressed by an identifier that this gate's map lacks, or gives another type; start the gate again with the current map"}
	}
	return err
}
