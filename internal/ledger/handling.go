package ledger

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/regime"
)

// The events of a request's handling.
const (
	Received  Event = "received" // and not yet accepted
	Repeated  Event = "repeated"
	Confirmed Event = "identity_verified"
	Approved  Event = "approved"
	Extended  Event = "extended"
	Declined  Event = "refused"
)

// NotAccepted selects the submitted requests.
var NotAccepted = Selection{where: "sealing_key IS NOT NULL AND status = 'submitted'"}

// Unfinished selects the submitted requests, and the open.
var Unfinished = Selection{where: "sealing_key IS NOT NULL AND status IN ('submitted', 'open')"}

// RefusedTo selects the refused requests that gave any of the tokens.
func RefusedTo(tokens []match.KindToken) Selection {
	return Selection{"number IN (SELECT request FROM refusals WHERE token IN (SELECT unhex(value) FROM json_each(?)))", []any{hexList(match.Bare(tokens))}}
}

// storedHandling has a salt, so that once a name or a reason is gone, the log's digest cannot confirm a guess at it.
type storedHandling struct {
	Salt string `json:"salt"`
	regime.Handling
}

func (r *Request) packHandling() string {
	r.stored, _ = json.Marshal(storedHandling{rand.Text(), r.Handling})
	return string(r.stored)
}

func (r *Request) unpackHandling() error {
	if json.Unmarshal(r.stored, &r.Handling) != nil {
		return damagedf("the handling of %s was changed", r.ID)
	}
	return nil
}

// handlingDigest lets the log vouch for the handling, and for the dates that follow from it.
func (r *Request) handlingDigest() string {
	return digest(fmt.Appendf(nil, "%d %d %s", toMillis(r.Accepted), toMillis(r.Deadline), r.stored))
}

// Receive records a new request, gives it an ID and seals its identifiers. It suppresses nobody.
func (tx *Tx) Receive(r *Request, at time.Time) error {
	if err := tx.insert(r, Submitted); err != nil {
		return err
	}
	return tx.Log(Entry{Time: at, Event: Received, Request: r.ID, Received: r.Received, Handling: r.handlingDigest()})
}

func (tx *Tx) insert(r *Request, status Status) error {
	r.ID, r.Status = "req_"+strings.ToLower(rand.Text()[:12]), status
	key, err := tx.newKey(r)
	if err != nil {
		return err
	}
	resolution, _ := json.Marshal(r.Resolution)
	r.number, err = value[int64](tx, `INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, FALSE, ?, ?, ?, ?) RETURNING number`,
		r.ID, r.Case, string(r.Status), r.Forced, r.Deep, toMillis(r.Received), toMillis(r.Accepted), toMillis(r.Deadline),
		string(resolution), r.packHandling(), key, r.seal(sealedPart{r.Identifiers, r.Questions}))
	if err != nil {
		return err
	}
	return errors.Join(tx.addUnsuppressed(r), tx.addGlance(r))
}

// Handle stores a request's handling, case reference and dates, which must have been read in this
// transaction. A batch writes none of them, so no lease is needed.
func (tx *Tx) Handle(r *Request, event Event, at time.Time) error {
	if err := tx.storeHandling(r); err != nil {
		return err
	}
	return tx.Log(Entry{Time: at, Event: event, Request: r.ID, Received: r.Received, Handling: r.handlingDigest()})
}

func (tx *Tx) storeHandling(r *Request) error {
	return tx.change(r, "UPDATE requests SET reference = ?, received_at = ?, accepted_at = ?, deadline = ?, handling = ? WHERE number = ?",
		r.Case, toMillis(r.Received), toMillis(r.Accepted), toMillis(r.Deadline), r.packHandling(), r.number)
}

// Obstruct stores the obstacles that keep a submitted request from being accepted.
func (tx *Tx) Obstruct(r *Request) error {
	resolution, _ := json.Marshal(r.Resolution)
	return tx.change(r, "UPDATE requests SET resolution = ? WHERE number = ?", string(resolution), r.number)
}

// Refuse ends a request as Cancel does, and keeps the tokens by which another from the same person is recognized.
func (tx *Tx) Refuse(r *Request, at time.Time) error {
	for _, id := range r.Identifiers {
		token := tx.ledger.Secrets.Token.Token(id).Token
		if err := tx.exec("INSERT INTO refusals VALUES (?, ?)", token[:], r.number); err != nil {
			return err
		}
	}
	return tx.withdraw(r, Refused, Declined, at)
}

func (tx *Tx) withdraw(r *Request, status Status, event Event, at time.Time) error {
	r.Tokens = nil
	if err := errors.Join(tx.unsuppress(r), tx.handOverOrders(r)); err != nil {
		return err
	}
	if err := tx.setStatus(r, status, at, false); err != nil {
		return err
	}
	return tx.Handle(r, event, at)
}
