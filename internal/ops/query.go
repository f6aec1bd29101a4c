package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// Previewing is what to show of the rows that filters match.
type Previewing struct {
	Filtering
	Limit   int      `json:"limit,omitzero" doc:"how many rows to show" maximum:"1000"`
	Columns []string `json:"columns,omitzero" doc:"the columns to show, such as payload.user_id; by default, all"`
}

// PreviewQuery is `query preview`.
var PreviewQuery = define(Spec{
	Name: "query preview", Summary: "Show the rows that filters match", Pattern: "POST /queries/preview", Roles: operators, Traits: Reads | Secret, MaxBody: maxFiltersBody,
}, func(ctx context.Context, c *Call, in Previewing) (*engine.Preview, error) {
	if in.Limit < 0 || in.Limit > MaxSample {
		return nil, mistakef("--limit shows from 0 to %d rows", MaxSample)
	}
	preview, err := c.preview(ctx, in.Filtering, in.Limit)
	if err != nil {
		return nil, err
	}
	return preview, preview.Choose(in.Columns)
})

// Deletion is filters whose rows are to go.
type Deletion struct {
	Filtering
	Now      bool `json:"now,omitzero" doc:"delete at once, and not in the next window"`
	Standing bool `json:"standing,omitzero" doc:"keep the filters in force at the gate and in sweeps"`
	Haste
}

// QueryPage is some queries.
type QueryPage struct {
	Queries []engine.QueryReport `json:"queries"`
	More
}

// CreateQuery is `query create`.
var CreateQuery = define(Spec{
	Name: "query create", Summary: "Delete the rows that filters match, as one query for each", Pattern: "POST /queries", Roles: operators, Traits: Changes | Reads, MaxBody: maxFiltersBody,
}, func(ctx context.Context, c *Call, in Deletion) (out QueryPage, err error) {
	preview, err := c.preview(ctx, in.Filtering, 0)
	if err != nil {
		return out, err
	}
	review := Review{Preview: preview}
	if in.Now {
		review.Question = warnIf(in.PurgeNow && len(preview.Loses) > 0, "Delete "+Count(preview.Matched, "row")+"?")
	}
	if err := c.askUnless(ctx, preview.Refusal(in.Force), review); err != nil {
		return out, err
	}
	if out.Queries, err = c.CreateQueries(ctx, preview, engine.QueryOptions{Force: in.Force, Standing: in.Standing}); err == nil && in.Now {
		out.Queries, err = c.runCreated(ctx, out.Queries, in.Haste)
	}
	return out, err
})

func (c *Call) runCreated(ctx context.Context, created []engine.QueryReport, haste Haste) ([]engine.QueryReport, error) {
	ids, sameAs := make([]string, len(created)), map[string]string{}
	for i, q := range created {
		ids[i], sameAs[q.ID] = q.ID, q.SameAs
	}
	outcome, err := c.RunQueries(ctx, ids, engine.RunOptions{PurgeNow: haste.PurgeNow, Force: haste.Force})
	if err != nil {
		return nil, err
	}
	for i, q := range outcome.Queries {
		outcome.Queries[i].SameAs = sameAs[q.ID]
	}
	return outcome.Queries, nil
}

// QueryStatuses are those by which a list is narrowed.
var QueryStatuses = []string{string(ledger.QueryQueued), string(ledger.QueryScheduled), string(ledger.QueryDone), string(ledger.QueryCanceled)}

// QueryListing chooses a page of queries.
type QueryListing struct {
	Paging
	Dataset string `query:"dataset" json:"-" doc:"only those on this dataset"`
	Status  string `query:"status" json:"-" doc:"only those that are queued, scheduled, done or canceled"`
}

// ListQueries is `query list`.
var ListQueries = define(Spec{
	Name: "query list", Summary: "List queries, oldest first", Pattern: "GET /queries", Roles: access.Staff,
}, func(ctx context.Context, c *Call, in QueryListing) (page QueryPage, err error) {
	if in.Status != "" && !slices.Contains(QueryStatuses, in.Status) {
		return page, mistakef("--status is one of %s", strings.Join(QueryStatuses, ", "))
	}
	size, err := in.size()
	if err == nil {
		page.Queries, page.Next, err = c.QueriesAfter(ctx, in.After, size, in.Dataset, ledger.QueryStatus(in.Status))
	}
	return page, err
})

// OfQuery names a query.
type OfQuery struct {
	Query string `path:"query" prefix:"qry" json:"-"`
}

func onQuery(spec Spec, do func(*engine.Engine, context.Context, string) (engine.QueryReport, error)) *Op[OfQuery, engine.QueryReport] {
	return define(spec, func(ctx context.Context, c *Call, in OfQuery) (engine.QueryReport, error) {
		return do(c.Engine, ctx, in.Query)
	})
}

// The operations on one query.
var (
	ShowQuery = onQuery(Spec{
		Name: "query show", Summary: "Show a query's status and progress", Pattern: "GET /queries/{query}", Roles: access.Staff,
	}, (*engine.Engine).Query)
	CancelQuery = onQuery(Spec{
		Name: "query cancel", Summary: "Stop a query that is queued or scheduled", Pattern: "POST /queries/{query}/cancel", Roles: operators, Traits: Changes,
	}, (*engine.Engine).CancelQuery)
	LiftQuery = onQuery(Spec{
		Name: "query lift", Summary: "Take a standing filter out of force", Pattern: "POST /queries/{query}/lift", Roles: operators, Traits: Changes,
	}, (*engine.Engine).LiftQuery)
)

// LaterRows is what to do with rows that may have come after a query.
type LaterRows struct {
	OfQuery
	Include bool `json:"include_later,omitzero" doc:"remove every row that matches when the query next runs"`
	Leave   bool `json:"leave_later,omitzero" doc:"leave the rows that may have come later, and say so in the record"`
}

// DecideQuery is `query decide`.
var DecideQuery = define(Spec{
	Name: "query decide", Summary: "Answer a query that cannot tell earlier rows from later ones", Pattern: "POST /queries/{query}/decide", Roles: operators, Traits: Changes,
}, func(ctx context.Context, c *Call, in LaterRows) (engine.QueryReport, error) {
	if in.Include == in.Leave {
		return engine.QueryReport{}, mistakef("give either --include-later or --leave-later")
	}
	return c.DecideQuery(ctx, in.Query, in.Include)
})
