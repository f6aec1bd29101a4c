// Package engine takes requests through their life: suppress, delete, purge, verify, attest.
//
// It is a reconciler. What has been done is in the ledger, what is there is in the stores, and a
// batch moves every due request as far as it can go, so any step can be killed and run again.
package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

// Engine works on the estate that a map describes. It serves one command at a time.
type Engine struct {
	Map *datamap.Map
	// Open returns the store of a dataset.
	Open func(store.Spec) store.Dataset
	// Storage is under the datasets that are made of files.
	Storage  blob.Storage
	Executor Executor
	// Workers, if set, rewrite the files that they can reach, in place of Executor.
	Workers Workers
	Watcher Watcher
	Now     func() time.Time
	// Actor is who the ledger says verified, approved, extended or refused a request.
	Actor string
	// CheckMap, if set, fails once Map is out of date.
	CheckMap func(context.Context) error

	ledger *ledger.Ledger // opened on first use, so that a read-only command leaves no state
	// borrowed is set if the ledger is somebody else's to close.
	borrowed bool
	// principal, if set, is the engine for which this one works on a copy. Its holds apply.
	principal *Engine
	byName    map[string]int // of the map's datasets
	leased    time.Time      // which names the batch
}

// Watcher is told how the work is going.
type Watcher interface {
	// Step announces a step. progress takes bytes of work found and done, from any goroutine.
	Step(verb, dataset string) (progress func(found, done int64), end func())
	// Waiting announces that another command's batch must end first.
	Waiting()
}

// Refusal reports something that was asked for and cannot be done as asked. Nothing has changed.
type Refusal struct{ Reason string }

func (e *Refusal) Error() string { return e.Reason }

func refusef(reason string, args ...any) error { return &Refusal{fmt.Sprintf(reason, args...)} }

// Ledger opens the ledger, and creates it if there is none.
func (e *Engine) Ledger(ctx context.Context) (l *ledger.Ledger, err error) {
	if e.ledger == nil {
		e.ledger, err = ledger.Connect(ctx, ledger.ConfigOf(e.Map))
	}
	return e.ledger, err
}

// HasLedger reports whether there is a ledger, and makes none.
func (e *Engine) HasLedger(ctx context.Context) (bool, error) {
	if e.ledger != nil && e.Map.Database != "" {
		return true, nil
	}
	return ledger.ConfigOf(e.Map).Exists(ctx)
}

// Borrow has the engine use a ledger that is open, and leave it so.
func (e *Engine) Borrow(l *ledger.Ledger) { e.ledger, e.borrowed = l, true }

// Close releases the ledger.
func (e *Engine) Close() error {
	if e.ledger == nil || e.borrowed {
		return nil
	}
	return e.ledger.Close()
}

func (e *Engine) update(ctx context.Context, change func(*ledger.Tx) error) error {
	l, err := e.Ledger(ctx)
	if err != nil {
		return err
	}
	return l.Update(ctx, change)
}

func (e *Engine) load(ctx context.Context, selection ledger.Selection) (requests []*ledger.Request, err error) {
	l, err := e.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	err = l.View(ctx, func(tx *ledger.Tx) error {
		requests, err = tx.Requests(selection)
		return err
	})
	return requests, err
}

// lease gives this command every dataset, and the state of every open request, until release.
// Others may still add requests meanwhile, but cannot cancel one or work on it.
// The work belongs under held, which ends if the lease is lost.
func (e *Engine) lease(ctx context.Context) (held context.Context, release func(), err error) {
	l, err := e.Ledger(ctx)
	if err != nil {
		return ctx, nil, err
	}
	defer func() { e.leased = e.now() }()
	if held, release, err = l.Lease(ctx, ledger.BatchLease, e.Watcher.Waiting); err != nil {
		return ctx, nil, err
	}
	if err := e.recallWorkers(held); err != nil {
		release()
		return ctx, nil, err
	}
	return held, release, nil
}

// leaseToErase is lease for work that deletes or certifies by the map, which may have been corrected during the wait.
func (e *Engine) leaseToErase(ctx context.Context) (held context.Context, release func(), err error) {
	if held, release, err = e.lease(ctx); err != nil || e.CheckMap == nil {
		return held, release, err
	}
	if err := e.CheckMap(held); err != nil {
		release()
		return ctx, nil, err
	}
	return held, release, nil
}

func (e *Engine) dataset(name string) (datamap.Dataset, bool) {
	if len(e.byName) != len(e.Map.Datasets) {
		e.byName = map[string]int{}
		for i, dataset := range e.Map.Datasets {
			e.byName[dataset.Name] = i
		}
	}
	at, ok := e.byName[name]
	return e.Map.Datasets[at], ok
}

// now is as precise as the ledger.
func (e *Engine) now() time.Time { return e.Now().UTC().Truncate(time.Millisecond) }
