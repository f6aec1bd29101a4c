package ops

import (
	"context"
	"slices"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/keyring"
)

// OfVault names a vault.
type OfVault struct {
	Vault string `query:"vault" json:"-" doc:"its dataset, if the map has several"`
}

// KeyStore is a vault's state.
type KeyStore struct {
	Vault string `json:"vault"`
	keyring.Status
	Reopened int `json:"requests_reopened,omitzero" doc:"how many the next run certifies again, without a residual that has ended"`
}

// AwaitsRetirement reports whether an old master key still opens backups.
func (s KeyStore) AwaitsRetirement() bool {
	return slices.ContainsFunc(s.Generations[:len(s.Generations)-1], func(g keyring.Generation) bool { return g.Retired.IsZero() })
}

type keyStore struct {
	*keyring.Ring
	dataset datamap.Dataset
}

// VaultNamed returns a vault's dataset, or the caller's mistake.
func (c *Call) VaultNamed(name string) (datamap.Dataset, error) {
	dataset, err := c.Map.Vault(name)
	if err != nil {
		return dataset, mistakef("%v", err)
	}
	return dataset, nil
}

// onVault returns the vault's state after a change.
func (c *Call) onVault(ctx context.Context, of OfVault, change func(keyStore) error) (out KeyStore, err error) {
	dataset, err := c.VaultNamed(of.Vault)
	if err != nil {
		return out, err
	}
	keys := keyStore{keyring.Open(dataset.Location, dataset.Vault.Master), dataset}
	if err = change(keys); err == nil {
		out.Vault = dataset.Name
		out.Status, err = keys.Status(ctx)
	}
	return out, err
}

// ShowVault is `vault status`.
var ShowVault = define(Spec{
	Name: "vault status", Summary: "Count the keys, and say which master keys still open backups", Pattern: "GET /vault", Roles: access.Staff,
}, func(ctx context.Context, c *Call, in OfVault) (KeyStore, error) {
	return c.onVault(ctx, in, func(keyStore) error { return nil })
})

// InitVault is `vault init`.
var InitVault = define(Spec{
	Name: "vault init", Summary: "Make the key store and its first master key", Pattern: "POST /vault/init", Roles: admins, Traits: Changes,
}, func(ctx context.Context, c *Call, in OfVault) (KeyStore, error) {
	return c.onVault(ctx, in, func(keys keyStore) error {
		l, err := c.Ledger(ctx)
		if err != nil {
			return err
		}
		return keys.Create(ctx, l.Secrets.Token.Token(keyring.Seal(keys.dataset.Vault.Kind)).Token)
	})
})

// RotateVault is `vault rotate`.
var RotateVault = define(Spec{
	Name: "vault rotate", Summary: "Wrap every key under a new master key", Pattern: "POST /vault/rotate", Roles: admins, Traits: Changes,
}, func(ctx context.Context, c *Call, in OfVault) (KeyStore, error) {
	return c.onVault(ctx, in, func(keys keyStore) error { return keys.Rotate(ctx) })
})

// Retiring is whose old master keys to end.
type Retiring struct {
	OfVault
	Force bool `json:"force,omitzero" doc:"take it on trust that a key service has ended them"`
	Consent
}

// RetireVault is `vault retire`.
var RetireVault = define(Spec{
	Name: "vault retire", Summary: "End the old master keys, which makes earlier backups of the key store useless", Pattern: "POST /vault/retire", Roles: admins, Traits: Changes,
}, func(ctx context.Context, c *Call, in Retiring) (KeyStore, error) {
	before, err := ShowVault.Do(ctx, c, in.OfVault)
	if err != nil {
		return before, err
	}
	if len(before.Generations) == 1 {
		return before, mistakef("the only master key is in use; run `expunge vault rotate` first")
	}
	if err := c.askIf(ctx, before.AwaitsRetirement(), "Every backup of the key store from before the last rotation will be useless, so make a new one first."); err != nil {
		return before, err
	}
	var reopened int
	after, err := c.onVault(ctx, in.OfVault, func(keys keyStore) (err error) {
		if before.AwaitsRetirement() {
			_, err = keys.Retire(ctx, in.Force)
		}
		if err == nil {
			reopened, err = c.ReviewResiduals(ctx, keys.dataset)
		}
		return err
	})
	after.Reopened = reopened
	return after, err
})
