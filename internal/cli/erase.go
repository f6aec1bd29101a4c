package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) eraseCommand() *cobra.Command {
	var f planning
	command := &cobra.Command{
		Use:   "erase KIND=VALUE...",
		Short: "Show the plan, ask, erase, verify and certify",
		Long: `Show the plan and ask. Then suppress the person, remove them, look again, and issue a certificate.

All the arguments are one person's, and a row goes if any of them matches. Whoever runs this
vouches for the person's identity. If it is cut short, run it again.`,
		Example: `  expunge erase user_id=42 email=user42@example.com --case DSR-1042
  expunge erase --from people.csv --yes`,
		RunE: run(func(ctx context.Context, args []string) error {
			in, err := a.planning(&f, args)
			if err != nil {
				return err
			}
			erased, err := call(ctx, a, ops.Erase, ops.Erasure{Planning: in, Deep: f.deep})
			if err != nil {
				return f.explain(err)
			}
			a.warnOf(erased.Alerted)
			return a.showOutcome(erased.Outcome, ops.Erased{Plan: erased.Plan, Outcome: erased.Outcome})
		}),
	}
	f.declareRequest(command)
	f.declareSample(command)
	command.Flags().BoolVar(&f.deep, "deep", false, deepUsage+", before closing")
	return command
}
