package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) requestDecide() *cobra.Command {
	var follow, skip []int
	command := &cobra.Command{
		Use:   "decide REQUEST --skip N | --follow N",
		Short: "Decide about identifiers that may be somebody else's too",
		Long: `Answer the numbered questions that "expunge request show" lists.

--skip leaves the identifier alone, with the rows that only it leads to, and the certificate says so.
--follow suppresses it and removes every row that has it, whoever else used it.`,
		Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			status, err := call(ctx, a, ops.Decide, ops.Decisions{OfRequest: ops.OfRequest{Request: args[0]}, Skip: skip, Follow: follow})
			if err != nil {
				return err
			}
			defer a.hintAt([]engine.Status{status})
			return a.show(status, func(p *page) { p.request(status) })
		}),
	}
	command.Flags().IntSliceVar(&skip, "skip", nil, "the `numbers` of identifiers to leave alone")
	command.Flags().IntSliceVar(&follow, "follow", nil, "the `numbers` of identifiers to treat as theirs")
	return command
}

func (p *page) resolution(r engine.Resolution) {
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(r.Identifiers)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", kind, r.Identifiers[kind]))
	}
	if len(kinds) > 1 {
		p.line("Sought by %s", list(kinds))
	}
	for _, u := range r.Unresolved {
		p.obstacles(u.Who, u.Obstacles)
		p.questions(u.Questions)
	}
}

func (p *page) questions(questions []engine.Question) {
	for _, q := range questions {
		origin, answer := "found", map[ledger.Decision]string{ledger.Follow: "; followed", ledger.Skip: "; skipped"}[q.Decision]
		if q.Given {
			origin = "given"
		}
		p.line("Question %d: the %s that was %s: %s%s", q.Number, q.Kind, origin, q.Why, answer)
	}
}
