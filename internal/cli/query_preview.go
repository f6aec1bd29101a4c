package cli

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) queryPreview() *cobra.Command {
	var f filtering
	var limit int
	var columns []string
	var counting bool
	command := &cobra.Command{
		Use:     "preview DATASET --where FILTER",
		Short:   "Show the rows that a filter matches; changes and stores nothing",
		Example: `  expunge query preview events --where 'payload.user_id == 123' --columns id,payload.user_id --count`,
		Args:    cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			in, err := a.filtering(&f, args[0])
			if err != nil {
				return err
			}
			preview, err := call(ctx, a, ops.PreviewQuery, ops.Previewing{Filtering: in, Limit: limit, Columns: columns})
			if err != nil {
				return f.explain(err)
			}
			defer a.hint("Next: `expunge query create` with the same filter deletes these rows.")
			return a.show(preview, func(p *page) {
				if p.records(preview.Sample); counting {
					p.files(preview.Files)
				}
				p.effects(preview)
			})
		}),
	}
	f.declare(command)
	command.Flags().IntVar(&limit, "limit", 10, "how many rows to show")
	command.Flags().StringSliceVar(&columns, "columns", nil, "the columns to show, such as id,payload.user_id")
	command.Flags().BoolVar(&counting, "count", false, "also count the rows in each file that would be rewritten")
	return command
}

// shownWidth keeps a table of rows readable. --json has whole values.
const shownWidth = 40

func (p *page) records(records []format.Record) {
	var names []any
	for _, record := range records {
		for _, field := range record {
			if !slices.Contains(names, any(field.Name)) {
				names = append(names, field.Name)
			}
		}
	}
	if names == nil {
		return
	}
	p.row(names...)
	for _, record := range records {
		values := slices.Repeat([]any{" "}, len(names))
		for _, field := range record {
			if value := []rune(field.Value); len(value) > shownWidth {
				field.Value = string(value[:shownWidth]) + "…"
			}
			if field.Value != "" {
				values[slices.Index(names, any(field.Name))] = field.Value
			}
		}
		p.row(values...)
	}
	p.line("")
}

func (p *page) files(files []engine.PreviewFile) {
	if len(files) == 0 {
		return
	}
	p.row("TO REWRITE", "ROWS", "SIZE")
	for _, file := range files {
		p.row(file.Path, humanize.Comma(file.Rows), size(file.Bytes))
	}
	p.line("")
}

// effects is what a query would do.
func (p *page) effects(preview *engine.Preview) {
	p.line("%s: matches %s of %s.", preview.Dataset, humanize.Comma(preview.Matched), count(preview.Rows, "row"))
	if preview.Immediate {
		p.line("%s: the deletion cannot be undone", preview.Dataset)
	}
	if len(preview.Loses) > 0 {
		p.line("%s: the purge removes %s", preview.Dataset, list(preview.Loses))
	}
	if preview.NeedsForce {
		p.line("%s: that is most of it, so the query needs --force", preview.Dataset)
	}
	for _, notice := range preview.Notices {
		p.line("%s: note: %s", preview.Dataset, notice)
	}
	p.obstacles(preview.Dataset, preview.Obstacles)
}
