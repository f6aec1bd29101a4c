package wire

import (
	"context"
	"errors"
	"net/url"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/sieve"
)

// The vault's operations. Each takes ?vault=.
const (
	VaultConfig  = "GET /vault/config"
	VaultVersion = "GET /vault/version"
	VaultIssue   = "POST /vault/keys/issue"
	VaultFind    = "POST /vault/keys/find"
)

// MaxKeys is the most in one call.
const MaxKeys = 10_000

// Vault is what makes a person's token.
type Vault struct {
	Name   string      `json:"name"`
	Kind   source.Kind `json:"kind"`
	Secret []byte      `json:"secret"`
}

// Revision says when to forget keys.
type Revision struct {
	Version string `json:"version" doc:"changes whenever somebody has become erased, or has stopped being so"`
}

// Wanted names keys.
type Wanted struct {
	Names    [][]byte `json:"names" doc:"their owners' tokens, to issue them; their ids, to find them" maxItems:"10000"`
	SecretID string   `json:"secret_id" doc:"of the secret that the tokens were made with"`
}

// Keys has one for each name.
type Keys struct {
	Keys []Key `json:"keys"`
}

// Key is a vault.Key. One with no field was never made.
type Key struct {
	ID     []byte `json:"id,omitempty"`
	Owner  []byte `json:"owner,omitempty"`
	Secret []byte `json:"secret,omitempty"`
	Erased bool   `json:"erased,omitempty"`
}

// InVault aims a pattern at a vault.
func InVault(pattern, name string) string { return pattern + "?vault=" + url.QueryEscape(name) }

// ErrIncomplete reports an answer that lacks something.
var ErrIncomplete = errors.New("the server's answer is incomplete; check that it is expunge, and no older than this program")

// OpenVault describes a vault. The name may be empty if the map has only one.
func (c *Client) OpenVault(ctx context.Context, name string) (v Vault, kind match.Kind, err error) {
	if err := c.Do(ctx, InVault(VaultConfig, name), nil, &v); err != nil {
		return v, kind, err
	}
	if len(v.Secret) == 0 {
		return v, kind, ErrIncomplete
	}
	kind, err = sieve.KindOf(v.Kind)
	return v, kind, err
}
