package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/expunge-dev/expunge/internal/ledger"
)

// RequestsAfter pages requests oldest first. That order never changes, so a reader misses none.
// next is the id after which to go on, or "" at the end.
func (e *Engine) RequestsAfter(ctx context.Context, after string, most int, onlyOpen bool) (page []Status, next string, err error) {
	selection := ledger.All
	if onlyOpen {
		selection = ledger.Unfinished
	}
	requests, next, err := e.loadAfter(ctx, selection, after, most)
	return e.statuses(requests), next, err
}

// ErrandsAfter returns what a page of the open requests waits for.
func (e *Engine) ErrandsAfter(ctx context.Context, after string, most int) (page []Errand, next string, err error) {
	requests, next, err := e.loadAfter(ctx, ledger.Unfinished, after, most)
	return e.errands(requests), next, err
}

func (e *Engine) loadAfter(ctx context.Context, selection ledger.Selection, after string, most int) (requests []*ledger.Request, next string, err error) {
	if after != "" {
		if _, err := e.request(ctx, after); err != nil {
			return nil, "", err
		}
	}
	if requests, err = e.load(ctx, selection.After(after, most+1)); len(requests) > most {
		requests, next = requests[:most], requests[most-1].ID
	}
	return requests, next, err
}

// QueriesAfter pages queries oldest first. A dataset or a status, if given, narrows them.
func (e *Engine) QueriesAfter(ctx context.Context, after string, most int, dataset string, status ledger.QueryStatus) (page []QueryReport, next string, err error) {
	if after != "" {
		if _, err := e.Query(ctx, after); err != nil {
			return nil, "", err
		}
	}
	if page, err = e.reportQueries(ctx, ledger.QueriesAfter(after, dataset, status, most+1)); len(page) > most {
		page, next = page[:most], page[most-1].ID
	}
	return page, next, err
}

// LatestQueries returns a dataset's queries, newest first, from the one before a query or else from the newest.
func (e *Engine) LatestQueries(ctx context.Context, dataset, before string, most int) ([]QueryReport, error) {
	reports, err := e.reportQueries(ctx, ledger.LatestQueries(dataset, before, most))
	slices.Reverse(reports)
	return reports, err
}

// IsMissing reports whether an error says that there is no request or query with some id.
func IsMissing(err error) bool { return errors.Is(err, errNoRequest) || errors.Is(err, errNoQuery) }
