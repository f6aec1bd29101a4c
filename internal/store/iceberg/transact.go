package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/iceberg/catalog"
	"github.com/expunge-dev/expunge/internal/store/iceberg/table"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// transaction makes one commit, and drafts it again whenever another writer was first.
type transaction struct {
	*dataset
	catalog catalog.Table
	reader  *table.Reader
	// version is the table as it was last loaded, and uuid what it must be.
	version *catalog.Version
	uuid    string
	// written are the manifests and lists of every draft.
	written []blob.Object
	// unsure is set while a commit may still take effect. Nothing may be deleted then.
	unsure bool
}

func (d *dataset) begin(ctx context.Context, uuid string) (*transaction, error) {
	t, v, err := d.load(ctx)
	return &transaction{dataset: d, catalog: t, reader: &table.Reader{Storage: d.storage}, version: v, uuid: uuid}, err
}

const maxCommits = 12

// commit returns once done says that the table, loaded afresh, has the change.
func (tx *transaction) commit(ctx context.Context, done func(*catalog.Version) bool, fill func(*table.Draft) error) error {
	for attempt := 0; !done(tx.version); attempt++ {
		if tx.version.UUID != tx.uuid || attempt == maxCommits {
			return store.ErrStale
		}
		if err := refusal(tx.version); err != nil {
			return err
		}
		draft := &table.Draft{Storage: tx.storage, Base: tx.version}
		err := fill(draft)
		if tx.written = append(tx.written, draft.Written...); errors.Is(err, fs.ErrNotExist) {
			return store.ErrStale
		} else if err != nil {
			return err
		}
		failure := tx.catalog.Commit(ctx, tx.version, draft.Change)
		conflict := errors.Is(failure, catalog.ErrConflict)
		if tx.unsure = true; conflict && attempt > 0 {
			_ = catalog.BackOff(ctx, attempt-1) // if it is cut short, so is the load
		}
		now, err := tx.catalog.Load(ctx)
		if err != nil {
			return err
		}
		if tx.version = now; !conflict && !done(now) {
			if failure == nil {
				failure = errors.New("the catalog accepted a commit that the table does not show")
			}
			return failure
		}
		tx.unsure = false
	}
	return tx.catalog.Publish(ctx)
}

// remove deletes those of some objects that the table, loaded afresh, does not need.
func (tx *transaction) remove(ctx context.Context, objects []blob.Object) error {
	if len(objects) == 0 || tx.unsure {
		return nil
	}
	v, err := tx.catalog.Load(ctx)
	if err != nil {
		return err
	}
	reach, err := (&table.Reader{Storage: tx.storage, BoundsOnly: true}).Reach(ctx, v, v.Snapshots)
	if errors.Is(err, fs.ErrNotExist) || v.UUID != tx.uuid {
		return store.ErrStale
	} else if err != nil {
		return err
	}
	return scan.Remove(ctx, tx.storage, slices.DeleteFunc(slices.Clone(objects), func(o blob.Object) bool {
		return o.State == blob.Current && (reach.Has(o.Location) || o.Location == v.Locate(v.Path))
	}))
}

// spare returns what was written for drafts other than the one that the table has.
func (tx *transaction) spare(ctx context.Context) []blob.Object {
	used := map[string]bool{}
	for _, snapshot := range tx.version.Snapshots {
		list := tx.version.Locate(snapshot.ManifestList)
		if !slices.ContainsFunc(tx.written, func(o blob.Object) bool { return o.Location == list }) {
			continue
		}
		used[list] = true
		listed, _ := tx.reader.List(ctx, list) // remove looks again
		for _, manifest := range listed {
			used[tx.version.Locate(manifest.Path)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(tx.written), func(o blob.Object) bool { return used[o.Location] })
}
