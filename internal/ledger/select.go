package ledger

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/expunge-dev/expunge/internal/match"
)

// Selection chooses requests.
type Selection struct {
	where string
	args  []any
}

var (
	// All selects every request.
	All = Selection{where: "TRUE"}
	// InHand selects those whose identifiers are still held: the submitted, the open, and those with a dated item.
	InHand = Selection{where: "sealing_key IS NOT NULL"}
	// ClosedAndSuperseded selects those whose people were found again, and are not being erased.
	ClosedAndSuperseded = Selection{where: "superseded_at != 0 AND status = 'closed'"}
)

// Or selects the requests of either selection. With SQL's OR, PostgreSQL would read every request.
func (s Selection) Or(other Selection) Selection {
	return Selection{"number IN (SELECT number FROM requests WHERE " + s.where + " UNION ALL SELECT number FROM requests WHERE " + other.where + ")", slices.Concat(s.args, other.args)}
}

// ByID selects the requests with those ids.
func ByID(ids ...string) Selection {
	list, _ := json.Marshal(ids)
	return Selection{"id IN (SELECT value FROM json_each(?))", []any{string(list)}}
}

// ByIdentifier selects the requests that suppress any of the identifiers. It goes by token, so it
// finds closed requests too.
func (l *Ledger) ByIdentifier(identifiers ...match.Identifier) Selection {
	tokens := make([]match.Token, len(identifiers))
	for i, id := range identifiers {
		tokens[i] = l.Secrets.Token.Token(id).Token
	}
	return ByToken(tokens...)
}

// ByToken selects the requests that suppress any of the tokens.
func ByToken(tokens ...match.Token) Selection {
	return Selection{"number IN (SELECT request FROM suppressions WHERE NOT lifted AND token IN (SELECT unhex(value) FROM json_each(?)))", []any{hexList(tokens)}}
}

// Requests returns the selected requests, whole and oldest first.
func (tx *Tx) Requests(selection Selection) ([]*Request, error) {
	var (
		requests                     []*Request
		byNumber                     = map[int64]*Request{}
		row                          Request
		key, identifiers, resolution []byte
	)
	err := tx.each(`SELECT number, id, reference, status, forced, deep, received_at, accepted_at, deadline, ended_at, superseded_at, reopened, resolution, handling, sealing_key, identifiers
		FROM requests WHERE `+selection.where+` ORDER BY number`, selection.args,
		[]any{
			&row.number, &row.ID, &row.Case, (*string)(&row.Status), &row.Forced, &row.Deep,
			millis{&row.Received}, millis{&row.Accepted}, millis{&row.Deadline}, millis{&row.Ended}, millis{&row.Superseded}, &row.Reopened, &resolution, &row.stored, &key, &identifiers,
		},
		func() error {
			r := new(row)
			requests, byNumber[r.number] = append(requests, r), r
			if json.Unmarshal(resolution, &r.Resolution) != nil {
				return damagedf("the resolution of %s was changed", r.ID)
			}
			return errors.Join(r.unpackHandling(), tx.unsealIdentifiers(r, key, identifiers))
		})
	if err != nil || len(requests) == 0 {
		return nil, err
	}
	numbers, _ := json.Marshal(slices.Sorted(maps.Keys(byNumber)))
	if err := tx.loadTokens(string(numbers), byNumber); err != nil {
		return nil, err
	}
	return requests, errors.Join(tx.loadAttempts(string(numbers), byNumber), tx.loadReferrals(string(numbers), byNumber), tx.loadDockets(string(numbers), byNumber))
}

func (tx *Tx) unsealIdentifiers(r *Request, sealedKey, identifiers []byte) (err error) {
	if sealedKey == nil {
		return nil
	}
	if r.sealer, err = tx.sealerOf(r.ID, sealedKey); err != nil {
		return err
	}
	var sealed sealedPart
	err = r.unseal(identifiers, &sealed)
	r.Identifiers, r.Questions = sealed.Identifiers, sealed.Questions
	return err
}

func (tx *Tx) loadTokens(numbers string, requests map[int64]*Request) error {
	var number int64
	var kind string
	var token []byte
	var lifted bool
	return tx.each("SELECT request, kind, token, lifted FROM suppressions WHERE request IN (SELECT value FROM json_each(?)) ORDER BY request, token", []any{numbers},
		[]any{&number, &kind, &token, &lifted}, func() error {
			return addToken(&requests[number].Tokens, &requests[number].Lifted, kind, token, lifted)
		})
}

func addToken(inForce, released *[]match.KindToken, kind string, token []byte, lifted bool) error {
	if len(token) != len(match.Token{}) {
		return damagedf("a token was changed")
	}
	if lifted {
		inForce = released
	}
	*inForce = append(*inForce, match.KindToken{Kind: kind, Token: match.Token(token)})
	return nil
}

func (tx *Tx) loadAttempts(numbers string, requests map[int64]*Request) error {
	var number int64
	var state, taint []byte
	return tx.each("SELECT request, state, taint FROM attempts WHERE request IN (SELECT value FROM json_each(?)) ORDER BY request, dataset, number", []any{numbers},
		[]any{&number, &state, &taint}, func() error {
			r, a := requests[number], new(Attempt)
			if json.Unmarshal(state, a) != nil {
				return damagedf("an attempt of %s was changed", r.ID)
			}
			if r.Attempts == nil {
				r.Attempts = map[string][]*Attempt{}
			}
			r.Attempts[a.Dataset] = append(r.Attempts[a.Dataset], a)
			if taint == nil || r.sealer == nil {
				return nil
			}
			return r.unseal(taint, &a.Taint)
		})
}
