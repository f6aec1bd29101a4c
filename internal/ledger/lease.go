package ledger

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// BatchLease is held by whoever changes datasets, or the state of requests.
const BatchLease = "batch"

// openLease is held while the schema is brought up to date.
const openLease = "open"

// ErrLeaseLost reports work that was stopped because another process may have taken it over.
var ErrLeaseLost = errors.New("the connection to the ledger was lost, and with it the turn to work, so the work was stopped; run it again")

// lock is a lease as the dialect holds it.
type lock interface {
	// held reports whether it still is. No later holder has begun before a transaction that sees so.
	held(*Tx) (bool, error)
	release()
}

// lease is the context of its holder's work.
type lease struct {
	context.Context
	ledger *Ledger
	lock   lock
	outer  *lease
	end    context.CancelCauseFunc

	lost, released atomic.Bool
	mutex          sync.Mutex
	cleanups       []func()
}

type leaseKey struct{}

func (h *lease) Value(key any) any {
	if key == (leaseKey{}) {
		return h
	}
	return h.Context.Value(key)
}

// Err keeps a lost lease from being taken for an interruption.
func (h *lease) Err() error {
	err := h.Context.Err()
	if err != nil && errors.Is(context.Cause(h.Context), ErrLeaseLost) {
		return ErrLeaseLost
	}
	return err
}

func (h *lease) lose() {
	h.lost.Store(true)
	h.end(ErrLeaseLost)
}

// leasesOf returns those that a context's work is under, innermost first.
func leasesOf(ctx context.Context) (held []*lease) {
	for h, _ := ctx.Value(leaseKey{}).(*lease); h != nil; h = h.outer {
		if !h.released.Load() {
			held = append(held, h)
		}
	}
	return held
}

// Lease waits until nobody else holds the named lease. If it must wait, it first calls waiting.
// A lease ends with its process, however that ends, and on PostgreSQL with its connection. The work
// belongs under held, which ends with the lease: after a loss, no transaction begins under it.
func (l *Ledger) Lease(ctx context.Context, name string, waiting func()) (held context.Context, release func(), err error) {
	held, end, err := l.lease(ctx, name, waiting)
	if err != nil || name != BatchLease {
		return held, end, err
	}
	// A server has the ledger open for months, and must not erase by one that has gone back meanwhile.
	if err := l.CheckCheckpoint(held); err != nil {
		end()
		return ctx, nil, err
	}
	return held, func() {
		_ = l.dialect.scrub(held, l, afterBatch) // the next batch tries again
		end()
	}, nil
}

func (l *Ledger) lease(ctx context.Context, name string, waiting func()) (context.Context, func(), error) {
	announce := func() {}
	if waiting != nil {
		announce = sync.OnceFunc(waiting)
	}
	done, err := l.turn(ctx, name, announce)
	if err != nil {
		return ctx, nil, err
	}
	h := &lease{ledger: l}
	h.outer, _ = ctx.Value(leaseKey{}).(*lease)
	h.Context, h.end = context.WithCancelCause(ctx)
	if h.lock, err = l.dialect.lock(ctx, name, announce, h.lose); err != nil {
		h.end(nil)
		done()
		return ctx, nil, err
	}
	return h, sync.OnceFunc(func() {
		h.released.Store(true)
		h.end(nil)
		h.mutex.Lock()
		defer h.mutex.Unlock()
		for _, cleanup := range h.cleanups {
			cleanup()
		}
		h.lock.release()
		done()
	}), nil
}

func (h *lease) atRelease(cleanup func()) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.cleanups = append(h.cleanups, cleanup)
}

// turn waits for the other goroutines that have asked for the same thing.
func (l *Ledger) turn(ctx context.Context, key any, waiting func()) (done func(), err error) {
	stored, _ := l.turns.LoadOrStore(key, make(chan struct{}, 1))
	taken := stored.(chan struct{})
	done = func() { <-taken }
	select {
	case taken <- struct{}{}:
		return done, nil
	default:
		waiting()
	}
	select {
	case taken <- struct{}{}:
		return done, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// fence fails if a lease that the transaction is under has been lost, and ends that lease's context.
func (tx *Tx) fence() error {
	for _, h := range leasesOf(tx.ctx) {
		if h.ledger == tx.ledger && !h.lost.Load() {
			if held, err := h.lock.held(tx); err != nil {
				return err
			} else if !held {
				h.lose()
			}
		}
		if h.lost.Load() {
			return ErrLeaseLost
		}
	}
	return nil
}

// Fence asks the database whether the context's leases are still held. It comes before a change
// to a dataset. If the database cannot say, they count as lost.
func Fence(ctx context.Context) error {
	leases := slices.DeleteFunc(leasesOf(ctx), func(h *lease) bool { return !h.ledger.config.shared() })
	for _, h := range leases {
		if h.ledger.View(context.WithoutCancel(ctx), func(*Tx) error { return nil }) != nil {
			h.lose()
			return ErrLeaseLost
		}
	}
	return nil
}
