package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) queryCommand() *cobra.Command {
	return parent("query", "Delete the rows that a filter matches",
		a.queryPreview(), a.queryCreate(), a.queryList(), a.queryShow(), a.queryCancel(), a.queryDecide(), a.queryLift())
}

func (a *app) queryCreate() *cobra.Command {
	var f filtering
	var now, standing bool
	command := &cobra.Command{
		Use:   "create DATASET --where FILTER",
		Short: "Queue the deletion of the rows that a filter matches",
		Long: `Check a filter against a dataset, and queue the deletion of its rows for the next window.

The query covers the rows that are there when "expunge run" schedules it. Later rows are left alone.`,
		Example: `  expunge query create events --where 'tenant_id == 42 and deleted_at != NULL'
  expunge query create events --from filters.txt --now`,
		Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			in, err := a.filtering(&f, args[0])
			if err != nil {
				return err
			}
			created, err := call(ctx, a, ops.CreateQuery, ops.Deletion{Filtering: in, Now: now, Standing: standing, Haste: a.haste()})
			if err != nil {
				return f.explain(err)
			}
			if now && slices.ContainsFunc(created.Queries, func(q engine.QueryReport) bool { return q.Open }) {
				a.status = exitOpen
			}
			return a.showQueries(created.Queries, len(created.Queries) == 1)
		}),
	}
	f.declare(command)
	command.Flags().BoolVar(&now, "now", false, "ask, and delete at once")
	command.Flags().BoolVar(&standing, "standing", false, "keep the filter in force at the gate and in sweeps")
	return command
}

func (a *app) queryList() *cobra.Command {
	var status string
	command := &cobra.Command{
		Use: "list [DATASET]", Short: "List queries, oldest first", Args: cobra.MaximumNArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			queries, err := everyPage(a, func(paging ops.Paging) ([]engine.QueryReport, ops.More, error) {
				page, err := call(ctx, a, ops.ListQueries, ops.QueryListing{Paging: paging, Dataset: strings.Join(args, ""), Status: status})
				return page.Queries, page.More, err
			})
			if err != nil {
				return err
			}
			if slices.Contains(args, "") { // as from an unset variable, which must not pass for every dataset
				queries = queries[:0]
			}
			return a.showQueries(queries, false)
		}),
	}
	command.Flags().StringVar(&status, "status", "", "list only those that are "+list(ops.QueryStatuses))
	return command
}

// onQuery is a command that takes one query, and shows it afterwards.
func onQuery[In any](a *app, verb, short string, op *ops.Op[In, engine.QueryReport], input func(id string) In) *cobra.Command {
	return &cobra.Command{
		Use: verb + " QUERY", Short: short, Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			q, err := call(ctx, a, op, input(args[0]))
			if err != nil {
				return err
			}
			return a.showQueries([]engine.QueryReport{q}, true)
		}),
	}
}

func ofQuery(id string) ops.OfQuery { return ops.OfQuery{Query: id} }

func (a *app) queryShow() *cobra.Command {
	return onQuery(a, "show", "Show a query's status and progress", ops.ShowQuery, ofQuery)
}

func (a *app) queryCancel() *cobra.Command {
	return onQuery(a, "cancel", "Stop a query that is queued or scheduled", ops.CancelQuery, ofQuery)
}

func (a *app) queryLift() *cobra.Command {
	return onQuery(a, "lift", "Take a standing filter out of force", ops.LiftQuery, ofQuery)
}

func (a *app) queryDecide() *cobra.Command {
	var include, leave bool
	command := onQuery(a, "decide", "Answer a query that cannot tell earlier rows from later ones", ops.DecideQuery, func(id string) ops.LaterRows {
		return ops.LaterRows{OfQuery: ofQuery(id), Include: include, Leave: leave}
	})
	command.Flags().BoolVar(&include, "include-later", false, "remove every row that matches when the query next runs")
	command.Flags().BoolVar(&leave, "leave-later", false, "leave the rows that may have come later, and say so in the record")
	return command
}
