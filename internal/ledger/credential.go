package ledger

import (
	"crypto/rand"
	"strings"
	"time"
)

// The events of credentials. Their subject is the credential's id.
const (
	Issued  Event = "credential_issued"
	Revoked Event = "credential_revoked"
)

// Credential is a token, a session or a sign-in link. Only the hash of its secret is kept.
type Credential struct {
	ID, Kind string
	// Holder is sealed in the ledger, since staff may be customers too.
	Holder []byte
	// Parent, if set, is the credential that this one ends with.
	Parent           string
	Created, Expires time.Time
}

// AddCredential stores a credential and gives it an ID. It forgets those that have expired.
func (tx *Tx) AddCredential(c *Credential, hash []byte) error {
	if err := tx.exec("DELETE FROM credentials WHERE expires_at != 0 AND expires_at <= ?", toMillis(c.Created)); err != nil {
		return err
	}
	c.ID = c.Kind + "_" + strings.ToLower(rand.Text()[:12])
	if err := tx.exec("INSERT INTO credentials VALUES (?, ?, ?, ?, ?, ?, ?)",
		c.ID, c.Kind, hash, tx.seal(c.Holder, c.ID+string(hash)), c.Parent, toMillis(c.Created), toMillis(c.Expires)); err != nil {
		return err
	}
	if err := tx.set("issued_"+c.Kind, "yes"); err != nil {
		return err
	}
	return tx.Log(Entry{Time: c.Created, Event: Issued, Subject: c.ID})
}

// EverIssued reports whether there has been a credential of a kind.
func (tx *Tx) EverIssued(kind string) (bool, error) {
	issued, err := tx.setting("issued_" + kind)
	return issued != "", err
}

// CredentialByHash returns nil unless one with that hash is in force.
func (tx *Tx) CredentialByHash(hash []byte, now time.Time) (*Credential, error) {
	found, err := tx.credentials("hash = ? AND", hash, toMillis(now))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// Credentials returns those in force, oldest first.
func (tx *Tx) Credentials(now time.Time) ([]Credential, error) {
	return tx.credentials("", toMillis(now))
}

func (tx *Tx) credentials(where string, args ...any) (all []Credential, err error) {
	var c Credential
	var hash, sealed []byte
	err = tx.each("SELECT id, kind, hash, holder, parent, created_at, expires_at FROM credentials WHERE "+where+" (expires_at = 0 OR expires_at > ?) ORDER BY created_at, id",
		args, []any{&c.ID, &c.Kind, &hash, &sealed, &c.Parent, millis{&c.Created}, millis{&c.Expires}}, func() (err error) {
			// The seal covers the hash, so whoever can write to the database cannot make a credential.
			c.Holder, err = tx.unseal(sealed, c.ID+string(hash), "a credential")
			all = append(all, c)
			return err
		})
	return all, err
}

// RevokeCredential removes a credential with its children, and reports whether there was one.
func (tx *Tx) RevokeCredential(id string, at time.Time) (found bool, err error) {
	var removed string
	if err := tx.each("DELETE FROM credentials WHERE id = ? OR parent = ? AND parent != '' RETURNING id", []any{id, id}, []any{&removed}, func() error {
		found = true
		return nil
	}); err != nil || !found {
		return false, err
	}
	return true, tx.Log(Entry{Time: at, Event: Revoked, Subject: id})
}
