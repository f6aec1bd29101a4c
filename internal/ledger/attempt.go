package ledger

import (
	"encoding/json"
	"time"

	"github.com/expunge-dev/expunge/internal/store"
)

// Action is what is done to a person's rows in a dataset.
type Action string

// The actions.
const (
	Delete    Action = "delete"
	Anonymize Action = "anonymize" // the rows stay, without some columns' values
	Retain    Action = "retain"    // the rows stay until a date, perhaps anonymized
	// DestroyKey deletes nothing: what was encrypted under the key stays, and cannot be read.
	DestroyKey Action = "destroy_key"
)

// Retention is the rows that stay under a duty.
type Retention struct {
	Duty  string    `json:"duty"`
	Until time.Time `json:"until"`
	Rows  int64     `json:"rows"`
}

// Phase is how far an erasure has got in one dataset.
type Phase string

// The phases, in order.
const (
	Pending  Phase = "pending"
	Deleted  Phase = "deleted"  // queries are clean
	Purged   Phase = "purged"   // every copy that we know of is removed
	Verified Phase = "verified" // a fresh read found nothing
)

// Attempt is the state of one request in one dataset, after one go at it.
// Each attempt starts from the one before, so the last says it all.
type Attempt struct {
	Dataset string    `json:"dataset"`
	Number  int       `json:"attempt"`
	Started time.Time `json:"started_at"`
	// Basis is what was searched for, and where. An attempt on another basis proves nothing.
	Basis string `json:"basis"`

	Action    Action           `json:"action"`
	Phase     Phase            `json:"phase"`
	Obstacles []store.Obstacle `json:"obstacles,omitempty"`
	Residuals []store.Residual `json:"residuals,omitempty"`

	// Rows counts those removed. Unconfirmed counts those whose removal began and was not seen to end.
	Rows        int64      `json:"rows_removed"`
	Unconfirmed int64      `json:"rows_unconfirmed,omitempty"`
	Anonymized  int64      `json:"rows_anonymized,omitempty"`
	Keys        int64      `json:"keys_destroyed,omitempty"`
	Retained    *Retention `json:"retained,omitempty"`
	// Hold is the one that has kept their rows, or with another action their history.
	Hold string `json:"hold,omitempty"`
	// Deleted is when rows were last removed, or first found absent. The wait to purge runs from it.
	Deleted  time.Time       `json:"deleted_at,omitzero"`
	Purged   time.Time       `json:"purged_at,omitzero"`
	Verified time.Time       `json:"verified_at,omitzero"`
	Coverage *store.Coverage `json:"coverage,omitempty"`

	// Due is when the next attempt is, if that is not simply the next run.
	Due time.Time `json:"due_at,omitzero"`
	// Failures counts the attempts in a row that failed.
	Failures int `json:"failures,omitempty"`
	// Taint names what held the person. It is sealed, since a path can hold an identifier.
	Taint []string `json:"-"`
}

// Latest returns the request's last attempt on a dataset, or nil.
func (r *Request) Latest(dataset string) *Attempt {
	attempts := r.Attempts[dataset]
	if len(attempts) == 0 {
		return nil
	}
	return attempts[len(attempts)-1]
}

// Begin adds an attempt that carries on from the last one. It is stored by Save.
func (r *Request) Begin(dataset string, at time.Time) *Attempt {
	next := &Attempt{Dataset: dataset, Action: Delete, Phase: Pending}
	if last := r.Latest(dataset); last != nil {
		*next = *last
	}
	next.Number, next.Started = next.Number+1, at
	if r.Attempts == nil {
		r.Attempts = map[string][]*Attempt{}
	}
	r.Attempts[dataset] = append(r.Attempts[dataset], next)
	return next
}

// Save stores an attempt of an open request.
func (tx *Tx) Save(r *Request, a *Attempt) error {
	state, err := json.Marshal(a)
	if err != nil {
		return err
	}
	var taint []byte
	if len(a.Taint) > 0 {
		taint = r.seal(a.Taint)
	}
	return tx.change(r, `INSERT INTO attempts VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (request, dataset, number) DO UPDATE SET state = excluded.state, taint = excluded.taint`,
		r.number, a.Dataset, a.Number, string(state), taint)
}
