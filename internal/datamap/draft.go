package datamap

import (
	"cmp"
	_ "embed"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// Found is a dataset that discovery found.
type Found struct {
	store.Spec
	store.Description
	// PrimaryKey and References are those of a database's table.
	PrimaryKey []string
	References []Reference
}

// Reference is a foreign key, whose Columns hold the ParentColumns of the table Parent.
type Reference struct {
	Parent                 string
	Columns, ParentColumns []string
}

//go:embed draft.tmpl
var draftTemplate string

type draft struct {
	Person   string
	Kinds    map[string]match.Kind
	Stores   []draftStore
	Datasets []*draftDataset
	// LeftOut are the tables in which nothing says whose a row is.
	LeftOut []*draftDataset
	// NotKeys has their foreign keys to the datasets.
	NotKeys map[string][]string
}

type draftStore struct {
	*store.Connection
	Key, WrittenURI string
}

type draftDataset struct {
	Found
	Name, Place, StoreKey string
	Links                 []Link
	Notes                 []string
}

const shownColumns = 12

// Draft returns a commented map for the folder dir, in which every key is only proposed. A store's
// URI is written as uris has it, which keeps its password out.
func Draft(dir string, found []Found, uris map[*store.Connection]string) ([]byte, error) {
	d, names := draft{Kinds: map[string]match.Kind{}, NotKeys: map[string][]string{}}, namer{}
	for _, f := range found {
		dataset := &draftDataset{Found: f, Place: relative(dir, f.Location), StoreKey: d.storeKey(f.Store, uris)}
		dataset.Name = names.unique(dataset.stem())
		d.Datasets = append(d.Datasets, dataset)
	}
	d.proposeTables()
	for _, dataset := range d.Datasets {
		if !dataset.inDatabase() {
			d.proposeColumns(dataset, func(format.Column, match.Kind) bool { return true })
		}
		dataset.describe()
	}
	d.leaveOut()
	var text strings.Builder
	parsed, err := template.New("").Funcs(template.FuncMap{"yaml": scalar, "label": Label, "comment": comment}).Parse(draftTemplate)
	if err == nil {
		err = parsed.Execute(&text, d)
	}
	return []byte(text.String()), err
}

// namer hands out each name once.
type namer map[string]bool

func (taken namer) unique(wanted string) string {
	name := wanted
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s_%d", wanted, n)
	}
	taken[name] = true
	return name
}

func (d *draft) storeKey(connection *store.Connection, uris map[*store.Connection]string) string {
	if connection == nil {
		return ""
	}
	taken := namer{}
	for _, s := range d.Stores {
		if taken[s.Key] = true; s.Connection == connection {
			return s.Key
		}
	}
	key := "lakehouse"
	if connection.Type != "iceberg" {
		key = cmp.Or(snakeCase(connection.Name), "database")
	}
	key = taken.unique(key)
	d.Stores = append(d.Stores, draftStore{connection, key, uris[connection]})
	return key
}

func (dataset *draftDataset) inDatabase() bool { return isDatabase(dataset.Store) }

func (dataset *draftDataset) stem() string {
	file, _, _ := strings.Cut(blob.Base(dataset.Location), ".")
	return cmp.Or(snakeCase(strings.TrimPrefix(dataset.Table, "public.")), snakeCase(file), "data")
}

// proposeColumns makes keys of the columns that look like one, as far as they are wanted.
func (d *draft) proposeColumns(dataset *draftDataset, wanted func(format.Column, match.Kind) bool) {
	for _, column := range dataset.Columns {
		if kind, ok := proposeKind(dataset.stem(), column); ok && !dataset.isKeyed(column) && wanted(column, kind) {
			d.declare(kind)
			dataset.Keys = append(dataset.Keys, format.Key{Path: column.Path, Kind: kind.Name})
		}
	}
}

func (d *draft) declare(kind match.Kind) {
	// A string is compared with columns of every type.
	if known, seen := d.Kinds[kind.Name]; seen && known.Type != kind.Type {
		kind.Type = match.String
	}
	d.Kinds[kind.Name] = kind
}

func (dataset *draftDataset) isKeyed(column format.Column) bool {
	return slices.ContainsFunc(dataset.Keys, func(key format.Key) bool { return slices.Contains(columnsOf(key), column.Path.String()) })
}

func columnsOf(key format.Key) (columns []string) {
	if len(key.Parts) == 0 {
		return []string{key.Path.String()}
	}
	for _, part := range key.Parts {
		columns = append(columns, part.Path.String())
	}
	return columns
}

func (dataset *draftDataset) describe() {
	var others []string
	for _, column := range dataset.Columns {
		if !dataset.isKeyed(column) {
			others = append(others, column.Path.String())
		}
	}
	if len(others) > shownColumns {
		others = append(others[:shownColumns], "…")
	}
	if dataset.Format != "" {
		dataset.Notes = slices.Insert(dataset.Notes, 0, fmt.Sprintf("%s. Other columns: %s", dataset.Format, cmp.Or(strings.Join(others, ", "), "none")))
	}
	for _, obstacle := range dataset.Obstacles {
		dataset.Notes = append(dataset.Notes, strings.TrimSuffix(fmt.Sprintf("Would block: %s; %s", obstacle.Error(), obstacle.Remedy), "; "))
	}
}

func relative(dir, location string) string {
	if rel, err := filepath.Rel(dir, location); err == nil && filepath.IsLocal(rel) && !blob.IsRemote(location) {
		return "./" + rel
	}
	return location
}

var (
	plainScalar = regexp.MustCompile(`^(\./|/|[A-Za-z_])[\w./=-]*$`)
	keyword     = regexp.MustCompile(`(?i)^(null|true|false)$`)
)

// scalar keeps a name from being read as anything but text. Go's escapes are YAML's too.
func scalar(value any) string {
	text := fmt.Sprint(value)
	if plainScalar.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// comment keeps text on its line.
func comment(text string) string {
	quoted := strconv.QuoteToGraphic(text)
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(quoted[1 : len(quoted)-1])
}
