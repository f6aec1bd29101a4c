package cli

import (
	"cmp"
	"context"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) requestCommand() *cobra.Command {
	return parent("request", "Queue requests, and follow them", a.requestAdd(), a.requestList(), a.requestShow(), a.requestFind(),
		a.requestVerify(), a.requestApprove(), a.requestExtend(), a.requestDecide(), a.requestRefuse(), a.requestCancel())
}

func (a *app) requestAdd() *cobra.Command {
	var f planning
	var unverified bool
	command := &cobra.Command{
		Use:     "add KIND=VALUE...",
		Short:   "Suppress a person now, and queue their erasure for the next batch",
		Example: "  expunge request add user_id=42 --case DSR-1042 --received 2026-01-31",
		RunE: run(func(ctx context.Context, args []string) error {
			people, err := a.people(&f.who, args)
			if err != nil {
				return err
			}
			submission := ops.Submission{People: people, Particulars: f.Particulars, Unverified: unverified, Deep: f.deep}
			added, err := call(ctx, a, ops.AddRequest, ops.Addition{Submission: submission, Force: a.force})
			return a.showHandled(added, f.explain(err))
		}),
	}
	f.declareRequest(command)
	command.Flags().BoolVar(&unverified, "unverified", false, "only start the clock, since nobody has verified their identity yet")
	command.MarkFlagsMutuallyExclusive("unverified", "verified-how")
	command.Flags().BoolVar(&f.deep, "deep", false, deepUsage+", before closing")
	return command
}

func (a *app) requestList() *cobra.Command {
	var open bool
	command := &cobra.Command{
		Use: "list", Short: "List requests, oldest first", Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			requests, err := everyPage(a, func(paging ops.Paging) ([]engine.Status, ops.More, error) {
				page, err := call(ctx, a, ops.ListRequests, ops.RequestListing{Paging: paging, Open: open})
				return page.Requests, page.More, err
			})
			if err != nil {
				return err
			}
			return a.showRequests(requests)
		}),
	}
	command.Flags().BoolVar(&open, "open", false, "list only those that are still open")
	return command
}

func (a *app) requestShow() *cobra.Command {
	return &cobra.Command{
		Use: "show REQUEST", Short: "Show a request's state in each dataset", Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			history, err := call(ctx, a, ops.ShowRequest, ops.OfRequest{Request: args[0]})
			if err != nil {
				return err
			}
			defer a.hintAt([]engine.Status{history.Status})
			return a.show(history, func(p *page) { p.request(history.Status); p.handling(history.Handling) })
		}),
	}
}

func (a *app) requestFind() *cobra.Command {
	return &cobra.Command{
		Use: "find KIND=VALUE...", Short: "Find a person's requests by token, closed ones too", Args: cobra.MinimumNArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			found, err := call(ctx, a, ops.FindRequests, ops.Person{Identifiers: args})
			if err != nil {
				return err
			}
			return a.showRequests(found.Requests)
		}),
	}
}

func (a *app) requestCancel() *cobra.Command {
	return &cobra.Command{
		Use: "cancel REQUEST", Short: "End a request and withdraw its suppression; deleted rows stay deleted", Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			status, err := call(ctx, a, ops.Cancel, ops.OfRequest{Request: args[0]})
			if err != nil {
				return err
			}
			return a.showRequests([]engine.Status{status})
		}),
	}
}

func (a *app) showRequests(requests []engine.Status) error {
	return a.show(engine.Outcome{Requests: requests}, func(p *page) { p.requests(requests) })
}

func (p *page) requests(requests []engine.Status) {
	if len(requests) == 0 {
		p.line("No requests.")
		return
	}
	p.row("REQUEST", "CASE", "STATE", "RECEIVED", "DEADLINE", "ROWS")
	for _, r := range requests {
		p.row(r.ID, cmp.Or(r.Case, "-"), r.State, day(r.Received), dueBy(r), humanize.Comma(r.Rows))
	}
}

func dueBy(r engine.Status) string {
	if r.Overdue {
		return day(r.Deadline) + " (overdue)"
	}
	return day(r.Deadline)
}

func (p *page) request(r engine.Status) {
	reference := ""
	if r.Case != "" {
		reference = " (case " + r.Case + ")"
	}
	p.line("%s%s: %s, with %s removed", r.ID, reference, r.State, count(r.Rows, "row"))
	p.line("Known by %s. Received %s, due by %s.", cmp.Or(list(r.Kinds), "nothing"), day(r.Received), dueBy(r))
	p.line("")
	if p.questions(r.Questions); len(r.Obstacles) > 0 || len(r.Datasets) == 0 {
		p.obstacles(r.ID, r.Obstacles)
		return
	}
	if !r.Expired.IsZero() {
		p.line("Its evidence expired on %s.", day(r.Expired))
		return
	}
	p.row("DATASET", "STATE", "ROWS", "CHANGED", "PURGED", "VERIFIED")
	for _, d := range r.Datasets {
		purged, verified := moment(d.Purged), moment(d.Verified)
		switch waits := d.State == engine.Waiting && !d.Due.IsZero(); {
		case waits && d.Purged.IsZero():
			purged = "due " + moment(d.Due)
		case waits:
			verified = "due " + moment(d.Due)
		}
		rows := tally{removed: d.Rows, anonymized: d.Anonymized, keyDestroyed: d.Keys > 0}
		if d.Retained != nil {
			rows.retained = d.Retained.Rows
		}
		p.row(d.Dataset, d.State, rows, moment(d.Deleted), purged, verified)
	}
	p.line("")
	var left remains
	for _, d := range r.Datasets {
		p.obstacles(d.Dataset, d.Obstacles)
		left.add(d.Dataset, d.Residuals...)
		if d.Retained != nil {
			p.line("%s: retained until %s: %s", d.Dataset, day(d.Retained.Until), d.Retained.Duty)
		}
	}
	p.remains(left)
	p.recipients(r.Recipients)
}
