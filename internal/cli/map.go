package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) mapCommand() *cobra.Command {
	var mermaid, discover bool
	command := &cobra.Command{
		Use: "map", Short: "Show the datasets in scope, and the gaps", Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			switch {
			case mermaid && (discover || a.json):
				return usagef("--mermaid goes with neither --discover nor --json")
			case discover:
				return a.discover(ctx)
			}
			overview, err := call(ctx, a, ops.ShowMap, ops.None{})
			switch {
			case err != nil:
				return err
			case mermaid:
				return write(a.stdout, func(p *page) { p.mermaid(overview) })
			default:
				return a.showMap(overview)
			}
		}),
	}
	command.Flags().BoolVar(&mermaid, "mermaid", false, "print the graph as a Mermaid flowchart")
	command.Flags().BoolVar(&discover, "discover", false, "look for key-like columns that are not in scope")
	command.AddCommand(a.mapApprove())
	return command
}

func (a *app) mapApprove() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use: "approve DATASET...", Short: "Approve proposed keys, so that rows are deleted by them",
		RunE: run(func(ctx context.Context, names []string) error {
			approved, err := call(ctx, a, ops.ApproveKeys, ops.Approving{Datasets: names, All: all})
			if err != nil {
				return err
			}
			return a.showMap(approved)
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "approve every dataset that has keys, but for those whose keys are in doubt")
	return command
}

func (a *app) showMap(o ops.Overview) error {
	defer a.hint("Next: `expunge doctor` checks access and timing.")
	return a.show(o, func(p *page) {
		p.overview(o)
		p.line("")
		for _, gap := range o.Gaps {
			p.line("%s.", gap)
		}
	})
}

func (a *app) discover(ctx context.Context) error {
	found, err := call(ctx, a, ops.Discover, ops.None{})
	if err != nil {
		return err
	}
	if len(found.Columns) > 0 {
		defer a.hint("Next: add those that say whose row it is to the map, and list the others under lineage.not_keys.")
	}
	return a.show(found, func(p *page) {
		if len(found.Columns) == 0 {
			p.line("No key-like column was found outside the scope.")
		} else {
			p.row("WHERE", "IN SCOPE", "COLUMN", "LOOKS LIKE")
		}
		for _, c := range found.Columns {
			p.row(c.Name, map[bool]string{true: "yes", false: "no"}[c.InScope], c.Column, c.Kind)
		}
		for _, unread := range found.Unread {
			p.line("%s was not looked into: %s.", unread.Name, unread.Cause)
		}
	})
}
