package sieve

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/suppression"
)

// Rules are what the map says of a dataset.
type Rules struct {
	Name string
	Keys []format.Key
	// Folder, if set, returns the value that the input's folders give a column.
	Folder func(column format.Path) (value string, found bool)

	gate       *Gate
	dataset    source.Dataset
	anonymize  []format.Replacement
	primaryKey []format.Path
}

// Rules returns those of a dataset. A gate that the map declares needs no name for its own.
func (g *Gate) Rules(name string) (r *Rules, err error) {
	declared := g.config.Gates[g.options.Name]
	name = cmp.Or(name, declared)
	d, known := g.config.Datasets[name]
	switch {
	case !known:
		return nil, mistakef("name one of the map's datasets: %s", strings.Join(slices.Sorted(maps.Keys(g.config.Datasets)), ", "))
	case declared != "" && declared != name:
		return nil, mistakef("the map says that gate %s guards %s; use that dataset, or another gate's name", g.options.Name, declared)
	case len(d.Keys) == 0:
		return nil, mistakef("dataset %s has no keys to check rows by; give it some in the map", name)
	case !d.Approved:
		return nil, mistakef("the keys of dataset %s are still a guess; check them, and run `expunge map approve %s`", name, name)
	}
	r = &Rules{Name: name, gate: g, dataset: d}
	path := func(column string) format.Path {
		path, fault := format.ParsePath(column)
		err = cmp.Or(err, fault)
		return path
	}
	for _, k := range d.Keys {
		kind, known := g.kinds[k.Kind]
		if !known || len(k.Columns) != max(1, len(kind.Parts)) {
			return nil, mistakef("a key of dataset %s does not fit the identifier %s", name, k.Kind)
		}
		key := format.Key{Kind: k.Kind, Path: path(k.Columns[0])}
		for i := range kind.Parts {
			key.Path, key.Parts = format.Path{Names: []string{strings.Join(k.Columns, " + ")}}, append(key.Parts, format.Part{Path: path(k.Columns[i])})
		}
		r.Keys = append(r.Keys, key)
	}
	for _, replaced := range d.Anonymize {
		r.anonymize = append(r.anonymize, format.Replacement{Path: path(replaced.Column), With: format.Filler(replaced.With), Constant: replaced.Constant})
	}
	kept := d.PrimaryKey
	if !r.HasPrimaryKey() {
		kept = d.Keys[0].Columns
	}
	for _, column := range kept {
		r.primaryKey = append(r.primaryKey, path(column))
	}
	return r, err
}

// HasPrimaryKey reports whether the map says what a delete event must keep. Otherwise it keeps the first key.
func (r *Rules) HasPrimaryKey() bool { return len(r.dataset.PrimaryKey) > 0 }

// KeyLabels lists the keys for a message.
func (r *Rules) KeyLabels() string {
	var labels []string
	for _, key := range r.dataset.Keys {
		labels = append(labels, strings.Join(key.Columns, " + "))
	}
	return strings.Join(labels, ", ")
}

// retention returns when the duty to keep somebody's rows ends, or zero if there is none or it has ended.
func (r *Rules) retention(entry suppression.Entry) time.Time {
	until := r.dataset.RetainUntil
	if r.dataset.RetainFor > 0 {
		until = entry.Received().Add(r.dataset.RetainFor)
	}
	if !until.After(time.Now()) {
		return time.Time{}
	}
	return until
}

// KindOf returns a kind as the matcher takes it.
func KindOf(k source.Kind) (match.Kind, error) {
	kind := match.Kind{Name: k.Name, Type: match.Type(k.Type), CountryCode: k.CountryCode, Placeholders: k.Placeholders}
	if !slices.Contains(match.Types, kind.Type) {
		return kind, mistakef("identifier %s has the type %q, which this gate does not know; upgrade it", k.Name, k.Type)
	}
	for _, p := range k.Parts {
		part, err := KindOf(p)
		if err != nil {
			return kind, err
		}
		kind.Parts = append(kind.Parts, part)
	}
	return kind, nil
}
