package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/store"
)

func (a *app) runCommand() *cobra.Command {
	var now bool
	command := &cobra.Command{
		Use:   "run",
		Short: "Process all that is due, as one batch",
		Long: `Take up queued requests, purge those whose wait is over, and try blocked and failed ones again.

New requests are taken up once in each batch_every, so that a file is rewritten once for all of
them. It is safe to call this often, from cron or a scheduler.`,
		Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			ran, err := call(ctx, a, ops.Run, ops.Batch{Now: now, Haste: a.haste()})
			if err != nil {
				return err
			}
			a.warnOf(ran.Alerted)
			return a.showOutcome(ran.Outcome, ran.Outcome)
		}),
	}
	command.Flags().BoolVar(&now, "now", false, "take up queued and failed requests before they are due")
	return command
}

// shownRequests keeps a batch to a screen.
const shownRequests = 20

func (a *app) showOutcome(outcome *engine.Outcome, result any) error {
	if !outcome.AllClosed() {
		a.status = exitOpen
	}
	requests := outcome.Requests
	defer a.hintAtQueries(outcome.Queries)
	defer a.hintAt(requests)
	return a.show(result, func(p *page) {
		p.policies(outcome.Inactivity)
		switch len(requests) {
		case 0:
			if len(outcome.Queries)+len(outcome.Inactivity) == 0 {
				p.line("Nothing is due.")
			}
		case 1:
			p.request(requests[0])
		default:
			p.batch(requests)
		}
		p.queries(outcome.Queries, shownRequests)
		if !outcome.NextBatch.IsZero() {
			p.line("Queued requests are taken up from %s, or with --now.", moment(outcome.NextBatch))
		}
	})
}

func (p *page) batch(requests []engine.Status) {
	p.requests(requests[:min(len(requests), shownRequests)])
	if more := len(requests) - shownRequests; more > 0 {
		p.line("and %d more, which `expunge request list` shows", more)
	}
	p.line("")
	var closed int
	var rows int64
	shown := map[[3]string]bool{}
	once := func(name string, obstacles []store.Obstacle) {
		p.obstacles(name, slices.DeleteFunc(slices.Clone(obstacles), func(o store.Obstacle) bool {
			key := [3]string{name, o.Path, o.Cause}
			defer func() { shown[key] = true }()
			return shown[key]
		}))
	}
	for _, r := range requests {
		if rows += r.Rows; !r.Open {
			closed++
		}
		p.obstacles(r.ID, r.Obstacles)
		for _, d := range r.Datasets {
			once(d.Dataset, d.Obstacles)
		}
		for _, to := range r.Recipients {
			once(to.Recipient, to.Obstacles)
		}
	}
	p.line("%d of %s closed, with %s removed.", closed, count(len(requests), "request"), count(rows, "row"))
}

// hintAt names the next step for the request that needs one most.
func (a *app) hintAt(requests []engine.Status) {
	if a.hintAtHandling(requests) {
		return
	}
	for _, r := range requests {
		if at := slices.IndexFunc(r.Questions, func(q engine.Question) bool { return q.Decision == "" }); at >= 0 {
			a.hint("Next: `expunge request decide %s --skip %d`, or --follow if it is theirs alone; then `expunge run`.", r.ID, r.Questions[at].Number)
			return
		}
	}
	if a.hintAtRecipients(requests) {
		return
	}
	for _, next := range []struct {
		state engine.State
		hint  string
	}{
		{engine.Blocked, "Next: clear what blocks it, then `expunge run`."},
		{engine.Failed, "Next: `expunge run` tries again."},
		{engine.Queued, "Next: `expunge run` takes it up with the next batch."},
		{engine.Waiting, "Next: `expunge run` carries on when the wait is over; --purge-now skips a wait to purge."},
		{engine.Superseded, "Next: they have come back, and `expunge sweep --repair` erases them again."},
		{engine.Closed, ""},
	} {
		at := slices.IndexFunc(requests, func(s engine.Status) bool { return s.State == next.state })
		switch {
		case at < 0:
			continue
		case next.state == engine.Closed:
			a.hint("Next: `expunge certificate export %s`.", requests[at].ID)
		default:
			a.hint("%s", next.hint)
		}
		return
	}
}
