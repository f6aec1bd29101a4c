package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

// QueryReport is a query as users see it. It holds no literal.
type QueryReport struct {
	ID      string `json:"id"`
	Dataset string `json:"dataset"`
	// Filter has ? for each literal.
	Filter   string             `json:"filter"`
	Bounded  bool               `json:"has_time_bounds"`
	Status   ledger.QueryStatus `json:"status"`
	Open     bool               `json:"open"`
	Standing bool               `json:"standing"`
	// Sealed is set for as long as the ledger has the literals.
	Sealed bool `json:"literals_kept"`
	// SameAs, on creation, is an earlier query with the same filter that is unfinished or standing.
	SameAs string `json:"same_as,omitempty"`

	Created   time.Time `json:"created_at"`
	Due       time.Time `json:"due_at,omitzero"`
	Scheduled time.Time `json:"scheduled_at,omitzero"`
	Done      time.Time `json:"done_at,omitzero"`
	Canceled  time.Time `json:"canceled_at,omitzero"`
	Updated   time.Time `json:"updated_at"`
	// Duration runs from its scheduling, and Lag from its creation, until it is done or canceled, or else until now.
	Duration float64 `json:"duration_seconds"`
	Lag      float64 `json:"lag_seconds"`

	ledger.Tally
	// Later counts the matching rows that came after it was scheduled, which it leaves alone.
	Later int64              `json:"later_rows"`
	Batch *ledger.QueryBatch `json:"batch,omitempty"`

	// Asks is set while it waits for DecideQuery.
	Asks      bool             `json:"needs_decision,omitempty"`
	Obstacles []store.Obstacle `json:"obstacles,omitempty"`
	Notices   []string         `json:"notices,omitempty"`
	// Purge is set once it is done.
	Purge *QueryPurge `json:"purge,omitempty"`
}

// QueryPurge is the physical removal of a query's rows, and the fresh read that confirms it.
type QueryPurge struct {
	State     State            `json:"state"`
	Purged    time.Time        `json:"purged_at,omitzero"`
	Verified  time.Time        `json:"verified_at,omitzero"`
	Coverage  *store.Coverage  `json:"coverage,omitempty"`
	Residuals []store.Residual `json:"residuals,omitempty"`
	// Retained is set while a hold keeps the history that has its rows.
	Retained *ledger.Retention `json:"retained,omitempty"`
}

// Queries returns every query, oldest first.
func (e *Engine) Queries(ctx context.Context) ([]QueryReport, error) {
	return e.reportQueries(ctx, ledger.AllQueries)
}

// Query returns one query.
func (e *Engine) Query(ctx context.Context, id string) (QueryReport, error) {
	reports, err := e.reportQueries(ctx, ledger.QueriesByID(id))
	if err == nil && len(reports) == 0 {
		err = errNoQuery
	}
	if err != nil {
		return QueryReport{}, err
	}
	return reports[0], nil
}

func (e *Engine) reportQueries(ctx context.Context, selection ledger.QuerySelection) ([]QueryReport, error) {
	l, err := e.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	reports := []QueryReport{}
	err = l.View(ctx, func(tx *ledger.Tx) error {
		queries, err := tx.Queries(selection)
		if err != nil {
			return err
		}
		batches, err := tx.QueryBatches(queries)
		for _, q := range queries {
			reports = append(reports, e.reportQuery(q, batches[q.Batch]))
		}
		return err
	})
	return reports, err
}

func (e *Engine) reportQuery(q *ledger.Query, batch *ledger.QueryBatch) QueryReport {
	r := QueryReport{
		ID: q.ID, Dataset: q.Dataset, Filter: q.Shape, Bounded: q.Bounded, Status: q.Status, Open: q.Open, Standing: q.Standing, Sealed: q.Filter != nil,
		Created: q.Created, Scheduled: q.Scheduled, Done: q.Done, Canceled: q.Canceled, Updated: cmp.Or(q.Canceled, q.Updated),
		Tally: q.Tally, Later: q.Later, Batch: batch, Asks: q.Mixed && q.Open, Notices: q.Notices,
	}
	end := cmp.Or(q.Done, q.Canceled, e.now())
	r.Lag, r.Duration = end.Sub(q.Created).Seconds(), max(0, end.Sub(cmp.Or(q.Scheduled, end)).Seconds())
	switch a := q.Attempt; {
	case q.Status == ledger.QueryCanceled:
	case a == nil:
		r.Due = e.windowEnd(q)
	default:
		if r.Due, r.Obstacles = a.Due, a.Obstacles; q.Status == ledger.QueryDone {
			r.Purge = &QueryPurge{stateOf(a), a.Purged, a.Verified, a.Coverage, a.Residuals, a.Retained}
		}
	}
	return r
}

// What the verification of a query may be unable to test.
const (
	oddValues      format.Place = "values of another type than the filter's literals"
	lackingColumns format.Place = "files that lack one of the filter's columns"
	sharedLiterals format.Place = "literals outside the removed rows' files and what described those, since rows that stay may hold them"
	leftRows       format.Place = "rows that another writer mixed with later ones, which were left"
)

func gapsOf(q *ledger.Query) (gaps []format.Place) {
	if q.Odd > 0 {
		gaps = append(gaps, oddValues)
	}
	if q.Lacking > 0 {
		gaps = append(gaps, lackingColumns)
	}
	return gaps
}

// withGaps returns the coverage of one query's verification.
func (q *query) withGaps(coverage store.Coverage) *store.Coverage {
	coverage.Unchecked = slices.Concat(coverage.Unchecked, gapsOf(q.Query))
	banned, others := q.filter.Banned()
	if others || q.LiteralsStay {
		coverage.Unchecked = append(coverage.Unchecked, sharedLiterals)
	}
	if q.Left {
		coverage.Unchecked = append(coverage.Unchecked, leftRows)
	}
	coverage.Checked = slices.Clone(coverage.Checked)
	if at := slices.Index(coverage.Checked, format.KeyColumns); at >= 0 {
		coverage.Checked[at] = "the filter's columns"
	}
	// Without a value to look for, a search for traces found none whatever is there.
	if len(banned) == 0 || q.LiteralsStay {
		coverage.Checked = slices.DeleteFunc(coverage.Checked, func(place format.Place) bool { return slices.Contains(foundByValue, place) })
	}
	return &coverage
}

var foundByValue = []format.Place{format.Dictionary, format.Statistics, format.PageIndex, format.Truncated, format.BloomFilter, format.FileMetadata, store.Names, store.MarkerFiles}

// QueriesInHand returns those that are open or standing, oldest first.
func (e *Engine) QueriesInHand(ctx context.Context) ([]QueryReport, error) {
	return e.reportQueries(ctx, ledger.QueriesInHand)
}
