// Package sieve is the gate's core, which the public package and the filter share: it follows the
// suppression list, and applies a dataset's action to one row at a time.
package sieve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/suppression"
)

// Options are those of the public package, which explains them.
type Options struct {
	Name                string
	Freshness, Patience time.Duration
}

// The defaults and limits of Options.
const (
	DefaultFreshness = time.Second
	minFreshness     = 10 * time.Millisecond
	defaultPatience  = 30 * time.Second
	// pollsInBound leaves room for a poll or two to be late.
	pollsInBound = 4
)

// ErrStale reports a list that may lack somebody.
var ErrStale = errors.New("the gate cannot confirm that its suppression list is current, so it passes nothing")

var errClosed = errors.New("the gate is closed")

// Mistake is in how a gate was asked for, or in what the map says of it.
type Mistake struct{ Problem string }

func (e *Mistake) Error() string { return e.Problem }

func mistakef(problem string, args ...any) error { return &Mistake{fmt.Sprintf(problem, args...)} }

// Gate follows a source's list. It is safe for concurrent use.
type Gate struct {
	source  source.Source
	options Options
	config  *source.Config
	kinds   map[string]match.Kind

	view atomic.Pointer[View]
	// turn is held by whoever polls, and guards pins.
	turn chan struct{}
	pins map[*Pin]bool

	checkers sync.Pool
	tally    tally

	life    context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup
	closed  atomic.Bool
}

// View is the list as it was at one moment.
type View struct {
	*suppression.List
	kindSets [][]string
	held     map[string]time.Time
	standing *standing
	// asked is when the poll began, so that whoever was suppressed before then is on the list.
	asked time.Time
}

// Open reads the whole list, and keeps it current until Close.
func Open(ctx context.Context, from source.Source, options Options) (*Gate, error) {
	options.Freshness, options.Patience = cmp.Or(options.Freshness, DefaultFreshness), cmp.Or(options.Patience, defaultPatience)
	if options.Freshness < minFreshness || options.Patience < 0 {
		return nil, mistakef("a gate's freshness is at least %v, and its patience is not negative", minFreshness)
	}
	config, err := from.Config(ctx)
	if err != nil {
		return nil, err
	}
	if len(config.Secret) != secretBytes {
		return nil, mistakef("the token secret is missing, or is not %d bytes; restore it from your backup", secretBytes)
	}
	g := &Gate{source: from, options: options, config: config, kinds: map[string]match.Kind{}, turn: make(chan struct{}, 1), pins: map[*Pin]bool{}}
	for _, kind := range config.Kinds {
		if g.kinds[kind.Name], err = KindOf(kind); err != nil {
			return nil, err
		}
	}
	g.checkers.New = func() any { return g.newChecker() }
	g.view.Store(&View{List: &suppression.List{}, standing: &standing{}})
	if err := g.poll(ctx); err != nil {
		return nil, err
	}
	if err := g.report(ctx); err != nil {
		return nil, err
	}
	g.life, g.end = context.WithCancelCause(context.WithoutCancel(ctx))
	// A failure shows in the next check, or in Close.
	g.every(options.Freshness/pollsInBound, func() { _, _ = g.viewAfter(time.Now()) })
	g.every(reportEvery, func() { _ = g.report(g.life) })
	return g, nil
}

const secretBytes = 32

func (g *Gate) every(period time.Duration, do func()) {
	g.workers.Go(func() {
		for ticks := time.Tick(period); g.life.Err() == nil; {
			select {
			case <-ticks:
				do()
			case <-g.life.Done():
			}
		}
	})
}

// Close ends the gate, and sends a named one's last report.
func (g *Gate) Close() error {
	if g.closed.Swap(true) {
		return nil
	}
	g.end(errClosed)
	g.workers.Wait()
	g.withTurn(g.expire)
	return g.report(context.WithoutCancel(g.life))
}

// Version is that of the list in hand, however old.
func (g *Gate) Version() source.Version { return source.Version(g.view.Load().Version) }
