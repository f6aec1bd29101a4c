package ledger

import (
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
)

// Imported is somebody who was erased before expunge was adopted.
type Imported struct {
	Number         int64
	Received       time.Time
	Tokens, Lifted []match.KindToken
}

// Import suppresses people, and numbers them.
func (tx *Tx) Import(people []*Imported, at time.Time) error {
	last, err := value[int64](tx, "SELECT coalesce(max(person), 0) FROM imported")
	if err != nil {
		return err
	}
	type row struct {
		match.KindToken
		*Imported
	}
	var rows []row
	for _, person := range people {
		last++
		person.Number = last
		for _, token := range person.Tokens {
			rows = append(rows, row{token, person})
		}
		tx.touch(person.Tokens)
		if err := tx.noteKinds(person.Tokens); err != nil {
			return err
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return compareTokens(a.Token, b.Token) }) // so that each page is written once
	insert := tx.inserter("imported")
	for _, r := range rows {
		if err := insert.add(r.Token[:], r.Number, r.Kind, toMillis(r.Received), false); err != nil {
			return err
		}
	}
	if err := insert.flush(); err != nil {
		return err
	}
	if err := tx.ForgetAllSeen(); err != nil {
		return err
	}
	return tx.Log(Entry{Time: at, Event: ImportedPeople, Count: int64(len(people))})
}

// AcceptImported is Accept for somebody who was imported, and who may have had an identifier lifted since.
func (tx *Tx) AcceptImported(r *Request) error {
	err := tx.Accept(r)
	for _, token := range r.Lifted {
		if err == nil {
			err = tx.exec("INSERT INTO suppressions VALUES (?, ?, ?, TRUE)", r.number, token.Token[:], token.Kind)
		}
	}
	return err
}

// Provisional returns the tokens that open requests suppress and no import does, which cancelling may withdraw.
func (tx *Tx) Provisional() (map[match.Token]bool, error) {
	return tx.tokenSet(`SELECT token FROM requests CROSS JOIN suppressions s ON request = number WHERE sealing_key IS NOT NULL AND status = 'open'
		AND NOT EXISTS (SELECT 1 FROM imported WHERE token = s.token AND NOT lifted) AND NOT lifted`)
}

// ImportedWith returns the imported people who are suppressed by any of the tokens.
func (tx *Tx) ImportedWith(tokens []match.Token) (people []*Imported, err error) {
	var row Imported
	var kind string
	var token []byte
	var lifted bool
	err = tx.each(`SELECT person, received_at, kind, token, lifted FROM imported
		WHERE person IN (SELECT person FROM imported WHERE NOT lifted AND token IN (SELECT unhex(value) FROM json_each(?))) ORDER BY person, token`,
		[]any{hexList(tokens)}, []any{&row.Number, millis{&row.Received}, &kind, &token, &lifted}, func() error {
			if len(people) == 0 || people[len(people)-1].Number != row.Number {
				people = append(people, new(row))
			}
			person := people[len(people)-1]
			return addToken(&person.Tokens, &person.Lifted, kind, token, lifted)
		})
	return people, err
}

// LiftedTokens returns those that have ever been lifted.
func (tx *Tx) LiftedTokens() (map[match.Token]bool, error) {
	return tx.tokenSet("SELECT token FROM suppressions WHERE lifted UNION ALL SELECT token FROM imported WHERE lifted")
}

func (tx *Tx) tokenSet(query string) (map[match.Token]bool, error) {
	set, token := map[match.Token]bool{}, []byte(nil)
	return set, tx.each(query, nil, []any{&token}, func() error {
		if len(token) != len(match.Token{}) {
			return damagedf("a token was changed")
		}
		set[match.Token(token)] = true
		return nil
	})
}
