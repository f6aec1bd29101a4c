package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) sweepCommand() *cobra.Command {
	var options ops.Sweeping
	command := &cobra.Command{
		Use:   "sweep [DATASET...]",
		Short: "Look for anybody who was ever erased, in the files that are new",
		Long: `Check every dataset, or those named, against the whole suppression list.

A hit is alerted, and marks the person's certificate superseded. Run it from a scheduler, and after
a backfill. It exits with 4 if somebody is there, or cannot be ruled out.`,
		RunE: run(func(ctx context.Context, args []string) error {
			options.Datasets, options.Haste = args, a.haste()
			sweep, err := call(ctx, a, ops.Sweep, options)
			if err != nil {
				return err
			}
			a.warnOf(sweep.Alerted)
			return a.showSweep(sweep)
		}),
	}
	command.Flags().BoolVar(&options.Full, "full", false, "also read the files that earlier sweeps have seen")
	command.Flags().BoolVar(&options.Repair, "repair", false, "erase again whoever is found")
	return command
}

func (a *app) showSweep(sweep ops.Swept) error {
	breaches, hint := a.showBreaches(sweep.Sweep)
	defer hint()
	switch {
	case sweep.Repair != nil && !sweep.Repair.AllClosed():
		a.status = exitOpen
		defer a.hintAt(sweep.Repair.Requests)
	case sweep.Repair == nil && len(sweep.Returned) > 0:
		a.status = exitFound
		defer a.hint("Next: `expunge sweep --repair` erases them again.")
	}
	for _, d := range sweep.Datasets {
		if len(d.Obstacles) > 0 {
			a.status = exitFound
		}
	}
	return a.show(sweep.Sweep, func(p *page) {
		if p.sweep(sweep); sweep.Repair != nil && len(sweep.Repair.Requests) > 0 {
			p.line("")
			p.batch(sweep.Repair.Requests)
			for _, d := range sweep.Datasets {
				if d.Hold != "" && len(d.Hits) > 0 {
					p.line("%s: their rows stay until %s ends.", d.Name, d.Hold)
				}
			}
		}
		breaches(p)
	})
}

func (p *page) sweep(sweep ops.Swept) {
	for _, d := range sweep.Datasets {
		read := count(d.Coverage.Files-d.SkippedFiles, "file")
		switch {
		case d.SkippedFiles > 0:
			read += ", and skipped " + count(d.SkippedFiles, "file") + " seen before"
		case d.Coverage.Files == 0:
			read = count(d.Coverage.Rows, "row")
		}
		if d.Pending > 0 {
			read += "; " + count(d.Pending, "person") + " still being erased"
		}
		if d.Hold != "" {
			read += "; it is under " + d.Hold
		}
		p.findings(&d.DatasetReport, read, sweep.Lingering, true)
	}
	switch p.line(""); {
	case len(sweep.Returned) > 0:
		p.line("Erased people are there: %s.", some(sweep.Returned))
	case !slices.ContainsFunc(sweep.Datasets, func(d *engine.SweptDataset) bool { return len(d.Hits)+len(d.Obstacles) > 0 }):
		p.line("Nobody has come back to %s, going by %s.", count(len(sweep.Datasets), "dataset"), count(sweep.Identifiers, "suppressed identifier"))
	default:
		p.line("Nobody was found, but they cannot be ruled out of what is named above.")
	}
}
