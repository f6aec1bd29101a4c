// Package remote is the source of keys that an expunge server keeps. Values are encrypted here:
// the server sees people's tokens, and neither their identifiers nor their data.
package remote

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/wire"
	"github.com/expunge-dev/expunge/vault"
)

// Options say how to call the server.
type Options struct {
	// Token has the role pipeline.
	Token string
	// Client makes the calls. By default, one waits a minute at most.
	Client *http.Client
	// AllowHTTP permits http:// to a host other than this one, where the network is encrypted.
	AllowHTTP bool
}

// Store is a vault.Source. It is safe for concurrent use, and needs no closing.
type Store struct {
	client *wire.Client
	name   string
	kind   match.Kind
	secret match.Secret
}

var _ vault.Source = (*Store)(nil)

// Open opens the vault of that name in a server's map. The name may be empty if the map has only one.
func Open(ctx context.Context, server, name string, options Options) (*Store, error) {
	if options.Client == nil {
		options.Client = &http.Client{Timeout: time.Minute}
	}
	client, err := wire.NewClient(server, wire.Options(options))
	if err != nil {
		return nil, err
	}
	described, kind, err := client.OpenVault(ctx, name)
	if err != nil {
		return nil, err
	}
	return &Store{client, described.Name, kind, described.Secret}, nil
}

// Token implements vault.Source. It takes only what `expunge erase` does, so that every key can be destroyed.
func (s *Store) Token(person string) (vault.Token, error) {
	id, err := s.kind.Parse(person)
	if err != nil {
		return vault.Token{}, fmt.Errorf("the person's %s cannot be used: %w", s.kind.Name, err)
	}
	return vault.Token(s.secret.Token(id).Token), nil
}

// Issue implements vault.Source.
func (s *Store) Issue(ctx context.Context, owners []vault.Token) ([]*vault.Key, error) {
	names := make([][]byte, len(owners))
	for i := range owners {
		names[i] = owners[i][:]
	}
	return s.keys(ctx, wire.VaultIssue, names)
}

// Find implements vault.Source.
func (s *Store) Find(ctx context.Context, ids []vault.KeyID) ([]*vault.Key, error) {
	names := make([][]byte, len(ids))
	for i := range ids {
		names[i] = ids[i][:]
	}
	return s.keys(ctx, wire.VaultFind, names)
}

func (s *Store) keys(ctx context.Context, pattern string, names [][]byte) (keys []*vault.Key, err error) {
	for some := range slices.Chunk(names, wire.MaxKeys) {
		var answer wire.Keys
		if err := s.client.Do(ctx, wire.InVault(pattern, s.name), wire.Wanted{Names: some, SecretID: wire.SecretID(s.secret)}, &answer); err != nil {
			return nil, err
		}
		if len(answer.Keys) != len(some) {
			return nil, wire.ErrIncomplete
		}
		for _, sent := range answer.Keys {
			key := &vault.Key{Erased: sent.Erased}
			switch copied := copy(key.ID[:], sent.ID) + copy(key.Owner[:], sent.Owner) + copy(key.Secret[:], sent.Secret); {
			case key.Erased:
			case copied == 0:
				key = nil
			case copied != len(key.ID)+len(key.Owner)+len(key.Secret):
				return nil, wire.ErrIncomplete
			}
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// Version implements vault.Source.
func (s *Store) Version(ctx context.Context) (string, error) {
	var answer wire.Revision
	err := s.client.Do(ctx, wire.InVault(wire.VaultVersion, s.name), nil, &answer)
	if err == nil && answer.Version == "" {
		err = wire.ErrIncomplete
	}
	return answer.Version, err
}
