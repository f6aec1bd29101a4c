package ledger

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
)

// Hold stops every deletion of one person's data, or in one dataset, until a date.
type Hold struct {
	ID string `json:"id"`
	// Dataset is empty for a hold on a person, who has Tokens until it ends.
	Dataset string            `json:"dataset,omitempty"`
	Tokens  []match.KindToken `json:"-"`
	Basis   string            `json:"basis"`
	Placed  time.Time         `json:"placed_at"`
	Until   time.Time         `json:"until"`
	Ended   time.Time         `json:"ended_at,omitzero"`
	// Reason is why it was released before its date.
	Reason string `json:"release_reason,omitempty"`

	number int64
}

// Digest changes with all that the hold covers.
func (h *Hold) Digest() string {
	return digest(fmt.Appendf(nil, "%q %d %s", h.Dataset, toMillis(h.Until), digestTokens(h.Tokens)))
}

// PlaceHold records a new hold and gives it an ID. Its person leaves the suppression list meanwhile.
func (tx *Tx) PlaceHold(h *Hold) (err error) {
	h.ID = "hold_" + strings.ToLower(rand.Text()[:12])
	if h.number, err = value[int64](tx, "INSERT INTO holds VALUES (NULL, ?, ?, ?, ?, ?, 0, '') RETURNING number", h.ID, h.Dataset, h.Basis, toMillis(h.Placed), toMillis(h.Until)); err != nil {
		return err
	}
	for _, token := range h.Tokens {
		if err := tx.exec("INSERT INTO hold_tokens VALUES (?, ?, ?)", token.Token[:], h.number, token.Kind); err != nil {
			return err
		}
	}
	if err := tx.touchHeld(h); err != nil {
		return err
	}
	return tx.Log(Entry{Time: h.Placed, Event: Held, Hold: h.ID, Dataset: h.Dataset, Digest: h.Digest()})
}

// ExtendHold gives a hold a later date.
func (tx *Tx) ExtendHold(h *Hold, until, at time.Time) error {
	h.Until = until
	if err := errors.Join(tx.exec("UPDATE holds SET until = ? WHERE number = ?", toMillis(until), h.number), tx.outdateAll()); err != nil {
		return err
	}
	return tx.Log(Entry{Time: at, Event: Held, Hold: h.ID, Dataset: h.Dataset, Digest: h.Digest()})
}

// EndHold ends a hold, and makes what it has kept due. reason is empty if its date has come.
func (tx *Tx) EndHold(h *Hold, reason string, at time.Time) error {
	if err := tx.touchHeld(h); err != nil {
		return err
	}
	h.Ended, h.Reason, h.Tokens = at, reason, nil
	for _, err := range []error{
		tx.exec("UPDATE holds SET ended_at = ?, reason = ? WHERE number = ?", toMillis(at), reason, h.number),
		tx.exec("DELETE FROM hold_tokens WHERE hold = ?", h.number),
		tx.exec("UPDATE attempts SET state = "+tx.withMember("state", "due_at")+" WHERE request IN (SELECT number FROM requests WHERE sealing_key IS NOT NULL) AND state ->> 'hold' = ?",
			at.Format(time.RFC3339Nano), h.ID),
		tx.resumeQueries(h, at),
		tx.outdateAll(),
		tx.ForgetAllSeen(), // sweeps have passed over its person
	} {
		if err != nil {
			return err
		}
	}
	return tx.Log(Entry{Time: at, Event: HoldEnded, Hold: h.ID, Dataset: h.Dataset, Forced: reason != ""})
}

func (tx *Tx) resumeQueries(h *Hold, at time.Time) error {
	queries, err := tx.Queries(QueriesInHand)
	for _, q := range queries {
		if err == nil && q.Attempt != nil && q.Attempt.Hold == h.ID {
			q.Attempt.Due = at
			err = tx.SaveQuery(q)
		}
	}
	return err
}

// touchHeld notes every token of those who share one with a hold.
func (tx *Tx) touchHeld(h *Hold) error {
	tokens := match.Bare(h.Tokens)
	requests, err := tx.Requests(ByToken(tokens...))
	if err != nil {
		return err
	}
	for _, r := range requests {
		tx.touch(r.Tokens)
		if err := tx.outdate(r); err != nil {
			return err
		}
	}
	people, err := tx.ImportedWith(tokens)
	for _, person := range people {
		tx.touch(person.Tokens)
	}
	return err
}

// Holds returns those that have not been ended, or all, oldest first.
func (tx *Tx) Holds(ended bool) ([]*Hold, error) {
	holds, byNumber, row := []*Hold{}, map[int64]*Hold{}, Hold{}
	if err := tx.each("SELECT * FROM holds WHERE ? OR ended_at = 0 ORDER BY number", []any{ended},
		[]any{&row.number, &row.ID, &row.Dataset, &row.Basis, millis{&row.Placed}, millis{&row.Until}, millis{&row.Ended}, &row.Reason}, func() error {
			h := new(row)
			holds, byNumber[h.number] = append(holds, h), h
			return nil
		}); err != nil || len(holds) == 0 {
		return holds, err
	}
	var kind string
	var token []byte
	return holds, tx.each("SELECT token, hold, kind FROM hold_tokens ORDER BY token", nil, []any{&token, &row.number, &kind}, func() error {
		if byNumber[row.number] == nil {
			return damagedf("a hold was changed")
		}
		return addToken(&byNumber[row.number].Tokens, nil, kind, token, false)
	})
}

// HeldDatasets returns when the last hold on each dataset is to end.
func (tx *Tx) HeldDatasets() (map[string]time.Time, error) {
	held, dataset, until := map[string]time.Time{}, "", time.Time{}
	return held, tx.each("SELECT dataset, max(until) FROM holds WHERE ended_at = 0 AND dataset != '' GROUP BY dataset", nil, []any{&dataset, millis{&until}}, func() error {
		held[dataset] = until
		return nil
	})
}

// checkHolds holds those that have not been ended against the log.
func (tx *Tx) checkHolds() error {
	logged, stored, content := map[string]string{}, map[string]string{}, []byte(nil)
	if err := tx.each("SELECT entry FROM log WHERE CAST(entry AS TEXT) ->> 'hold' IS NOT NULL ORDER BY position", nil, []any{&content}, func() error {
		var entry Entry
		err := json.Unmarshal(content, &entry)
		if logged[entry.Hold] = entry.Digest; entry.Event == HoldEnded {
			delete(logged, entry.Hold)
		}
		return err
	}); err != nil {
		return err
	}
	holds, err := tx.Holds(false)
	for _, h := range holds {
		stored[h.ID] = h.Digest()
	}
	if err == nil && !maps.Equal(logged, stored) {
		return damagedf("its holds are not those that were logged")
	}
	return err
}
