package ledger

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
)

//go:embed migrations/*.sql
var embedded embed.FS

var migrationFiles, _ = fs.Sub(embedded, "migrations") // fails only for an invalid path

// eachMigration visits the migrations in order.
func eachMigration(visit func(name, text string)) {
	files, _ := fs.ReadDir(migrationFiles, ".") // what is embedded can be read
	for _, file := range files {
		text, _ := fs.ReadFile(migrationFiles, file.Name())
		visit(file.Name(), string(text))
	}
}

var createTable = regexp.MustCompile(`(?s)CREATE TABLE (\w+) \((.*?)\n\)`)

// table is one of the ledger's, with its columns as they were first declared.
type table struct{ name, declaration string }

// tables returns them all, each after those that it refers to.
func tables() (all []table) {
	eachMigration(func(_, text string) {
		for _, found := range createTable.FindAllStringSubmatch(text, -1) {
			all = append(all, table{found[1], found[2]})
		}
	})
	return all
}

func (l *Ledger) migrate(ctx context.Context, create bool) error {
	provider, err := l.dialect.migrations(l.db)
	if err != nil {
		return err
	}
	current, latest, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return l.explainOwn(err)
	case current == 0 && !create:
		return damagedf("it is not a ledger")
	case current > latest:
		return &Mismatch{fmt.Sprintf("the ledger has format %d, and this release reads up to %d; upgrade expunge", current, latest)}
	}
	_, err = provider.Up(ctx)
	return l.explainOwn(err)
}
