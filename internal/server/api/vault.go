package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/wire"
	"github.com/expunge-dev/expunge/vault"
	"github.com/expunge-dev/expunge/vault/keystore"
)

func (s *sources) vaultOperations() []ops.Operation {
	return []ops.Operation{
		operation(s, ops.Spec{Name: "vault config", Summary: "Get what makes a person's token", Pattern: wire.VaultConfig, Roles: pipelines, Traits: ops.Secret}, s.vaultConfig),
		operation(s, ops.Spec{Name: "vault version", Summary: "Ask whether cached keys may still be used", Pattern: wire.VaultVersion, Roles: pipelines}, s.vaultVersion),
		operation(s, ops.Spec{Name: "vault issue", Summary: "Get people's keys, and make those that are missing", Pattern: wire.VaultIssue, Roles: pipelines, Traits: ops.Secret}, s.issue),
		operation(s, ops.Spec{Name: "vault find", Summary: "Get keys by their ids", Pattern: wire.VaultFind, Roles: pipelines, Traits: ops.Secret}, s.find),
	}
}

func (s *sources) store(ctx context.Context, c *ops.Call, of ops.OfVault) (*keystore.Store, error) {
	dataset, err := c.VaultNamed(of.Vault)
	if err != nil {
		return nil, err
	}
	return s.openVault(ctx, dataset.Name)
}

func (s *sources) vaultConfig(ctx context.Context, c *ops.Call, in ops.OfVault) (out wire.Vault, err error) {
	dataset, err := c.VaultNamed(in.Vault)
	if err == nil {
		_, err = s.openVault(ctx, dataset.Name)
	}
	if err != nil {
		return out, err
	}
	config, err := s.config(ctx, c, ops.None{})
	if err != nil {
		return out, err
	}
	at := slices.IndexFunc(config.Kinds, func(kind source.Kind) bool { return kind.Name == dataset.Vault.Kind.Name })
	if at < 0 {
		return out, ops.Refusef(http.StatusConflict, "the map has just changed; call again")
	}
	return wire.Vault{Name: dataset.Name, Kind: config.Kinds[at], Secret: config.Secret}, nil
}

func (s *sources) vaultVersion(ctx context.Context, c *ops.Call, in ops.OfVault) (out wire.Revision, err error) {
	store, err := s.store(ctx, c, in)
	if err == nil {
		out.Version, err = store.Version(ctx)
	}
	return out, err
}

// Wanted names keys of a vault.
type Wanted struct {
	ops.OfVault
	wire.Wanted
}

func (s *sources) issue(ctx context.Context, c *ops.Call, in Wanted) (wire.Keys, error) {
	return keys(ctx, s, c, in, (*keystore.Store).Issue)
}

func (s *sources) find(ctx context.Context, c *ops.Call, in Wanted) (wire.Keys, error) {
	return keys(ctx, s, c, in, (*keystore.Store).Find)
}

func keys[Name vault.Token | vault.KeyID](ctx context.Context, s *sources, c *ops.Call, in Wanted, get func(*keystore.Store, context.Context, []Name) ([]*vault.Key, error)) (out wire.Keys, err error) {
	store, err := s.store(ctx, c, in.OfVault)
	if err != nil {
		return out, err
	}
	// No erasure would find a key that was made for a token of another secret.
	if in.SecretID != wire.SecretID(s.site.Ledger.Secrets.Token) {
		return out, ops.Refusef(http.StatusConflict, "the server has another token secret than when the vault was opened; check that it has the right ledger, and open the vault again")
	}
	names := make([]Name, len(in.Names))
	for i, name := range in.Names {
		if len(name) != len(names[i]) || i == wire.MaxKeys {
			return out, ops.Refusef(http.StatusUnprocessableEntity, "give at most %d names, of %d bytes each", wire.MaxKeys, len(names[i]))
		}
		names[i] = Name(name)
	}
	found, err := get(store, ctx, names)
	out.Keys = make([]wire.Key, len(found))
	for i, key := range found {
		switch {
		case key == nil:
		case key.Erased:
			out.Keys[i].Erased = true
		default:
			out.Keys[i] = wire.Key{ID: key.ID[:], Owner: key.Owner[:], Secret: key.Secret[:]}
		}
	}
	return out, err
}
