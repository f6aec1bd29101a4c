package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) gatesCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "gates", Short: "List the named gates, and the jobs that lack one", Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			gates, err := call(ctx, a, ops.Gates, ops.None{})
			if err != nil {
				return err
			}
			if err := a.show(gates, func(p *page) { p.gates(gates) }); err != nil {
				return err
			}
			if !slices.ContainsFunc(gates.Gates, func(g engine.Gate) bool { return g.Dataset != "" }) {
				a.hint("Declare a gate under `gates` in the map, and run it with `expunge filter --name NAME`.")
			} else {
				a.hint("`expunge alerts` raises and sends what is wrong; run it from a scheduler.")
			}
			return nil
		}),
	}
	command.AddCommand(&cobra.Command{
		Use: "reset NAME", Short: "Forget what a gate has reported", Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			if _, err := call(ctx, a, ops.ResetGate, ops.OfGate{Name: args[0]}); err != nil {
				return err
			}
			return a.show(map[string]string{"reset": args[0]}, func(p *page) { p.line("Gate %s starts afresh with its next report.", args[0]) })
		}),
	})
	return command
}

func (p *page) gates(all *engine.Gates) {
	if len(all.Gates) > 0 {
		p.row("GATE", "DATASET", "STATE", "SEEN", "DROPPED", "CHANGED", "RETAINED", "REFUSED", "LIST", "REPORTED")
	}
	for _, g := range all.Gates {
		p.row(g.Name, cmp.Or(g.Dataset, "-"), g.State, humanize.Comma(g.Seen), humanize.Comma(g.Dropped), humanize.Comma(g.Changed()),
			humanize.Comma(g.Retained), humanize.Comma(g.Refused), cmp.Or(g.Version, "-"), moment(g.Reported))
	}
	p.line("The suppression list is at version %s.", all.Version)
	for _, g := range all.Gates {
		if g.Problem != "" {
			p.line("%s", g.Problem)
		}
	}
	for _, u := range all.Ungated {
		p.line("%s", u.Problem)
	}
}
