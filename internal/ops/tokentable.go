package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/antijoin"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store/sqldb"
	"github.com/expunge-dev/expunge/internal/tokentable"
)

// The tables' names, unless others are given.
const (
	DefaultTokenTable  = "expunge_tokens"
	DefaultSecretTable = "expunge_secret"
)

// TokenTable is one in a database.
type TokenTable struct {
	Store      string `json:"store" doc:"a database of the map"`
	Table      string `json:"table,omitzero" default:"expunge_tokens"`
	AllowEmpty bool   `json:"allow_empty,omitzero" doc:"export even if nobody is suppressed"`
}

// ExportTokens is `suppression export --store`.
var ExportTokens = define(Spec{
	Name: "suppression export", Summary: "Bring a token table in a database up to date", Pattern: "POST /suppression/export", Roles: upkeep, Traits: Changes,
}, func(ctx context.Context, c *Call, in TokenTable) (tokentable.Header, error) {
	if !sqldb.Handles(c.Map.Stores[in.Store]) {
		return tokentable.Header{}, mistakef("the map has no PostgreSQL, MySQL or SQLite store of that name; add it under stores")
	}
	names, err := relationNames(cmp.Or(in.Table, DefaultTokenTable))
	if err != nil {
		return tokentable.Header{}, err
	}
	return c.ExportTo(ctx, tokentable.Database{Connection: c.Map.Stores[in.Store], Names: names}, "", in.AllowEmpty)
})

// ExportTo brings a table up to date. Its location is empty if it is in a database.
func (c *Call) ExportTo(ctx context.Context, table tokentable.Table, location string, allowEmpty bool) (header tokentable.Header, err error) {
	reader, err := c.ListReader(location)
	if err != nil {
		return header, err
	}
	defer reader.Close()
	started := c.Now()
	err = reader.Read(ctx, func(secrets *ledger.Secrets, tx *ledger.Tx) (err error) {
		header, err = tokentable.Export(ctx, table, tx, tokentable.Options{Secret: secrets.Token, AsOf: started, AllowEmpty: allowEmpty})
		return err
	})
	return header, err
}

func relationNames(text string) ([]string, error) {
	path, err := format.ParsePath(text)
	if err != nil || len(path.Names) == 0 {
		return nil, mistakef("a table is names joined by dots, with `backticks` around a name that has a dot")
	}
	return path.Names, nil
}

// Dialects lists the engines for which there is SQL.
var Dialects = strings.Join(slices.Sorted(maps.Keys(antijoin.Dialects)), ", ")

// Joining is the SQL to write.
type Joining struct {
	Engine      string   `json:"engine" example:"spark"`
	Dataset     string   `json:"dataset" doc:"whose keys and action the SQL applies"`
	Source      string   `json:"source,omitzero" doc:"the table that it reads; by default, the dataset's"`
	Table       string   `json:"table,omitzero" default:"expunge_tokens"`
	SecretTable string   `json:"secret_table,omitzero" default:"expunge_secret"`
	MaxAge      int64    `json:"max_age_seconds,omitzero" doc:"it fails if the token table is older" default:"3600"`
	Columns     []string `json:"columns,omitzero" doc:"those to select, where some are anonymized; by default, the dataset's"`
	DBT         bool     `json:"dbt,omitzero" doc:"as a dbt macro"`
}

// SQL is a query.
type SQL struct {
	SQL string `json:"sql"`
}

// AntiJoin is `suppression export --sql`.
var AntiJoin = define(Spec{
	Name: "suppression sql", Summary: "Write the SQL that leaves suppressed people out of a table",
	Pattern: "POST /suppression/sql", Roles: []access.Role{access.Operator, access.Admin, access.Pipeline}, Traits: Reads,
}, func(ctx context.Context, c *Call, in Joining) (out SQL, err error) {
	at := slices.IndexFunc(c.Map.Datasets, func(d datamap.Dataset) bool { return d.Name == in.Dataset })
	q := antijoin.Query{Dialect: antijoin.Dialects[in.Engine], MaxAge: cmp.Or(time.Duration(in.MaxAge)*time.Second, time.Hour)}
	switch {
	case q.Dialect == nil:
		return out, mistakef("--sql takes one of %s", Dialects)
	case at < 0:
		return out, mistakef("--dataset must name one of the map's datasets, which `expunge map` lists")
	case q.MaxAge < time.Second:
		return out, mistakef("the greatest age is at least a second")
	}
	q.Dataset = c.Map.Datasets[at]
	var errs [3]error
	q.Source, errs[0] = relationNames(cmp.Or(in.Source, q.Dataset.Table, q.Dataset.Name))
	q.Tokens, errs[1] = relationNames(cmp.Or(in.Table, DefaultTokenTable))
	q.Secret, errs[2] = relationNames(cmp.Or(in.SecretTable, DefaultSecretTable))
	if err = cmp.Or(errs[:]...); err == nil && len(q.Dataset.Anonymize) > 0 {
		q.Columns, err = c.columnsOf(ctx, q.Dataset, in.Columns)
	}
	if err != nil {
		return out, err
	}
	write := q.SQL
	if in.DBT {
		write = q.Macro
	}
	if out.SQL, err = write(); err != nil {
		return out, mistakef("there is no SQL for %s: %v", in.Dataset, err)
	}
	return out, nil
})

// columnsOf returns the dataset's columns, or those that were named, with their classes where the dataset shows them.
func (c *Call) columnsOf(ctx context.Context, dataset datamap.Dataset, named []string) (columns []format.Column, err error) {
	var described []format.Column
	if description, err := c.Open(dataset.Spec).Describe(ctx); err == nil {
		described = description.Columns
	} else if named == nil {
		return nil, fmt.Errorf("list the columns with --columns, since the dataset cannot be read: %w", err)
	}
	if named == nil {
		return described, nil
	}
	for _, name := range named {
		column := format.Column{Path: format.Path{Names: []string{name}}}
		if at := slices.IndexFunc(described, func(known format.Column) bool { return strings.EqualFold(known.Path.String(), column.Path.String()) }); at >= 0 {
			column.Class = described[at].Class
		}
		columns = append(columns, column)
	}
	return columns, nil
}
