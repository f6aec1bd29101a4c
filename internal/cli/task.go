package cli

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) taskCommand() *cobra.Command {
	return parent("task", "See and confirm the erasures that a person must do by hand",
		a.errandList("List the open tasks", ops.ListTasks), a.taskShow(), a.acknowledgement("done", "Confirm a task"))
}

func (a *app) taskShow() *cobra.Command {
	return &cobra.Command{
		Use: "show REQUEST RECIPIENT", Short: "Show what to do, and for whom; the showing is logged", Args: cobra.ExactArgs(2),
		RunE: run(func(ctx context.Context, args []string) error {
			task, err := call(ctx, a, ops.ShowTask, referral(args))
			if err != nil {
				return err
			}
			defer a.hint("Next: when it is done, `expunge task done %s %s`. Keep no copy of the identifiers.", task.Request, task.Recipient)
			return a.show(task, func(p *page) { p.task(task) })
		}),
	}
}

func (p *page) task(task *engine.Task) {
	p.line("For %s, by %s: %s", task.Owner, day(task.Deadline), task.Instructions)
	p.line("")
	for _, id := range task.Identifiers {
		if id.Parts == nil {
			p.row("  "+id.Kind, exactly(id.Value))
		}
		for _, part := range slices.Sorted(maps.Keys(id.Parts)) {
			p.row("  "+id.Kind+"."+part, exactly(id.Parts[part]))
		}
	}
}

// exactly quotes a value that a terminal would show as somebody else's.
func exactly(value string) string {
	if printable(value) != value || value != "" && (value[0] == ' ' || value[len(value)-1] == ' ') {
		return strconv.Quote(value)
	}
	return value
}
