package ledger

import (
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/regime"
)

// Status says whether a request is still being worked on.
type Status string

// The statuses.
const (
	Submitted Status = "submitted" // and not yet accepted, so nobody is suppressed
	Open      Status = "open"
	Closed    Status = "closed"
	Cancelled Status = "cancelled"
	Refused   Status = "refused"
)

// Request is one person's erasure.
type Request struct {
	ID     string
	Case   string
	Status Status
	// Forced passes the over-deletion guard. Deep has every column verified.
	Forced, Deep bool

	Received, Accepted, Deadline, Ended time.Time
	// Superseded is when a later look found the person, after the request had closed.
	Superseded time.Time
	Handling   regime.Handling

	// Reopened is set once the request has been taken up again after closing.
	Reopened bool

	// Identifiers and Questions are nil once the request's key is destroyed. Tokens remain unless it is cancelled.
	Identifiers []match.Identifier
	Questions   []Question
	Tokens      []match.KindToken
	// Lifted are the tokens that were theirs, and have been released for somebody else's use.
	Lifted     []match.KindToken
	Resolution Resolution
	// Attempts holds those on each dataset, oldest first.
	Attempts map[string][]*Attempt
	// Referrals holds where each recipient stands. HeldUntil is set while the person is under a hold.
	Referrals map[string]Referral
	HeldUntil time.Time
	Docket    Docket

	number int64
	sealer cipher.AEAD
	stored []byte // its handling
}

// Person returns the request's person, in the best form that is still known.
func (r *Request) Person() match.Person {
	if len(r.Identifiers) < len(r.Tokens) {
		return match.Person{Identifiers: r.Identifiers, Tokens: r.Tokens}
	}
	return match.Person{Identifiers: r.Identifiers}
}

// Digest changes whenever the request gains or loses a token. A lift leaves it as it is.
func (r *Request) Digest() string { return digestTokens(slices.Concat(r.Tokens, r.Lifted)) }

// Accept opens a submitted request or a new one, and suppresses its tokens, which include its identifiers'.
func (tx *Tx) Accept(r *Request) (err error) {
	if r.Status == Submitted {
		err = errors.Join(tx.setStatus(r, Open, time.Time{}, true), tx.storeHandling(r), tx.storePerson(r))
	} else {
		err = tx.insert(r, Open)
	}
	if err != nil {
		return err
	}
	return tx.suppress(r, Entry{Time: r.Accepted, Event: Accepted, Received: r.Received, Handling: r.handlingDigest()})
}

// newKey gives the request a key of its own, and returns it as it is stored.
func (tx *Tx) newKey(r *Request) (wrapped []byte, err error) {
	wrapped = tx.newRowKey(r.ID)
	r.sealer, err = tx.sealerOf(r.ID, wrapped)
	return wrapped, err
}

func (tx *Tx) storePerson(r *Request) error {
	resolution, _ := json.Marshal(r.Resolution)
	return errors.Join(tx.dropUnsuppressed(r), tx.addUnsuppressed(r), tx.change(r, "UPDATE requests SET forced = ?, deep = ?, resolution = ?, identifiers = ? WHERE number = ?",
		r.Forced, r.Deep, string(resolution), r.seal(sealedPart{r.Identifiers, r.Questions}), r.number))
}

// Amend stores whom an open request seeks and how, its tokens included.
func (tx *Tx) Amend(r *Request, at time.Time) error {
	if err := tx.storePerson(r); err != nil {
		return err
	}
	if err := tx.unsuppress(r); err != nil {
		return err
	}
	return tx.suppress(r, Entry{Time: at, Event: Amended})
}

func (tx *Tx) unsuppress(r *Request) error {
	var token []byte
	return tx.each("DELETE FROM suppressions WHERE request = ? AND NOT lifted RETURNING token", []any{r.number}, []any{&token}, func() error {
		tx.touched = append(tx.touched, match.Token(token)) // its length was checked when the request was loaded
		return nil
	})
}

// Deepen has every column verified from now on.
func (tx *Tx) Deepen(r *Request) error {
	r.Deep = true
	return tx.change(r, "UPDATE requests SET deep = TRUE WHERE number = ?", r.number)
}

func (tx *Tx) suppress(r *Request, entry Entry) error {
	for _, token := range r.Tokens {
		if err := tx.exec("INSERT INTO suppressions VALUES (?, ?, ?, FALSE)", r.number, token.Token[:], token.Kind); err != nil {
			return err
		}
	}
	tx.touch(r.Tokens)
	if err := tx.noteKinds(r.Tokens); err != nil {
		return err
	}
	entry.Request, entry.Forced, entry.Digest = r.ID, r.Forced, r.Digest()
	for _, question := range r.Questions {
		entry.Decisions = append(entry.Decisions, question.Decision)
	}
	return tx.Log(entry)
}

// Close ends a request with its signed certificate. Unless a dated item still needs the
// identifiers, their key is destroyed.
func (tx *Tx) Close(r *Request, certificate []byte, at time.Time, keepIdentifiers bool) error {
	if err := tx.exec("INSERT INTO certificates VALUES (?, ?) ON CONFLICT (request) DO UPDATE SET document = excluded.document", r.number, certificate); err != nil {
		return err
	}
	r.Superseded = time.Time{}
	if err := tx.setStatus(r, Closed, at, keepIdentifiers); err != nil {
		return err
	}
	return tx.Log(Entry{Time: at, Event: Certified, Request: r.ID, Digest: digest(certificate)})
}

// Cancel ends a request unfinished, withdraws its suppression and destroys its key.
func (tx *Tx) Cancel(r *Request, at time.Time) error { return tx.withdraw(r, Cancelled, Withdrawn, at) }

// Reopen takes up a closed request again. If its identifiers were destroyed, it goes on by token.
func (tx *Tx) Reopen(r *Request, at time.Time) error {
	if r.sealer == nil {
		key, err := tx.newKey(r)
		if err != nil {
			return err
		}
		if err := tx.exec("UPDATE requests SET sealing_key = ?, identifiers = ? WHERE number = ?", key, r.seal(sealedPart{}), r.number); err != nil {
			return err
		}
	}
	r.Reopened = true
	if err := tx.setStatus(r, Open, time.Time{}, true); err != nil {
		return err
	}
	return tx.Log(Entry{Time: at, Event: Reopened, Request: r.ID})
}

// Supersede records that a closed request's person was found again.
func (tx *Tx) Supersede(r *Request, at time.Time) error {
	r.Superseded = at
	if err := tx.change(r, "UPDATE requests SET superseded_at = ? WHERE number = ?", toMillis(at), r.number); err != nil {
		return err
	}
	return tx.Log(Entry{Time: at, Event: Superseded, Request: r.ID})
}

func (tx *Tx) setStatus(r *Request, status Status, ended time.Time, keepKey bool) error {
	r.Status, r.Ended = status, ended
	if !keepKey {
		r.Identifiers, r.Questions, r.sealer, tx.destroyed = nil, nil, nil, true
		if err := errors.Join(tx.dropUnsuppressed(r), tx.exec("UPDATE attempts SET taint = NULL WHERE request = ? AND taint IS NOT NULL", r.number)); err != nil {
			return err
		}
	}
	return tx.change(r, `UPDATE requests SET status = ?1, ended_at = ?2, superseded_at = ?3, reopened = ?6,
		sealing_key = CASE WHEN ?4 THEN sealing_key END, identifiers = CASE WHEN ?4 THEN identifiers END WHERE number = ?5`,
		string(status), toMillis(ended), toMillis(r.Superseded), keepKey, r.number, r.Reopened)
}

// Certificate returns a request's newest signed certificate, or nil if it has never closed.
func (tx *Tx) Certificate(r *Request) ([]byte, error) {
	return value[[]byte](tx, "SELECT document FROM certificates WHERE request = ?", r.number)
}

// seal encrypts identifiers or taint.
func (r *Request) seal(v any) []byte {
	plain, _ := json.Marshal(v)
	return r.sealer.Seal(nil, nil, plain, []byte(r.ID))
}

func (r *Request) unseal(sealed []byte, v any) error {
	plain, err := r.sealer.Open(nil, nil, sealed, []byte(r.ID))
	if err != nil {
		return damagedf("what is sealed for %s was changed", r.ID)
	}
	return json.Unmarshal(plain, v)
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// digestTokens lets the log vouch for a request's suppressions without holding them for ever.
func digestTokens(tokens []match.KindToken) string {
	lines := make([]string, len(tokens))
	for i, token := range tokens {
		lines[i] = token.Kind + " " + hex.EncodeToString(token.Token[:]) + "\n"
	}
	slices.Sort(lines)
	return digest([]byte(strings.Join(lines, "")))
}
