package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
)

// Requests returns every request, oldest first.
func (e *Engine) Requests(ctx context.Context) ([]Status, error) {
	requests, err := e.load(ctx, ledger.All)
	return e.statuses(requests), err
}

// RequestsOf returns the requests that have any of the identifiers: closed, refused and not yet accepted ones too.
func (e *Engine) RequestsOf(ctx context.Context, identifiers []match.Identifier) ([]Status, error) {
	l, err := e.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	tokens := e.tokensOf(identifiers)
	requests, err := e.load(ctx, l.ByIdentifier(identifiers...).Or(ledger.RefusedTo(tokens)).Or(ledger.Unsuppressed(tokens)))
	return e.statuses(slices.DeleteFunc(requests, func(r *ledger.Request) bool {
		return r.Status != ledger.Refused && len(without(tokens, r.Tokens)) == len(tokens) && (r.Status != ledger.Submitted || len(without(identifiers, r.Identifiers)) == len(identifiers))
	})), err
}

// Request returns a request, and all its attempts in the order of their start.
func (e *Engine) Request(ctx context.Context, id string) (Status, []DatasetStatus, error) {
	r, err := e.request(ctx, id)
	if err != nil {
		return Status{}, nil, err
	}
	history := []DatasetStatus{}
	for _, name := range slices.Sorted(maps.Keys(r.Attempts)) {
		for _, a := range r.Attempts[name] {
			history = append(history, statusOf(a))
		}
	}
	slices.SortStableFunc(history, func(a, b DatasetStatus) int { return a.Started.Compare(b.Started) })
	return e.status(r), history, nil
}

// errNoRequest does not repeat the id, which may be an identifier typed in its place.
var errNoRequest = refusef("there is no request with that id; `expunge request list` shows them")

func (e *Engine) request(ctx context.Context, id string) (*ledger.Request, error) {
	requests, err := e.load(ctx, ledger.ByID(id))
	if err != nil {
		return nil, err
	}
	if len(requests) == 0 {
		return nil, errNoRequest
	}
	return requests[0], nil
}
