package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/blob/local"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/estate"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/store"
)

func (a *app) initCommand() *cobra.Command {
	catalog := store.Connection{Type: "iceberg"}
	command := &cobra.Command{
		Use:   "init LOCATION|DATABASE...",
		Short: "Discover datasets, and write a map whose keys await approval",
		Example: `  expunge init ./lake s3://exports/crm
  expunge init "$DATABASE_URL" mysql://etl@warehouse/dwh sqlite:app.db
  expunge init --catalog rest --uri https://catalog.example.com --warehouse main`,
		RunE: func(command *cobra.Command, args []string) error {
			unset, err := a.writeMap(command.Context(), args, catalog)
			if err != nil {
				return err
			}
			return a.withEngine(func(ctx context.Context, e *engine.Engine, _ []string) error { return a.finishInit(ctx, e, unset) })(command, nil)
		},
	}
	command.Flags().StringVar(&catalog.Catalog, "catalog", "", "also list an Iceberg catalog of this `type`: rest, sql, glue or hive")
	command.Flags().StringVar(&catalog.URI, "uri", "", "the catalog's URI")
	command.Flags().StringVar(&catalog.Name, "name", "default", "the catalog's name, which a SQL catalog stores with each table")
	command.Flags().StringVar(&catalog.Warehouse, "warehouse", "", "the catalog's warehouse")
	return command
}

// writeMap returns the environment variables that the map needs, and that the user has yet to set.
func (a *app) writeMap(ctx context.Context, args []string, catalog store.Connection) (unset []string, err error) {
	file, err := filepath.Abs(a.config)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(file); err == nil {
		return nil, usagef("%s exists, and is left as it is; name a new map with --config", a.config)
	}
	catalog.Dir = filepath.Dir(file)
	found, err := a.explore(ctx, args, &catalog, file)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errors.New("there are no files or tables there, so no map was written")
	}
	uris := map[*store.Connection]string{}
	for _, f := range found {
		if _, known := uris[f.Store]; known || f.Store == nil {
			continue
		}
		uris[f.Store] = f.Store.URI
		if name := datamap.VariableFor(f.Store); name != "" {
			if uris[f.Store] = "${" + name + "}"; os.Getenv(name) == "" {
				unset = append(unset, name)
			}
			if err := os.Setenv(name, f.Store.URI); err != nil { // for reading the map back
				return nil, err
			}
		}
	}
	draft, err := datamap.Draft(catalog.Dir, found, uris)
	if err == nil {
		_, err = local.Disk{}.Create(ctx, file, blob.Bytes(draft))
	}
	return unset, err
}

func (a *app) explore(ctx context.Context, args []string, catalog *store.Connection, mapFile string) (found []datamap.Found, err error) {
	if catalog.Catalog == "" && len(args) == 0 {
		return nil, usagef("say where to look: a LOCATION, a database's URI, or a --catalog")
	}
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	var locations, databases []string
	for _, argument := range args {
		switch database, err := datamap.DatabaseAt(argument, here, catalog.Dir); {
		case err != nil:
			return nil, usageError{err}
		case database == nil:
			locations = append(locations, datamap.Locate(here, argument))
		case !slices.Contains(databases, database.URI):
			tables, err := estate.DiscoverTables(ctx, database)
			if err != nil {
				return nil, err
			}
			found, databases = append(found, tables...), append(databases, database.URI)
		}
	}
	dir := catalog.Dir
	if catalog.Catalog == "" {
		catalog = nil
	}
	files, err := a.estate.Discover(ctx, locations, catalog, mapFile)
	return append(found, slices.DeleteFunc(files, func(f datamap.Found) bool { return datamap.IsFileOf(databases, dir, f.Location) })...), err
}

func (a *app) finishInit(ctx context.Context, e *engine.Engine, unset []string) error {
	if _, err := e.Ledger(ctx); err != nil {
		return err
	}
	secret, key := filepath.Join(e.Map.Secrets, ledger.TokenSecretFile), filepath.Join(e.Map.Secrets, ledger.SigningKeyFile)
	scope := ops.OverviewOf(a.scope)
	defer a.hint("Next: check the keys in %s, then `expunge map approve --all`.", a.config)
	return a.show(map[string]any{"map": a.config, "datasets": scope.Datasets, "token_secret": secret, "signing_key": key, "variables_to_set": append([]string{}, unset...)}, func(p *page) {
		p.line("Wrote %s, with %s. Nothing is deleted from one until its keys are approved.", a.config, count(len(scope.Datasets), "dataset"))
		p.line("")
		p.datasets(scope.Datasets)
		p.line("")
		p.row("Token secret", secret)
		p.row("Signing key", key)
		p.line("Back both up, apart from the ledger: without them it cannot recognise anybody whom it has erased, or be opened.")
		for _, name := range unset {
			p.line("Set %s to the URI that you gave. It has a password, so the map does not hold it.", name)
		}
	})
}
