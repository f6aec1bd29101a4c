package ledger

import (
	"encoding/json"
	"time"

	"golang.org/x/mod/sumdb/tlog"
)

// Event is what a log entry records.
type Event string

// The events.
const (
	Accepted   Event = "accepted"
	Amended    Event = "amended"
	Attempted  Event = "attempted" // one for each dataset of a batch
	Certified  Event = "certified"
	Withdrawn  Event = "cancelled"
	Reopened   Event = "reopened"
	Rechecked  Event = "rechecked"
	Superseded Event = "superseded"
	Listed     Event = "listed" // the suppression list has a new version

	ImportedPeople Event = "imported"
	Lifted         Event = "lifted"
	Swept          Event = "swept"
	Replayed       Event = "replayed"
	Drilled        Event = "drilled"
	Held           Event = "held"       // or held for longer
	HoldEnded      Event = "hold_ended" // forced, if before its date
	Restored       Event = "restored"   // forced, if entries were lost
)

// Entry is one record of the log. It can never be removed, so it holds no free text, path or token.
type Entry struct {
	Time    time.Time `json:"time"`
	Event   Event     `json:"event"`
	Request string    `json:"request,omitempty"`
	Hold    string    `json:"hold,omitempty"`
	// Digest is the SHA-256 of what the entry vouches for, such as a request's tokens or its certificate.
	Digest   string    `json:"digest,omitempty"`
	Received time.Time `json:"received_at,omitzero"`
	Forced   bool      `json:"forced,omitempty"`
	// Handling is the digest of the request's handling and dates, where they have changed.
	Handling string `json:"handling,omitempty"`
	// Count is of the people imported, or the tokens lifted.
	Count int64 `json:"count,omitempty"`
	// Decisions answer the request's questions, in order.
	Decisions []Decision `json:"decisions,omitempty"`

	Dataset   string `json:"dataset,omitempty"`
	Recipient string `json:"recipient,omitempty"`
	// Outcomes lists requests by how they came out.
	Outcomes map[string][]string `json:"outcomes,omitempty"`

	// Actor is the id of whoever did it, and Subject a credential's id or an action's name.
	Actor   string `json:"actor,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// Log appends an entry.
func (tx *Tx) Log(entry Entry) error {
	t, err := tx.openTree()
	if err != nil {
		return err
	}
	if entry.Actor, err = tx.actor(); err != nil {
		return err
	}
	content, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	hashes, err := tlog.StoredHashes(t.size, content, t)
	if err != nil {
		return err
	}
	if err := tx.exec("INSERT INTO log VALUES (?, ?, ?)", t.size, content, t.remember(t.size, hashes)); err != nil {
		return err
	}
	t.size, tx.logged = t.size+1, entry.Time
	return nil
}

// Line is an entry of the log, with its actor's name.
type Line struct {
	Position int64 `json:"position"`
	Entry
	By string `json:"by,omitempty"`
}

// Lines returns up to most entries that come before a position, newest first. Zero starts at the end.
func (tx *Tx) Lines(before int64, most int) ([]Line, error) {
	if before <= 0 {
		before = 1 << 62
	}
	lines, line, content := []Line{}, Line{}, []byte(nil)
	if err := tx.each("SELECT position, entry FROM log WHERE position < ? ORDER BY position DESC LIMIT ?", []any{before, most}, []any{&line.Position, &content}, func() error {
		lines = append(lines, line)
		if json.Unmarshal(content, &lines[len(lines)-1].Entry) != nil {
			return damagedf("log entry %d is missing or was changed", line.Position)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	names := map[string]string{"": ""}
	for i, line := range lines {
		if _, known := names[line.Actor]; !known {
			sealed, err := value[[]byte](tx, "SELECT name FROM actors WHERE id = ?", line.Actor)
			if err != nil {
				return nil, err
			}
			name, err := tx.unseal(sealed, line.Actor, "an actor's name")
			if err != nil {
				return nil, err
			}
			names[line.Actor] = string(name)
		}
		lines[i].By = names[line.Actor]
	}
	return lines, nil
}
