package cli

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/ops"
)

// planning is the flags of the commands that make a plan.
type planning struct {
	who
	sample int
	deep   bool
}

func (f *planning) declareSample(command *cobra.Command) {
	command.Flags().IntVar(&f.sample, "sample", 0, "show up to `N` matched rows of each dataset, as --sample=N")
	command.Flags().Lookup("sample").NoOptDefVal = "5"
}

func (a *app) planning(f *planning, args []string) (ops.Planning, error) {
	people, err := a.people(&f.who, args)
	return ops.Planning{People: people, Particulars: f.Particulars, Sample: f.sample, Force: a.force, PurgeNow: a.purgeNow}, err
}

func (a *app) planCommand() *cobra.Command {
	var f planning
	command := &cobra.Command{
		Use:     "plan KIND=VALUE...",
		Short:   "Show what erasing a person would do; changes nothing",
		Example: "  expunge plan user_id=42 --sample",
		RunE: run(func(ctx context.Context, args []string) error {
			in, err := a.planning(&f, args)
			if err != nil {
				return err
			}
			plan, err := call(ctx, a, ops.Plan, in)
			if err != nil {
				return f.explain(err)
			}
			defer a.hint("Next: `expunge erase` with the same people carries this out.")
			return a.show(plan, func(p *page) { p.plan(plan) })
		}),
	}
	f.declareRequest(command)
	f.declareSample(command)
	return command
}

func (p *page) plan(plan *engine.Plan) {
	p.line("Plan for %s, due by %s", count(plan.People, "person"), day(plan.Deadline))
	p.resolution(plan.Resolution)
	p.line("")
	p.row("DATASET", "ACTION", "ROWS", "OF", "FILES", "TO REWRITE", "IRREVERSIBLE")
	for _, d := range plan.Datasets {
		if d.TotalRows == 0 && len(d.Obstacles) > 0 {
			p.row(d.Name, d.Action, "unknown", "-", "-", "-", "-")
		} else {
			p.row(d.Name, d.Action, humanize.Comma(d.Rows), humanize.Comma(d.TotalRows), d.Files, size(d.Bytes), irreversible(d))
		}
	}
	p.line("")
	for _, d := range plan.Datasets {
		p.datasetPlan(d)
	}
	p.recipientPlans(plan)
	for _, trip := range plan.Guard {
		p.line("The over-deletion guard stops this: %s.", trip)
	}
	work := count(plan.Rows, "row") + " to remove"
	if plan.Anonymized > 0 {
		work += " and " + humanize.Comma(plan.Anonymized) + " to anonymize"
	}
	if plan.Files > 0 {
		work += ", by rewriting " + count(plan.Files, "file") + " (" + size(plan.Bytes) + ")"
	}
	p.line("In all: %s.", work)
}

func irreversible(d *engine.DatasetPlan) string {
	switch {
	case !d.Writable:
		return "never: not written to"
	case d.Immediate:
		return "at once"
	case !d.PurgeAt.IsZero():
		return "from " + moment(d.PurgeAt)
	default:
		return "-"
	}
}

func (p *page) datasetPlan(d *engine.DatasetPlan) {
	if len(d.Elsewhere) > 0 {
		p.line("%s: they are also in %s", d.Name, list(d.Elsewhere))
	}
	if len(d.Loses) > 0 {
		p.line("%s: history that will be lost: %s", d.Name, list(d.Loses))
	}
	if d.PassesDeadline {
		p.line("%s: the wait to purge passes the deadline; --purge-now skips it", d.Name)
	}
	for _, notice := range d.Notices {
		p.line("%s: %s", d.Name, notice)
	}
	p.obstacles(d.Name, d.Obstacles)
	for i, record := range d.Sample {
		p.line("%s: matched row %d", d.Name, i+1)
		p.record(record)
	}
}

const shownCharacters = 100

func (p *page) record(record format.Record) {
	for _, field := range record {
		if value := []rune(field.Value); len(value) > shownCharacters {
			field.Value = string(value[:shownCharacters]) + "…"
		}
		p.row("  "+field.Name, field.Value)
	}
}
