// Package local is the source of a gate on the machine that has the map, the ledger and its secrets.
package local

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/suppression"
)

// Source implements source.Source. Any number of gates may share one.
type Source struct {
	config *source.Config
	where  ledger.Config

	// mutex is held for writing only to change the ledger for the one that has taken its place.
	mutex  sync.RWMutex
	ledger *ledger.Attached
}

// Open reads a map, such as expunge.yaml, and opens its ledger. It never creates one.
func Open(ctx context.Context, mapFile string) (*Source, error) {
	m, err := datamap.Load(mapFile)
	if err != nil {
		return nil, err
	}
	s := &Source{where: ledger.ConfigOf(m)}
	if s.ledger, err = s.attach(ctx); err != nil {
		return nil, err
	}
	s.config = configOf(m, s.ledger.Secrets.Token)
	return s, nil
}

func (s *Source) attach(ctx context.Context) (*ledger.Attached, error) {
	l, err := ledger.Attach(ctx, s.where)
	if _, ok := errors.AsType[*ledger.RolledBack](err); ok {
		return nil, rolledBack{err}
	}
	return l, err
}

// rolledBack is what the ledger's checkpoint shows, as the error that a gate gives for the same.
type rolledBack struct{ error }

func (r rolledBack) Unwrap() []error { return []error{r.error, suppression.ErrForked} }

// Close closes the ledger. Close the gates first.
func (s *Source) Close() error {
	return s.use(func(l *ledger.Attached) error { return l.Close() })
}

// Config implements source.Source.
func (s *Source) Config(context.Context) (*source.Config, error) { return s.config, nil }

var errStopped = errors.New("the reader has stopped")

// Follow implements source.Source.
func (s *Source) Follow(ctx context.Context, after int64, read func(source.List) error) error {
	return s.transact(ctx, (*ledger.Ledger).View, func(tx *ledger.Tx) error {
		version, err := tx.ListVersion()
		if err != nil {
			return err
		}
		if err := tx.CheckKinds(s.where.Kinds); err != nil {
			return err
		}
		kindSets, err := tx.KindSets()
		if err != nil {
			return err
		}
		standing, err := tx.StandingFilters()
		if err != nil {
			return err
		}
		held, err := tx.HeldDatasets()
		if err != nil {
			return err
		}
		return read(source.List{Version: source.Version(version), KindSets: kindSets, Held: held, Standing: standing, Changes: func(yield func([]byte, error) bool) {
			err := tx.ListChanges(after, func(changes suppression.Changes) error {
				if !yield(changes, nil) {
					return errStopped
				}
				return ctx.Err()
			})
			if err != nil && !errors.Is(err, errStopped) {
				yield(nil, err)
			}
		}})
	})
}

// Report implements source.Source.
func (s *Source) Report(ctx context.Context, report source.Report) error {
	if !datamap.IsGateName(report.Gate) {
		return &ledger.Mismatch{Problem: datamap.GateNames}
	}
	return s.transact(ctx, (*ledger.Ledger).Update, func(tx *ledger.Tx) error {
		return tx.ReportGate(report, time.Now().UTC().Truncate(time.Millisecond))
	})
}

func (s *Source) use(do func(*ledger.Attached) error) error {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return do(s.ledger)
}

var errMoved = errors.New("the ledger was replaced while it was being opened")

func (s *Source) transact(ctx context.Context, begin func(*ledger.Ledger, context.Context, func(*ledger.Tx) error) error, do func(*ledger.Tx) error) error {
	attempt := func(l *ledger.Attached) error {
		if !l.InPlace() {
			return errMoved
		}
		return begin(l.Ledger, ctx, do)
	}
	if err := s.use(attempt); !errors.Is(err, errMoved) {
		return err
	}
	if err := s.reopen(ctx); err != nil {
		return err
	}
	return s.use(attempt)
}

// reopen follows a ledger that has been restored. The gate then tells whether its list has gone back.
func (s *Source) reopen(ctx context.Context) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.ledger.InPlace() {
		return nil
	}
	restored, err := s.attach(ctx)
	if err != nil {
		return err
	}
	if string(restored.Secrets.Token) != string(s.config.Secret) {
		return errors.Join(&ledger.Mismatch{Problem: "the ledger has been replaced by one with another token secret; restore both from your backup"}, restored.Close())
	}
	_ = s.ledger.Close() // its file is gone
	s.ledger = restored
	return nil
}
