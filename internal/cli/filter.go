package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/filter"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/sieve"
	"github.com/expunge-dev/expunge/internal/suppression"
)

func (a *app) filterCommand() *cobra.Command {
	var job filter.Job
	var options sieve.Options
	command := &cobra.Command{
		Use:   "filter --dataset NAME [IN [OUT]]",
		Short: "Copy a file or a stream without the people who were erased",
		Long: `Copy JSON Lines, CSV, Avro or Parquet, and do to the rows of suppressed people what the map says
of the dataset: drop, anonymize, trim or retain them. Delete events pass, without their before-images.

IN and OUT are files, local or s3://, and by default or as - standard input and output. OUT has the
input's format and compression, and appears whole or not at all. A row that cannot be checked never passes.`,
		Example: "  expunge filter --dataset events backfill.parquet s3://lake/events/backfill.parquet\n  produce | expunge filter --dataset events --name events-ingest | load",
		Args:    cobra.MaximumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			dir, err := os.Getwd()
			if err != nil {
				return err
			}
			locate := func(written string) string {
				if slices.Contains([]string{"", "-", "/dev/stdin", "/dev/stdout"}, written) {
					return ""
				}
				return datamap.Locate(dir, written)
			}
			args = append(args, "", "")
			if job.Quarantine != "" && locate(job.Quarantine) == "" {
				return usagef("--quarantine takes a file, since its rows must stay apart from those that pass")
			}
			job.In, job.Out, job.Quarantine = locate(args[0]), locate(args[1]), locate(job.Quarantine)
			if job.Storage, job.Stdin, job.Stdout = a.estate.Storage, a.stdin, a.stdout; job.Out == "" {
				a.stdout = a.stderr // nothing but rows may reach standard output, not even an error as JSON
			}
			if job.Format != "" && !slices.Contains(filter.Formats, job.Format) {
				return usagef("--format is one of %s", list(filter.Formats))
			}
			return a.filter(command.Context(), job, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&job.Dataset, "dataset", "", "the dataset that the rows are bound for")
	flags.StringVar(&options.Name, "name", "", "report to the ledger as the gate of this name")
	flags.StringVar(&job.Quarantine, "quarantine", "", "add rows that cannot be checked to this `FILE`, and carry on")
	flags.StringVar(&job.Format, "format", "", "the input's format, if it cannot be told: "+list(filter.Formats))
	flags.DurationVar(&options.Freshness, "freshness", sieve.DefaultFreshness, "how soon a new suppression must take effect")
	return command
}

func (a *app) filter(ctx context.Context, job filter.Job, options sieve.Options) error {
	result, err := a.runFilter(ctx, job, options)
	switch {
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted; standard output has only rows that passed, and an output file is as it was")
	case err != nil:
		return explainGate(err)
	case a.quiet && !a.json && job.Out == "":
		return nil
	}
	err = a.show(result, func(p *page) {
		p.line("%s: %s of %s checked against list version %s: %s.", result.Dataset, count(result.Seen, "row"), result.Format, result.Version, outcomes(result.Counts))
	})
	if result.MissingKeys != nil {
		a.hint("The input has no column %s, so only its other keys were checked. If it has another name there, add that to the keys.", list(result.MissingKeys))
	}
	if result.GuessedPrimaryKey {
		a.hint("Delete events kept only the dataset's first key. If consumers need other columns to apply them, set primary_key in the map.")
	}
	if result.Refused > 0 {
		a.hint("The first to be quarantined: %s. The quarantine may hold suppressed people: mend its rows, filter them, and delete it.", result.FirstRefusal)
	}
	return err
}

// explainGate gives a gate's errors their exit codes.
func explainGate(err error) error {
	if errors.Is(err, suppression.ErrForked) && !is[*ledger.RolledBack](err) {
		return &ledger.Damaged{Reason: "its suppression list has gone back to an earlier version, so the gate passes nothing"}
	}
	return err
}

func (a *app) runFilter(ctx context.Context, job filter.Job, options sieve.Options) (*filter.Result, error) {
	from, done, err := a.listSource(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	if job.Gate, err = sieve.Open(ctx, from, options); err != nil {
		return nil, err
	}
	result, err := job.Run(ctx)
	return result, cmp.Or(err, job.Gate.Close())
}

func outcomes(c source.Counts) string {
	parts := []string{humanize.Comma(c.Dropped) + " dropped"}
	for i, rows := range []int64{c.Anonymized, c.Trimmed, c.Stripped, c.Retained, c.Refused} {
		if rows > 0 {
			parts = append(parts, humanize.Comma(rows)+[...]string{" anonymized", " trimmed", " passed without their before-images", " retained", " quarantined"}[i])
		}
	}
	return list(parts)
}
