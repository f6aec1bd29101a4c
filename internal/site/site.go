// Package site is a running server's hold on the estate. It keeps the map current and the
// ledger open, gives each call an engine, and runs what is due.
package site

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/scope"
)

// Options say what a site is made of.
type Options struct {
	// MapFile is read again when it changes.
	MapFile string
	// NewEngine returns an engine with its stores and executor.
	NewEngine func(*datamap.Map) *engine.Engine
	Log       *slog.Logger
	Now       func() time.Time
}

// Site is safe for concurrent use.
type Site struct {
	Options
	// Settings are as they were at the start.
	Settings datamap.Server
	Ledger   *ledger.Ledger
	Keeper   access.Keeper

	first    *engine.Engine // which owns the ledger
	scopes   scopes
	board    board
	received chan struct{}

	// background ends with Close, which waits for work.
	background context.Context
	stop       context.CancelFunc
	work       sync.WaitGroup
}

// Open reads the map and opens the ledger. Nothing runs until Schedule is called.
func Open(ctx context.Context, options Options) (*Site, error) {
	s := &Site{Options: options, received: make(chan struct{}, 1)}
	current, err := s.Scope(ctx)
	if err != nil {
		return nil, err
	}
	s.Settings, s.first = current.Map.Server, s.NewEngine(current.Map)
	if s.Ledger, err = s.first.Ledger(ctx); err != nil {
		return nil, err
	}
	s.Keeper = access.Keeper{Ledger: s.Ledger, Now: s.Now}
	s.background, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	return s, nil
}

// Close interrupts the work in the background, which is safe at any point, and closes the ledger.
func (s *Site) Close() error {
	s.stop()
	s.work.Wait()
	return s.first.Close()
}

// Call is an engine for one caller, with the scope that it works on. It needs no closing.
type Call struct {
	*engine.Engine
	Scope *scope.Scope
}

// Call is quick. Its lineage and database schemas may be a minute old, and a fault in them is a
// gap. It is for showing, and for changes to the ledger alone.
func (s *Site) Call(ctx context.Context) (*Call, error) {
	current, err := s.Scope(ctx)
	if err != nil {
		return nil, err
	}
	return s.call(ctx, current), nil
}

// FreshCall works out the scope anew, as whatever reads datasets, erases or certifies must.
func (s *Site) FreshCall(ctx context.Context) (*Call, error) {
	current, err := s.freshScope(ctx)
	if err != nil {
		return nil, err
	}
	return s.call(ctx, current), nil
}

func (s *Site) call(ctx context.Context, current *scope.Scope) *Call {
	e := s.NewEngine(current.Map)
	e.Actor, e.Watcher, e.Now = access.From(ctx).Name, &s.board, s.Now
	e.CheckMap = func(ctx context.Context) error { return s.checkMap(ctx, current.Map) }
	e.Borrow(s.Ledger)
	return &Call{e, current}
}
