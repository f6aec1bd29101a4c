// Package keystore is the source of keys that an expunge map describes.
package keystore

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/keyring"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/suppression"
	"github.com/expunge-dev/expunge/vault"
)

// Store is a vault.Source. It is safe for concurrent use, by several processes too.
type Store struct {
	name   string
	kind   match.Kind
	ring   *keyring.Ring
	ledger *ledger.Attached

	mutex sync.Mutex
	list  *suppression.List
}

var _ vault.Source = (*Store)(nil)

// Open opens the vault of that name in a map. The name may be empty if the map has only one.
func Open(ctx context.Context, mapFile, name string) (*Store, error) {
	m, err := datamap.Load(mapFile)
	if err != nil {
		return nil, err
	}
	dataset, err := m.Vault(name)
	if err != nil {
		return nil, err
	}
	// A new ledger would say that nobody is suppressed.
	where := ledger.ConfigOf(m)
	if exists, err := where.Exists(ctx); err != nil {
		return nil, err
	} else if !exists {
		return nil, &ledger.Mismatch{Problem: fmt.Sprintf("there is no ledger in %s; run `expunge vault init`, correct `state` in the map, or restore it from a backup", where.Place())}
	}
	s := &Store{name: dataset.Name, kind: dataset.Vault.Kind, ring: keyring.Open(dataset.Location, dataset.Vault.Master), list: &suppression.List{}}
	if s.ledger, err = ledger.Attach(ctx, where); err != nil {
		return nil, err
	}
	if err := s.ring.Check(ctx, s.ledger.Secrets.Token.Token(keyring.Seal(s.kind)).Token); err != nil {
		_ = s.Close() // the first error is the one to show
		return nil, err
	}
	return s, nil
}

// Close closes the store.
func (s *Store) Close() error { return s.ledger.Close() }

// Token implements vault.Source. It takes only what `expunge erase` does, so that every key can be destroyed.
func (s *Store) Token(person string) (vault.Token, error) {
	id, err := s.kind.Parse(person)
	if err != nil {
		return vault.Token{}, fmt.Errorf("the person's %s cannot be used: %w", s.kind.Name, err)
	}
	return vault.Token(s.ledger.Secrets.Token.Token(id).Token), nil
}

// Issue implements vault.Source.
func (s *Store) Issue(ctx context.Context, owners []vault.Token) ([]*vault.Key, error) {
	return s.ring.Issue(ctx, owners, s.currentList)
}

// Find implements vault.Source. A suppressed person's key is withheld even while it exists, as in
// a restored store, unless a hold on the vault keeps it for use.
func (s *Store) Find(ctx context.Context, ids []vault.KeyID) ([]*vault.Key, error) {
	keys, err := s.ring.Find(ctx, ids)
	if err != nil {
		return nil, err
	}
	if held, err := s.held(ctx); err != nil {
		return nil, err
	} else if held {
		return keys, nil
	}
	list, err := s.currentList(ctx)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if key != nil && list.Get((*match.Token)(&key.Owner)).Suppressed() {
			*key = vault.Key{Erased: true}
		}
	}
	return keys, nil
}

// Version implements vault.Source.
func (s *Store) Version(ctx context.Context) (string, error) {
	list, err := s.currentList(ctx)
	if err != nil {
		return "", err
	}
	held, err := s.held(ctx)
	if err != nil {
		return "", err
	}
	revision, err := s.ring.Revision(ctx)
	return fmt.Sprint(list.Version, held, revision), err
}

func (s *Store) held(ctx context.Context) (held bool, err error) {
	err = s.ledger.View(ctx, func(tx *ledger.Tx) error {
		datasets, err := tx.HeldDatasets()
		_, held = datasets[s.name]
		return err
	})
	return held, err
}

var errLedgerMoved = errors.New("the ledger has been removed or replaced, so there is no telling who is suppressed; open the key store again")

func (s *Store) currentList(ctx context.Context) (*suppression.List, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.ledger.InPlace() {
		return nil, errLedgerMoved
	}
	list, err := s.ledger.UpdateList(ctx, s.list)
	if err == nil {
		s.list = list
	}
	return list, err
}
