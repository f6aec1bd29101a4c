package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) drillCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "drill",
		Short: "Rehearse with a synthetic person: plant, erase, backfill, restore, and go looking",
		Args:  cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			drill, err := call(ctx, a, ops.Drill, ops.Drilling{PurgeNow: a.purgeNow})
			if err != nil {
				return err
			}
			a.warnOf(drill.Alerted)
			switch {
			case drill.Failure != "":
				a.status = exitError
			case !drill.Passed:
				a.status = exitFound
				defer a.hint("Next: put `expunge filter` or `expunge replay` in the steps that brought them back, and drill again.")
			}
			return a.show(drill.Drill, func(p *page) { p.drill(drill.Drill) })
		}),
	}
}

func (p *page) drill(drill *engine.Drill) {
	erased := false
	for _, step := range drill.Steps {
		verdict := ""
		switch erased = erased || step.Name == engine.EraseStep; {
		case step.Found != nil:
			verdict = "found in " + list(step.Found)
		case step.Unread != nil:
			verdict = "not ruled out of " + list(step.Unread)
		case erased:
			verdict = "not found"
		}
		p.row(step.Name, fmt.Sprintf("%.1f s", step.Seconds), verdict)
	}
	if len(drill.Untested) > 0 {
		p.line("They never reached %s, which the drill did not test.", list(drill.Untested))
	}
	switch {
	case drill.Failure != "":
		p.line("The drill was not finished: %s.", drill.Failure)
	case drill.Passed:
		p.line("The drill passed: they stayed erased.")
	default:
		p.line("The drill failed: they did not stay erased.")
	}
}
