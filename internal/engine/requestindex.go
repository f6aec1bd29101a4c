package engine

import (
	"slices"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
)

// requestIndex finds requests by their tokens, and by those of identifiers that were given and are in question.
type requestIndex struct {
	*Engine
	byToken map[match.KindToken][]*ledger.Request
	// waiting has those that are not accepted, and so have no tokens.
	waiting    map[match.Identifier][]*ledger.Request
	byID       map[string]*ledger.Request
	anyRefused bool
}

func (e *Engine) indexRequests(tx *ledger.Tx, intakes []Intake) (requestIndex, error) {
	tokens := e.tokensOf(allIdentifiers(intakes))
	requests, err := tx.Requests(ledger.ByToken(match.Bare(tokens)...).Or(ledger.RefusedTo(tokens)).Or(ledger.Unsuppressed(tokens)))
	index := requestIndex{Engine: e, byToken: map[match.KindToken][]*ledger.Request{}, waiting: map[match.Identifier][]*ledger.Request{}, byID: map[string]*ledger.Request{}}
	for _, r := range slices.Backward(requests) {
		index.byID[r.ID], index.anyRefused = r, index.anyRefused || r.Status == ledger.Refused
		for i := 0; r.Status == ledger.Submitted && i < len(r.Identifiers); i++ {
			index.waiting[r.Identifiers[i]] = append(index.waiting[r.Identifiers[i]], r)
		}
		index.add(r)
	}
	return index, err
}

func (index requestIndex) add(r *ledger.Request) {
	for _, token := range index.keysOf(r) {
		index.byToken[token] = append(index.byToken[token], r)
	}
}

func (index requestIndex) keysOf(r *ledger.Request) []match.KindToken {
	tokens := slices.Clone(r.Tokens)
	for _, q := range r.Questions {
		if q.Given {
			tokens = append(tokens, index.ledger.Secrets.Token.Token(q.Identifier))
		}
	}
	return tokens
}

// same returns the newest request whose identifiers include these, or are included in them.
// Two that merely share one, such as a household's address, are different people.
func (index requestIndex) same(identifiers []match.Identifier, status ledger.Status) *ledger.Request {
	if len(index.byToken) == 0 {
		return nil
	}
	given := index.tokensOf(identifiers)
	for _, token := range given {
		for _, r := range index.byToken[token] {
			if known := index.keysOf(r); r.Status == status && (len(without(given, known)) == 0 || len(without(known, given)) == 0) {
				return r
			}
		}
	}
	return nil
}

// predecessor returns the id of the person's last request that was closed or refused, if there is one.
func (index requestIndex) predecessor(tx *ledger.Tx, identifiers []match.Identifier) (string, error) {
	if closed := index.same(identifiers, ledger.Closed); closed != nil {
		return closed.ID, nil
	}
	if !index.anyRefused {
		return "", nil
	}
	refused, err := tx.Requests(ledger.RefusedTo(index.tokensOf(identifiers)))
	if err != nil || len(refused) == 0 {
		return "", err
	}
	return refused[len(refused)-1].ID, nil
}
