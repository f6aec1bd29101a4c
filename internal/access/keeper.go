package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/expunge-dev/expunge/internal/ledger"
)

// Kind is a sort of credential.
type Kind string

// The kinds.
const (
	Token   Kind = "token"   // for programs and the command line
	Session Kind = "session" // a browser's
	Link    Kind = "link"    // opens one session
)

// LinkLifetime is how long a link can be used.
const LinkLifetime = time.Hour

const maxNameBytes = 200

// ErrUnknown reports a secret that opens nothing. It does not say whether it once did.
var ErrUnknown = errors.New("that credential is unknown, used, expired or revoked; ask an admin for another")

// Invalid reports a credential that cannot be made or revoked as asked.
type Invalid struct{ Reason string }

func (e *Invalid) Error() string { return e.Reason }

// Credential is all that is known of one, which does not include its secret.
type Credential struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	Principal
	Created time.Time `json:"created_at"`
	Expires time.Time `json:"expires_at,omitzero"`
}

// Keeper keeps credentials in the ledger, as hashes, so that all servers agree on them at once.
type Keeper struct {
	Ledger *ledger.Ledger
	Now    func() time.Time
}

// Issue makes a credential, and returns its secret this once. A lifetime of zero has no end.
func (k Keeper) Issue(ctx context.Context, kind Kind, holder Principal, lifetime time.Duration) (c Credential, secret string, err error) {
	if err := holder.check(); err != nil {
		return c, "", err
	}
	err = k.Ledger.Update(ctx, func(tx *ledger.Tx) error {
		c, secret, err = k.issue(tx, kind, holder, lifetime, "")
		return err
	})
	return c, secret, err
}

func (p Principal) check() error {
	switch {
	case strings.TrimSpace(p.Name) == "" || len(p.Name) > maxNameBytes || !utf8.ValidString(p.Name) || strings.ContainsFunc(p.Name, unicode.IsControl):
		return &Invalid{fmt.Sprintf("a credential needs its holder's name, as one line of at most %d bytes", maxNameBytes)}
	case len(p.Roles) == 0 || slices.ContainsFunc(p.Roles, func(role Role) bool { return !slices.Contains(Roles, role) }):
		return &Invalid{fmt.Sprintf("a credential needs one or more of the roles %v", Roles)}
	default:
		return nil
	}
}

func (k Keeper) issue(tx *ledger.Tx, kind Kind, holder Principal, lifetime time.Duration, parent string) (Credential, string, error) {
	holder.Roles = slices.DeleteFunc(slices.Clone(Roles), func(role Role) bool { return !holder.Has(role) })
	secret := "expunge_" + string(kind) + "_" + strings.ToLower(rand.Text()+rand.Text())
	stored := ledger.Credential{Kind: string(kind), Parent: parent, Created: k.Now().UTC().Truncate(time.Millisecond)}
	if stored.Holder, _ = json.Marshal(holder); lifetime > 0 {
		stored.Expires = stored.Created.Add(lifetime)
	}
	if err := tx.AddCredential(&stored, hash(secret)); err != nil {
		return Credential{}, "", err
	}
	c, err := describe(stored)
	return c, secret, err
}

// hash needs no salt or stretching, since a secret is 256 random bits.
func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func describe(stored ledger.Credential) (Credential, error) {
	c := Credential{ID: stored.ID, Kind: Kind(stored.Kind), Created: stored.Created, Expires: stored.Expires}
	c.Credential = c.ID
	return c, json.Unmarshal(stored.Holder, &c.Principal)
}

func (k Keeper) find(tx *ledger.Tx, secret string, kinds ...Kind) (Credential, error) {
	stored, err := tx.CredentialByHash(hash(strings.TrimSpace(secret)), k.Now())
	switch {
	case err != nil:
		return Credential{}, err
	case stored == nil || !slices.Contains(kinds, Kind(stored.Kind)):
		return Credential{}, ErrUnknown
	default:
		return describe(*stored)
	}
}

// Identify returns the holder of a token or a session.
func (k Keeper) Identify(ctx context.Context, kind Kind, secret string) (Principal, error) {
	var c Credential
	err := k.Ledger.View(ctx, func(tx *ledger.Tx) (err error) {
		c, err = k.find(tx, secret, kind)
		return err
	})
	return c.Principal, err
}

// SignIn opens a session with a link, which it uses up, or with a token, which the session does not outlast.
func (k Keeper) SignIn(ctx context.Context, secret string, lifetime time.Duration) (session string, err error) {
	err = k.Ledger.Update(ctx, func(tx *ledger.Tx) error {
		c, err := k.find(tx, secret, Link, Token)
		if err != nil {
			return err
		}
		tx.ActAs(c.Name)
		parent := c.ID
		if c.Kind == Link {
			if _, err := tx.RevokeCredential(c.ID, k.Now()); err != nil {
				return err
			}
			parent = ""
		} else if !c.Expires.IsZero() {
			lifetime = max(min(lifetime, c.Expires.Sub(k.Now())), time.Millisecond)
		}
		_, session, err = k.issue(tx, Session, c.Principal, lifetime, parent)
		return err
	})
	return session, err
}

// InUse reports whether anybody has ever signed in, or been given a token.
func (k Keeper) InUse(ctx context.Context) (used bool, err error) {
	err = k.Ledger.View(ctx, func(tx *ledger.Tx) (err error) {
		if used, err = tx.EverIssued(string(Session)); err == nil && !used {
			used, err = tx.EverIssued(string(Token))
		}
		return err
	})
	return used, err
}

// List returns the credentials that are in force, oldest first.
func (k Keeper) List(ctx context.Context) (all []Credential, err error) {
	all = []Credential{}
	err = k.Ledger.View(ctx, func(tx *ledger.Tx) error {
		stored, err := tx.Credentials(k.Now())
		for i := 0; i < len(stored) && err == nil; i++ {
			var c Credential
			c, err = describe(stored[i])
			all = append(all, c)
		}
		return err
	})
	return all, err
}

// Revoke ends a credential, and the sessions that were opened with it.
func (k Keeper) Revoke(ctx context.Context, id string) error {
	return k.Ledger.Update(ctx, func(tx *ledger.Tx) error {
		found, err := tx.RevokeCredential(id, k.Now())
		if err == nil && !found {
			return &Invalid{"there is no credential with that id; `expunge token list` shows them"}
		}
		return err
	})
}
