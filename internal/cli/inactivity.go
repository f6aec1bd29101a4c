package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) inactivityCommand() *cobra.Command {
	var sample int
	preview := &cobra.Command{
		Use: "preview [POLICY...]", Short: "Count who would get a notice or be erased; sends and erases nothing",
		RunE: run(func(ctx context.Context, args []string) error {
			policies, err := call(ctx, a, ops.PreviewInactivity, ops.PolicyPreview{Policies: args, Sample: sample})
			if err != nil {
				return err
			}
			defer a.hint("Next: `expunge inactivity run` carries this out, as `expunge run` does when it is due.")
			return a.showPolicies(policies.Reports)
		}),
	}
	preview.Flags().IntVar(&sample, "sample", 0, "show up to `N` of the people, as --sample=N")
	preview.Flags().Lookup("sample").NoOptDefVal = "10"
	return parent("inactivity", "Warn, and then erase, people who have long been inactive", preview, &cobra.Command{
		Use: "run [POLICY...]", Short: "Send the notices that are due, and suppress those whose notice has run out",
		Long: `Send the notices that are due, and suppress those whose notice has run out.

"expunge run" does this too, on a schedule. Only this command takes --force for it, which passes
the guards after a preview.`,
		RunE: run(func(ctx context.Context, args []string) error {
			policies, err := call(ctx, a, ops.RunInactivity, ops.PolicyRun{Policies: args, Force: a.force})
			if err != nil {
				return err
			}
			if a.warnOf(policies.Alerted); slices.ContainsFunc(policies.Reports, func(r engine.PolicyReport) bool { return len(r.Problems) > 0 }) {
				a.status = exitError
			}
			defer a.hint("Next: `expunge run` erases those who are suppressed, and keeps to the schedule.")
			return a.showPolicies(policies.Reports)
		}),
	})
}

func (a *app) showPolicies(reports []engine.PolicyReport) error {
	return a.show(map[string]any{"inactivity": reports}, func(p *page) { p.policies(reports) })
}

func (p *page) policies(reports []engine.PolicyReport) {
	if len(reports) == 0 {
		return
	}
	p.row("POLICY", "PEOPLE", "UNKNOWN", "TO NOTIFY", "NOTIFIED", "WAITING", "CANCELLED", "TO ERASE", "SUPPRESSED")
	for _, r := range reports {
		cells := []any{r.Policy}
		for _, n := range []int{r.People, r.Unknown, r.Notify, r.Delivered, r.Waiting, r.Cancelled, r.Erase, len(r.Requests)} {
			cells = append(cells, humanize.Comma(int64(n)))
		}
		p.row(cells...)
	}
	for _, r := range reports {
		for _, person := range r.Sample {
			p.line("%s: %s was last active at %s", r.Policy, person.Identifier, moment(person.LastActive))
		}
		if !r.Next.IsZero() {
			p.line("%s: the next erasure is due at %s", r.Policy, moment(r.Next))
		}
		for _, sort := range slices.Sorted(maps.Keys(r.Problems)) {
			p.line("%s: %s", r.Policy, r.Problems[sort])
		}
	}
}
