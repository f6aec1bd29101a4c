package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) suppressionCommand() *cobra.Command {
	return parent("suppression", "Show, import, export and lift suppressions",
		&cobra.Command{Use: "status", Short: "Show the list, its lifts, and the latest sweeps, replays and drills", Args: cobra.NoArgs, RunE: run(a.listStatus)},
		a.importCommand(),
		a.suppressionExportCommand(),
		a.liftCommand(),
	)
}

func (a *app) listStatus(ctx context.Context, _ []string) error {
	status, err := call(ctx, a, ops.ListStatus, ops.None{})
	if err != nil {
		return err
	}
	return a.show(status, func(p *page) {
		p.line("The list has %s, at version %s.", count(status.Identifiers, "identifier"), status.Version)
		inspections := func(name string, all []engine.Inspection) {
			for _, i := range all {
				verdict := fmt.Sprintf("%s found in %s", count(i.Found, "person"), count(len(i.Datasets), "dataset"))
				if i.Clean {
					verdict += ", and left clean"
				} else if i.Unread > 0 {
					verdict += ", with " + count(i.Unread, "obstacle")
				}
				p.row(moment(i.Started), name, verdict)
			}
		}
		inspections("sweep", status.Sweeps)
		inspections("replay", status.Replays)
		for _, lift := range status.Lifts {
			p.row(moment(lift.At), "lift", fmt.Sprintf("%s of %s: %s", list(lift.Kinds), list(lift.Whose), lift.Reason))
		}
		if len(status.Drills) > 0 {
			p.line("")
			p.line("The last drill, on %s:", day(status.Drills[0].Started))
			p.drill(&status.Drills[0])
		}
	})
}

func (a *app) importCommand() *cobra.Command {
	var w who
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Suppress people who were erased before expunge was adopted",
		Long: `Read a people file (- for standard input), and put its identifiers on the suppression list.

They get no request or certificate. Gates drop their rows from now on, and sweeps and replays look for them.`,
		Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			w.from = args[0]
			people, err := a.people(&w, nil)
			if err != nil {
				return err
			}
			result, err := call(ctx, a, ops.Import, ops.Importing{People: people, Received: w.Received})
			if err != nil {
				return w.explain(err)
			}
			defer a.hint("Next: `expunge sweep` shows whether any of them is still there.")
			return a.show(result, func(p *page) {
				p.line("Suppressed %s, by %s. %d had been already.", count(result.People, "person"), count(result.Identifiers, "identifier"), result.Known)
				if result.Lifted > 0 {
					p.line("Left out %s that had been lifted.", count(result.Lifted, "identifier"))
				}
				for _, dataset := range slices.Sorted(maps.Keys(result.Unsought)) {
					p.line("%s: %s cannot be sought there, for want of an identifier by which it is keyed.", dataset, count(result.Unsought[dataset], "person"))
				}
			})
		}),
	}
	command.Flags().StringVar(&w.Received, "received", "", "the `date` of their requests, where the file has none; retention runs from it (default today)")
	return command
}

func (a *app) liftCommand() *cobra.Command {
	var options ops.Lifting
	command := &cobra.Command{
		Use:     "lift KIND=VALUE... --reason WHY",
		Short:   "Release an identifier, such as an email, for a new account to use",
		Example: `  expunge suppression lift email=user42@example.com --kind device_id --reason "signed up again, ticket 8841"`,
		Args:    cobra.MinimumNArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			options.Identifiers = args
			lifted, err := call(ctx, a, ops.Lift, options)
			if err != nil {
				return err
			}
			return a.show(lifted, func(p *page) {
				p.line("Lifted %s of %s.", list(lifted.Kinds), list(lifted.Whose))
				if len(lifted.Remaining) == 0 {
					p.line("None of their identifiers is suppressed any longer, so the old account cannot be told from the new.")
					return
				}
				p.line("Still suppressed: %s. If the new account can have one of those, such as a device, lift it too with --kind.", list(slices.Sorted(maps.Keys(lifted.Remaining))))
			})
		}),
	}
	command.Flags().StringVar(&options.Reason, "reason", "", "`why`, which the ledger keeps")
	command.Flags().StringSliceVar(&options.Kinds, "kind", nil, "also release all of the person's identifiers of this `kind`")
	return command
}
