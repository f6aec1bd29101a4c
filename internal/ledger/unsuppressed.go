package ledger

import "github.com/expunge-dev/expunge/internal/match"

// Unsuppressed selects the requests in hand that were given any of the tokens and do not suppress it:
// those not yet accepted, and those where it is in question. It may select others too.
func Unsuppressed(tokens []match.KindToken) Selection {
	return Selection{"number IN (SELECT request FROM unsuppressed WHERE token IN (SELECT unhex(value) FROM json_each(?)) OR token = ?)", []any{hexList(match.Bare(tokens)), []byte{0}}}
}

func (tx *Tx) addUnsuppressed(r *Request) (err error) {
	add := func(id match.Identifier) {
		if token := tx.ledger.Secrets.Token.Token(id).Token; err == nil {
			err = tx.exec("INSERT INTO unsuppressed VALUES (?, ?) ON CONFLICT DO NOTHING", token[:], r.number)
		}
	}
	for i := 0; r.Status == Submitted && i < len(r.Identifiers); i++ {
		add(r.Identifiers[i])
	}
	for _, question := range r.Questions {
		if question.Given {
			add(question.Identifier)
		}
	}
	return err
}

func (tx *Tx) dropUnsuppressed(r *Request) error {
	return tx.exec("DELETE FROM unsuppressed WHERE request = ?", r.number)
}
