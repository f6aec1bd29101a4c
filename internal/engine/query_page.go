package engine

import (
	"context"
	"slices"

	"github.com/expunge-dev/expunge/internal/ledger"
)

// LatestQueries returns a dataset's queries, newest first, from the one before a query or else from the newest.
func (e *Engine) LatestQueries(ctx context.Context, dataset, before string, most int) ([]QueryReport, error) {
	reports, err := e.reportQueries(ctx, ledger.LatestQueries(dataset, before, most))
	slices.Reverse(reports)
	return reports, err
}
