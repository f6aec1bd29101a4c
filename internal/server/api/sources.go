package api

import (
	"context"
	"io/fs"
	"os"
	"sync"

	"github.com/expunge-dev/expunge/gate/local"
	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/sieve"
	"github.com/expunge-dev/expunge/internal/site"
	"github.com/expunge-dev/expunge/vault/keystore"
)

var pipelines = []access.Role{access.Pipeline}

// sources answers remote gates and vaults from local ones, so that both fail closed alike. Each is
// opened on first use, and again once the map has changed.
type sources struct {
	site *site.Site
	// inUse is held for writing only to close them all.
	inUse   sync.RWMutex
	mapFile fs.FileInfo

	opening sync.Mutex
	list    *local.Source
	gate    *sieve.Gate
	vaults  map[string]*keystore.Store
}

func newSources(s *site.Site) *sources {
	all := &sources{site: s, vaults: map[string]*keystore.Store{}}
	s.Go(func(ctx context.Context) {
		<-ctx.Done()
		all.closeAll(nil)
	})
	return all
}

// use keeps them open until done.
func (s *sources) use() (done func()) {
	file, _ := os.Stat(s.site.MapFile) // a missing map is for Open to explain
	s.inUse.RLock()
	if file == nil || s.mapFile == nil || !file.ModTime().Equal(s.mapFile.ModTime()) || file.Size() != s.mapFile.Size() {
		s.inUse.RUnlock()
		s.closeAll(file)
		s.inUse.RLock()
	}
	return s.inUse.RUnlock
}

// closeAll drops their errors, since whatever they have written is durable.
func (s *sources) closeAll(mapFile fs.FileInfo) {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	if s.gate != nil {
		_ = s.gate.Close()
	}
	if s.list != nil {
		_ = s.list.Close()
	}
	for _, store := range s.vaults {
		_ = store.Close()
	}
	clear(s.vaults)
	s.list, s.gate, s.mapFile = nil, nil, mapFile
}

func (s *sources) openList(ctx context.Context) (_ *local.Source, err error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.list == nil {
		s.list, err = local.Open(ctx, s.site.MapFile)
	}
	return s.list, err
}

func (s *sources) openGate(ctx context.Context) (*sieve.Gate, error) {
	list, err := s.openList(ctx)
	s.opening.Lock()
	defer s.opening.Unlock()
	if err == nil && s.gate == nil {
		s.gate, err = sieve.Open(ctx, list, sieve.Options{})
	}
	return s.gate, err
}

func (s *sources) openVault(ctx context.Context, name string) (*keystore.Store, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.vaults[name] == nil {
		store, err := keystore.Open(ctx, s.site.MapFile, name)
		if err != nil {
			return nil, err
		}
		s.vaults[name] = store
	}
	return s.vaults[name], nil
}
