package ledger

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
)

// Lift is the release of some identifiers, for a new account to use. It holds none of them.
type Lift struct {
	At     time.Time `json:"lifted_at"`
	Reason string    `json:"reason"`
	// Kinds has the kind of each identifier, and Whose names the requests and imported people who had them.
	Kinds []string `json:"kinds"`
	Whose []string `json:"whose"`
}

// Lift takes tokens off the list, for everybody who has them. requests are those that do.
func (tx *Tx) Lift(lift Lift, tokens []match.KindToken, requests []*Request) error {
	for _, token := range tokens {
		for _, table := range []string{"suppressions", "imported"} {
			if err := tx.exec("UPDATE "+table+" SET lifted = TRUE WHERE token = ?", token.Token[:]); err != nil {
				return err
			}
		}
	}
	tx.touch(tokens)
	for _, r := range requests {
		if r.sealer == nil {
			continue
		}
		kept := slices.DeleteFunc(slices.Clone(r.Identifiers), func(id match.Identifier) bool { return slices.Contains(tokens, tx.ledger.Secrets.Token.Token(id)) })
		if err := tx.change(r, "UPDATE requests SET identifiers = ? WHERE number = ?", r.seal(sealedPart{kept, r.Questions}), r.number); err != nil {
			return err
		}
	}
	record, _ := json.Marshal(lift)
	if err := tx.exec("INSERT INTO lifts VALUES (NULL, ?, ?)", toMillis(lift.At), string(record)); err != nil {
		return err
	}
	return tx.Log(Entry{Time: lift.At, Event: Lifted, Digest: digest(record), Count: int64(len(tokens)), Outcomes: map[string][]string{"lifted": lift.Whose}})
}

// Lifts returns every lift, oldest first.
func (tx *Tx) Lifts() ([]Lift, error) {
	lifts, record := []Lift{}, []byte(nil)
	err := tx.each("SELECT record FROM lifts ORDER BY number", nil, []any{&record}, func() error {
		lifts = append(lifts, Lift{})
		return json.Unmarshal(record, &lifts[len(lifts)-1])
	})
	return lifts, err
}

// Unsought reports whether there is nothing to look for by any of the kinds: resolution showed that
// the person has no such identifier, or those that they had have been lifted.
func (r *Request) Unsought(kinds []string) bool {
	none := r.Resolution.Absent
	for _, token := range r.Lifted {
		if !slices.ContainsFunc(r.Tokens, func(t match.KindToken) bool { return t.Kind == token.Kind }) {
			none = append(slices.Clip(none), token.Kind)
		}
	}
	return Resolution{Absent: none}.HasNone(kinds)
}
