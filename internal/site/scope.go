package site

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/scope"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/sqldb"
)

// scopeLasts is how long lineage and schemas are shown before they are read again.
const scopeLasts = time.Minute

// scopes keeps the last scope that was worked out.
type scopes struct {
	sync.Mutex
	current *scope.Scope
	// fault is why the map cannot be used.
	fault   error
	file    fs.FileInfo
	read    time.Time
	reading bool
}

// Scope returns the scope of the map as it is now. One that has merely aged is replaced in the background.
func (s *Site) Scope(ctx context.Context) (*scope.Scope, error) {
	file, _ := os.Stat(s.MapFile) // a missing map is for Load to explain
	s.scopes.Lock()
	known := &s.scopes
	same := file != nil && known.file != nil && file.ModTime().Equal(known.file.ModTime()) && file.Size() == known.file.Size()
	if same && !known.reading && time.Since(known.read) > scopeLasts {
		known.reading = true
		s.work.Go(func() { _, _ = s.freshScope(s.background) }) // the fault is kept
	}
	s.scopes.Unlock()
	if !same {
		if _, _ = s.freshScope(ctx); ctx.Err() != nil { // otherwise the fault is kept
			return nil, ctx.Err()
		}
	}
	s.scopes.Lock()
	defer s.scopes.Unlock()
	return known.current, known.fault
}

var errMapChanged = store.Blockedf("look at the map, and ask again", "the map changed while this waited for its turn, so it went no further")

func (s *Site) checkMap(ctx context.Context, m *datamap.Map) error {
	current, err := s.Scope(ctx)
	if err == nil && current.Map.Digest != m.Digest {
		return errMapChanged
	}
	return err
}

// Rescope has the next call see lineage that has just arrived.
func (s *Site) Rescope() {
	s.scopes.Lock()
	defer s.scopes.Unlock()
	s.scopes.read = time.Time{}
}

func (s *Site) freshScope(ctx context.Context) (*scope.Scope, error) {
	started := time.Now()
	file, _ := os.Stat(s.MapFile) // before it is read, so that a change meanwhile is noticed
	var complete, shown *scope.Scope
	m, fault := s.loadMap()
	err := fault
	if fault == nil {
		if complete, err = scope.Complete(ctx, m, sqldb.ReadSchema); err == nil {
			shown = complete
		} else {
			shown = scope.Unknown(m, err)
		}
	}
	s.scopes.Lock()
	defer s.scopes.Unlock()
	if s.scopes.reading = false; ctx.Err() == nil && started.After(s.scopes.read) {
		s.scopes.current, s.scopes.fault, s.scopes.file, s.scopes.read = shown, fault, file, started
	}
	return complete, err
}

func (s *Site) loadMap() (*datamap.Map, error) {
	m, err := datamap.Load(s.MapFile)
	if err != nil || s.first == nil {
		return m, err
	}
	if was := s.first.Map; m.State != was.State || m.Database != was.Database || m.Secrets != was.Secrets || m.Checkpoint != was.Checkpoint {
		return nil, &datamap.Error{File: s.MapFile, Problem: "state, secrets or checkpoint has changed; restart the server"}
	}
	if err := s.Ledger.CheckKinds(s.background, m.Kinds); err != nil {
		return nil, fmt.Errorf("%s: %w", s.MapFile, err)
	}
	return m, nil
}
