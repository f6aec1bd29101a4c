package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) holdCommand() *cobra.Command {
	return parent("hold", "Stop deletion for a person or a dataset, under a legal hold or a duty", a.holdAdd(), &cobra.Command{
		Use: "list", Short: "List holds, oldest first", Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			holds, err := everyPage(a, func(paging ops.Paging) ([]*ledger.Hold, ops.More, error) {
				page, err := call(ctx, a, ops.ListHolds, paging)
				return page.Holds, page.More, err
			})
			if err != nil {
				return err
			}
			return a.showHolds(holds...)
		}),
	}, a.holdExtend(), a.holdRelease())
}

const untilUsage = "the hold's last `date`"

func (a *app) holdAdd() *cobra.Command {
	var options ops.Holding
	command := &cobra.Command{
		Use:   "add [KIND=VALUE... | --dataset NAME] --basis WHY --until DATE",
		Short: "Place a hold",
		Example: `  expunge hold add user_id=42 --basis "pending claim, matter 2026-114" --until 2027-06-30
  expunge hold add --dataset payments --basis "tax audit" --until 2027-03-31`,
	}
	command.Flags().StringVar(&options.Until, "until", "", untilUsage)
	command.RunE = run(func(ctx context.Context, args []string) error {
		options.Identifiers = args
		hold, err := call(ctx, a, ops.PlaceHold, options)
		if err != nil {
			return err
		}
		defer a.hint("Erasure resumes by itself when it ends. `expunge hold extend` and `release` change that date.")
		return a.showHolds(hold)
	})
	command.Flags().StringVar(&options.Dataset, "dataset", "", "hold this whole `dataset`")
	command.Flags().StringVar(&options.Basis, "basis", "", "`why`, as the person's certificate is to say it")
	return command
}

func (a *app) holdExtend() *cobra.Command {
	command := &cobra.Command{Use: "extend HOLD --until DATE", Short: "Move a hold's last day later", Args: cobra.ExactArgs(1)}
	until := command.Flags().String("until", "", untilUsage)
	command.RunE = run(func(ctx context.Context, args []string) error {
		hold, err := call(ctx, a, ops.ExtendHold, ops.HoldExtension{Hold: args[0], Until: *until})
		if err != nil {
			return err
		}
		return a.showHolds(hold)
	})
	return command
}

func (a *app) holdRelease() *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use: "release HOLD --reason WHY", Short: "End a hold before its date", Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			hold, err := call(ctx, a, ops.ReleaseHold, ops.HoldRelease{Hold: args[0], Reason: reason})
			if err != nil {
				return err
			}
			defer a.hint("Next: `expunge run`.")
			return a.showHolds(hold)
		}),
	}
	command.Flags().StringVar(&reason, "reason", "", "`why`, which the ledger keeps")
	return command
}

func (a *app) showHolds(holds ...*ledger.Hold) error {
	return a.show(map[string]any{"holds": holds}, func(p *page) {
		if len(holds) == 0 {
			p.line("No holds.")
			return
		}
		p.row("HOLD", "ON", "PLACED", "LAST DAY", "ENDED", "BASIS")
		for _, h := range holds {
			p.row(h.ID, cmp.Or(h.Dataset, "a person"), day(h.Placed), day(h.Until.Add(-time.Second)), moment(h.Ended), h.Basis)
		}
	})
}
