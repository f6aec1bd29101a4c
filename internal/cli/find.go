package cli

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

const deepUsage = "also search every other column for distinctive identifiers, such as emails"

func (a *app) findCommand() *cobra.Command {
	var w who
	var in string
	var deep bool
	command := &cobra.Command{
		Use:   "find KIND=VALUE...",
		Short: "List every place where a person still is; changes nothing",
		Example: `  expunge find user_id=42
  expunge find --in s3://lake/orders customer.email=user42@example.com`,
		RunE: run(func(ctx context.Context, args []string) error {
			if in != "" {
				m, err := mapOfOne(in, args)
				if err != nil {
					return err
				}
				a.server, a.local = "", &ops.Call{Engine: a.newEngine(m)}
			}
			people, err := a.people(&w, args)
			if err != nil {
				return err
			}
			found, err := call(ctx, a, ops.Find, ops.Search{People: people, Deep: deep})
			if err != nil {
				return w.explain(err)
			}
			return a.showReport(found, found.People > 1)
		}),
	}
	w.declare(command)
	command.Flags().StringVar(&in, "in", "", "search this file, folder or table `location` without a map; KIND is then a column")
	command.Flags().BoolVar(&deep, "deep", false, deepUsage)
	command.MarkFlagsMutuallyExclusive("in", "from")
	return command
}

func mapOfOne(location string, args []string) (*datamap.Map, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	sought := map[string][]string{}
	for i, argument := range args {
		column, value, ok := strings.Cut(argument, "=")
		if !ok {
			return nil, usagef("argument %d is not COLUMN=VALUE", i+1)
		}
		sought[column] = append(sought[column], value)
	}
	m, err := datamap.AdHoc("location", datamap.Locate(dir, location), sought)
	if err != nil {
		return nil, usageError{err}
	}
	return m, nil
}

// shownHits keeps a dataset to a screen.
const shownHits = 25

func (a *app) showReport(report ops.Found, several bool) error {
	if !report.Clean {
		a.status = exitFound
	}
	places := 0
	err := a.show(report.Report, func(p *page) {
		p.resolution(report.Resolution)
		for _, d := range report.Datasets {
			places += len(d.Hits)
			p.datasetReport(d, report.Lingering, several)
		}
		switch p.line(""); {
		case places > 0 && report.Clean:
			p.line("Found only where a duty retains them.")
		case places > 0:
			p.line("Found in %s.", count(places, "place"))
		case len(report.Lingering) > 0:
			p.line("Found only in what has yet to expire, which is named above.")
		case report.Clean:
			p.line("Not found in %s.", count(len(report.Datasets), "dataset"))
		default:
			p.line("Not found, but they cannot be ruled out of what is named above.")
		}
	})
	if places > 0 && !report.Clean {
		a.hint("Next: `expunge erase KIND=VALUE` shows the plan, and asks before it removes them.")
	}
	return err
}

func (p *page) datasetReport(d *engine.DatasetReport, lingering []string, several bool) {
	read := count(d.Coverage.Rows, "row")
	if d.Coverage.Files > 0 {
		read = count(d.Coverage.Files, "file") + " of " + read
	}
	p.findings(d, read, lingering, several)
}

func (p *page) findings(d *engine.DatasetReport, read string, lingering []string, several bool) {
	verdict := "nothing found"
	if len(d.Hits) > 0 {
		verdict = "found"
	} else if slices.Contains(lingering, d.Name) {
		verdict = "found only in what has yet to expire"
	} else if len(d.Obstacles) > 0 {
		verdict = "not ruled out"
	}
	p.line("%s: %s; read %s", d.Name, verdict, read)
	for _, hit := range d.Hits[:min(len(d.Hits), shownHits)] {
		what, when, whom := string(hit.Place), "", ""
		if hit.Rows > 0 {
			what = count(hit.Rows, "row")
		}
		if hit.Detail != "" {
			what += " (" + hit.Detail + ")"
		}
		if !hit.Live && hit.Rows > 0 {
			when = ", in history"
		}
		if hit.Retained {
			when += ", retained"
		}
		if several {
			whom = some(hit.Who)
		}
		p.row("  "+hit.Path, what+when, whom)
	}
	if more := len(d.Hits) - shownHits; more > 0 {
		p.line("  and %s, which --json lists", count(more, "more place"))
	}
	if len(d.Coverage.Unchecked) > 0 {
		p.line("  not testable: %s", list(d.Coverage.Unchecked))
	}
	p.obstacles(d.Name, d.Obstacles)
	p.residuals(d.Name, d.Residuals)
}
