package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/fieldcrypt"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/vault"
	"github.com/expunge-dev/expunge/vault/keystore"
	"github.com/expunge-dev/expunge/vault/remote"
)

func (a *app) cryptCommand(name *string, decrypt bool) *cobra.Command {
	job := fieldcrypt.Job{Decrypt: decrypt}
	verb, short := "encrypt", "Encrypt fields of a file, and drop the rows of erased people"
	if decrypt {
		verb, short = "decrypt", "Decrypt fields of a file, and leave those of erased people NULL"
	}
	var person string
	var fields []string
	command := &cobra.Command{
		Use: verb + " --person COLUMN --field COLUMN… [IN [OUT]]", Short: short, Args: cobra.MaximumNArgs(2),
		Long: short + `.

It takes JSON Lines and CSV as files or pipes, and Parquet and Avro as files, local or s3://.`,
		RunE: run(func(ctx context.Context, args []string) error {
			kind, err := a.vaultKind(ctx, *name)
			if err != nil {
				return err
			}
			job.Kind = kind
			columns := strings.Split(person, " + ")
			if person == "" || len(fields) == 0 || len(columns) != max(1, len(job.Kind.Parts)) {
				return usagef("give --person, the column that holds the %s (or its parts, joined by \" + \"), and at least one --field", job.Kind.Name)
			}
			if job.Person, err = parsePaths(columns); err != nil {
				return err
			}
			if job.Fields, err = parsePaths(fields); err != nil {
				return err
			}
			keys, done, err := a.keySource(ctx, *name)
			if err != nil {
				return err
			}
			defer done()
			job.Vault, args = vault.New(keys), append(args, "-", "-")
			return a.crypt(ctx, job, args[0], args[1])
		}),
	}
	command.Flags().StringVar(&person, "person", "", "the `column` that says whose a row is")
	command.Flags().StringSliceVar(&fields, "field", nil, "a `column` to "+verb+"; repeat it, or join several with commas")
	command.Flags().BoolVar(&job.Sparse, "sparse", false, "allow a JSON field that none of the first rows has")
	return command
}

// vaultKind is the identifier that a vault's keys are for.
func (a *app) vaultKind(ctx context.Context, name string) (kind match.Kind, err error) {
	if a.server != "" {
		server, err := a.remote()
		if err != nil {
			return kind, err
		}
		_, kind, err = server.OpenVault(ctx, name)
		return kind, err
	}
	m, err := datamap.Load(a.config)
	if err != nil {
		return kind, err
	}
	dataset, err := m.Vault(name)
	if err != nil {
		return kind, err
	}
	return dataset.Vault.Kind, nil
}

func (a *app) keySource(ctx context.Context, name string) (keys vault.Source, done func(), err error) {
	if a.server != "" {
		keys, err = remote.Open(ctx, a.server, name, remote.Options(connection()))
		return keys, func() {}, err
	}
	store, err := keystore.Open(ctx, a.config, name)
	return store, func() { _ = store.Close() }, err // its keys are durable already
}

func parsePaths(texts []string) (paths []format.Path, err error) {
	paths = make([]format.Path, len(texts))
	for i, text := range texts {
		if paths[i], err = format.ParsePath(strings.TrimSpace(text)); err != nil {
			return nil, usageError{err}
		}
	}
	return paths, nil
}

func (a *app) crypt(ctx context.Context, job fieldcrypt.Job, in, out string) error {
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	if in != "-" && blob.Resolved(datamap.Locate(here, in)) == blob.Resolved(datamap.Locate(here, out)) || in == "-" && out != "-" && readsFile(a.stdin, out) {
		return usagef("IN and OUT are the same file, and what is left out could not be had back; write another")
	}
	var summary fieldcrypt.Summary
	run := func(dst io.Writer) (err error) {
		if in == "-" {
			summary, err = job.RunPipe(ctx, dst, a.stdin)
			return err
		}
		file, err := a.estate.Storage.Open(ctx, blob.Object{Location: datamap.Locate(here, in)})
		if err != nil {
			return usagef("cannot read IN: %w", err)
		}
		defer file.Close()
		summary, err = job.Run(ctx, dst, in, file)
		return err
	}
	report := *a
	if out == "-" {
		err, report.stdout = run(a.stdout), a.stderr
	} else {
		err = blob.Overwrite(ctx, a.estate.Storage, datamap.Locate(here, out), run)
	}
	if err != nil || out == "-" && a.quiet {
		return err
	}
	return report.show(summary, func(p *page) { p.line("%s", cryptSummary(summary, job.Decrypt)) })
}

func readsFile(stdin io.Reader, name string) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return false
	}
	read, _ := file.Stat()
	named, _ := os.Stat(name)
	return os.SameFile(read, named)
}

func cryptSummary(s fieldcrypt.Summary, decrypted bool) string {
	text := "Encrypted %s in %s, and dropped %s of erased people."
	if decrypted {
		text = "Decrypted %s in %s, and could not in %s of erased people."
	}
	return fmt.Sprintf(text, count(s.Values, "value"), count(s.Rows, "row"), count(s.Erased, "row"))
}
