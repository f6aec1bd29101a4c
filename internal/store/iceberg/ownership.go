package iceberg

import (
	"context"
	"slices"
	"sync"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/iceberg/catalog"
	"github.com/expunge-dev/expunge/internal/store/iceberg/meta"
	"github.com/expunge-dev/expunge/internal/store/iceberg/table"
)

// ownership tells the table's own leavings from files that somebody else may need.
type ownership struct {
	*survey
	// committed has the locations that have been part of the table, and so are no write in flight.
	committed map[string]bool
	// cohabited is set if another table keeps its metadata with this one's.
	cohabited bool
	// shared has the locations that such a table names.
	shared map[string]bool

	once          sync.Once
	othersFolders []string
	othersKnown   bool
}

// condemned prefixes the taint of a file that a purge has found to be the table's own, which a purge
// that is killed halfway could not find out again.
const condemned = "condemned:"

func (s *survey) ownership(ctx context.Context) (*ownership, error) {
	// What others have committed during the survey is in the listing, and is no orphan.
	_, v, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	if v.UUID != s.version.UUID {
		v = s.version // the purge itself finds that the plan is stale
	}
	o := &ownership{survey: s, committed: map[string]bool{}}
	o.addTable(s.version.Table)
	o.addTable(v.Table)
	o.add(v.Path)
	current, _ := meta.Version(blob.Base(v.Path))
	var lost []string
	others := &ownership{survey: s, committed: map[string]bool{}}
	s.each(TableMetadata, func(it *item) {
		version, _ := meta.Version(blob.Base(it.Location))
		switch {
		case it.table.UUID != "" && it.table.UUID != v.UUID:
			if o.cohabited = o.cohabited || it.State == blob.Current; it.State == blob.Current && !o.committed[it.Location] {
				others.addTable(it.table)
			}
		case version < 0 || version > current:
		case s.isNumberedCommit(it.Location):
			o.addLocation(it.Location)
		default:
			lost = append(lost, it.Location)
		}
	})
	o.shared = others.committed
	// A commit that lost its race can never win another, but its data files may be in the next attempt.
	for _, location := range lost {
		o.committed[location] = true
	}
	for location := range s.condemned {
		o.committed[location] = true
	}
	return o, nil
}

func (o *ownership) add(written string) { o.addLocation(o.version.Locate(written)) }

func (o *ownership) addLocation(location string) {
	if o.committed[location] {
		return
	}
	o.committed[location] = true
	for _, it := range o.at[location] {
		if it.table != nil {
			o.addTable(it.table)
		}
		for _, listed := range it.list {
			o.add(listed.Path)
		}
		for _, entry := range meta.Or(it.manifest).Entries {
			o.add(entry.File.Path)
		}
	}
}

func (o *ownership) addTable(t *meta.Table) {
	for _, snapshot := range t.Snapshots {
		for _, path := range append([]string{snapshot.ManifestList}, snapshot.Manifests...) {
			o.add(path)
		}
	}
	for _, statistics := range t.AllStatistics() {
		o.add(statistics.Path)
	}
	for _, earlier := range t.MetadataLog {
		o.add(earlier.Path)
	}
}

// mayBeAnothers asks little of a file that the table has had. Of an orphan outside the root, only
// the catalog can say that no other table writes there.
func (o *ownership) mayBeAnothers(ctx context.Context, location string) bool {
	if o.committed[location] {
		return o.shared[location] || o.isNeighbours(location)
	}
	if o.cohabited || withinAny(o.neighbours, location) {
		return true
	}
	if blob.Within(o.version.Root, location) {
		return false
	}
	o.once.Do(func() { o.othersFolders, o.othersKnown = o.askCatalog(ctx) })
	return !o.othersKnown || withinAny(o.othersFolders, location)
}

func (o *ownership) askCatalog(ctx context.Context) (others []string, known bool) {
	if o.spec.Store == nil {
		return nil, false
	}
	names, err := catalog.List(ctx, o.storage, *o.spec.Store)
	if err != nil {
		return nil, false
	}
	each, err := table.Each(ctx, names, func(name string) ([]string, error) {
		_, v, err := (&dataset{storage: o.storage, spec: store.Spec{Store: o.spec.Store, Table: name}}).load(ctx)
		if err != nil || v.UUID == o.version.UUID {
			return nil, err
		}
		return folders(v), nil
	})
	return slices.Concat(each...), err == nil
}
