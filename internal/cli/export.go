package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/tokentable"
)

type exportFlags struct {
	to, store, table string
	every            time.Duration
	allowEmpty       bool

	dialect, dataset, source, secret string
	columns                          []string
	maxAge                           time.Duration
	dbt                              bool
}

func (a *app) suppressionExportCommand() *cobra.Command {
	var f exportFlags
	command := &cobra.Command{
		Use: "export (--to LOCATION | --store STORE | --sql ENGINE --dataset NAME)", Args: cobra.NoArgs,
		Short: "Keep a token table up to date, or print the SQL that joins with it",
		Example: `  expunge suppression export --to s3://lake/expunge/tokens --every 5m
  expunge suppression export --store warehouse --table privacy.expunge_tokens
  expunge suppression export --sql spark --dataset events --source staging.events`,
		RunE: run(func(ctx context.Context, _ []string) error {
			switch {
			case len(slices.DeleteFunc([]string{f.to, f.store, f.dialect}, func(s string) bool { return s == "" })) != 1:
				return usagef("give one of --to, --store and --sql; see `expunge suppression export --help`")
			case f.every < 0 || f.maxAge < time.Second:
				return usagef("--every and --max-age are durations, such as 5m")
			case f.dialect == "":
				return a.exportTokens(ctx, f)
			default:
				return a.printAntiJoin(ctx, f)
			}
		}),
	}
	flags := command.Flags()
	flags.StringVar(&f.to, "to", "", "write a Parquet file, or a folder with one, at this `location`")
	flags.StringVar(&f.store, "store", "", "write a table in this `database` of the map")
	flags.StringVar(&f.table, "table", ops.DefaultTokenTable, "the token table's `name`, in the database or in the SQL")
	flags.DurationVar(&f.every, "every", 0, "keep running, and export again after each such `interval`")
	flags.BoolVar(&f.allowEmpty, "allow-empty", false, "export even if nobody is suppressed")
	flags.StringVar(&f.dialect, "sql", "", "print the anti-join for this `engine`: "+ops.Dialects)
	flags.StringVar(&f.dataset, "dataset", "", "the `dataset` whose keys and action the SQL applies")
	flags.StringVar(&f.source, "source", "", "the `table` that the SQL reads (default: the dataset's)")
	flags.StringVar(&f.secret, "secret-table", ops.DefaultSecretTable, "the `table` or view from which the SQL reads the secret")
	flags.DurationVar(&f.maxAge, "max-age", time.Hour, "the SQL fails if the token table is older than this `duration`")
	flags.StringSliceVar(&f.columns, "columns", nil, "the `columns` to select, where some are anonymized (default: the dataset's)")
	flags.BoolVar(&f.dbt, "dbt", false, "print the SQL as a dbt macro")
	return command
}

func (a *app) exportTokens(ctx context.Context, f exportFlags) error {
	for first := true; ; first = false {
		header, err := a.exportOnce(ctx, f)
		switch {
		case err == nil:
			if err := a.show(header, func(p *page) {
				p.line("Exported %s as of %s, at version %s of the list.", count(header.Tokens, "token"), moment(time.Unix(header.Exported, 0)), header.Version)
			}); err != nil {
				return err
			}
		case first:
			return err
		case ctx.Err() == nil:
			// If it goes on failing, the table grows stale and queries stop.
			fmt.Fprintln(a.stderr, "expunge: the export failed, and will be tried again:", printable(err.Error()))
		}
		if f.every == 0 {
			a.hint("Next: `expunge suppression export --sql ENGINE --dataset NAME` prints the query that uses it.")
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(f.every):
		}
	}
}

func (a *app) exportOnce(ctx context.Context, f exportFlags) (header tokentable.Header, err error) {
	if f.to == "" {
		return call(ctx, a, ops.ExportTokens, ops.TokenTable{Store: f.store, Table: f.table, AllowEmpty: f.allowEmpty})
	}
	if a.server != "" {
		return header, onMachine("suppression export --to", "writes to a place that you name")
	}
	c, err := a.here(ctx)
	if err != nil {
		return header, err
	}
	location, err := locate(f.to)
	if err != nil {
		return header, err
	}
	file := tokentable.FileAt(a.estate.Storage, location)
	return c.ExportTo(ctx, file, file.Location, f.allowEmpty)
}

func (a *app) printAntiJoin(ctx context.Context, f exportFlags) error {
	query, err := call(ctx, a, ops.AntiJoin, ops.Joining{
		Engine: f.dialect, Dataset: f.dataset, Source: f.source, Table: f.table, SecretTable: f.secret, MaxAge: int64(f.maxAge / time.Second), Columns: f.columns, DBT: f.dbt,
	})
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(query)
	}
	defer a.hint("Next: give the engine the token table as %s, and token.secret as the column secret of %s; docs/tokens.md shows how.", f.table, f.secret)
	_, err = fmt.Fprintln(a.stdout, query.SQL)
	return err
}
