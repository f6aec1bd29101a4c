package engine

import (
	"context"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// ListReader reads the suppression list time and again, from whichever file is the ledger then.
type ListReader struct {
	config ledger.Config
	ledger *ledger.Attached // or nil
}

// ListReader returns one for a copy that is to be kept at a location, or in a database if that is empty.
func (e *Engine) ListReader(location string) (*ListReader, error) {
	for _, dataset := range e.Map.Datasets {
		if dataset.Location != "" && location != "" && blob.Within(blob.Resolved(dataset.Location), blob.Resolved(location)) {
			return nil, refusef("that is inside the dataset %s, whose erasures it would block; name a place of its own", dataset.Name)
		}
	}
	return &ListReader{config: ledger.ConfigOf(e.Map)}, nil
}

// Read calls back with one state of the list. It never makes a ledger, whose list would be empty.
func (r *ListReader) Read(ctx context.Context, read func(*ledger.Secrets, *ledger.Tx) error) (err error) {
	if r.ledger == nil || !r.ledger.InPlace() {
		r.Close()
		if r.ledger, err = ledger.Attach(ctx, r.config); err != nil {
			return err
		}
	}
	return r.ledger.View(ctx, func(tx *ledger.Tx) error { return read(r.ledger.Secrets, tx) })
}

// Close releases the ledger.
func (r *ListReader) Close() {
	if r.ledger != nil {
		_ = r.ledger.Close() // nothing was written
		r.ledger = nil
	}
}
