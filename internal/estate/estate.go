// Package estate knows every kind of store and storage. It opens the datasets of a map, and
// discovers those for a new one.
package estate

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"syscall"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/blob/local"
	"github.com/expunge-dev/expunge/internal/blob/s3"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/delta"
	"github.com/expunge-dev/expunge/internal/store/files"
	"github.com/expunge-dev/expunge/internal/store/hudi"
	"github.com/expunge-dev/expunge/internal/store/iceberg"
	"github.com/expunge-dev/expunge/internal/store/keys"
	"github.com/expunge-dev/expunge/internal/store/scan"
	"github.com/expunge-dev/expunge/internal/store/sqldb"
)

// tableFormats are the stores for a location, with the folder that shows each. Without any, it is plain files.
var tableFormats = []struct {
	sign   string
	layout scan.Layout
	open   func(blob.Storage, store.Spec) store.Dataset
}{
	{"_delta_log", scan.Delta, delta.Open},
	{".hoodie", scan.Hudi, hudi.Open},
	{"metadata", scan.Iceberg, iceberg.Open},
}

// Estate reaches datasets through a storage.
type Estate struct{ Storage blob.Storage }

// New returns the estate of the local disk and S3.
func New() Estate { return Estate{blob.Router{"": local.Disk{}, "s3": s3.New()}} }

// Open returns a dataset's store. It reads nothing until the store is used.
func (e Estate) Open(spec store.Spec) store.Dataset {
	if spec.Vault != nil {
		return keys.Open(spec)
	}
	if spec.Store != nil && spec.Store.Service != nil {
		return services[spec.Store.Type].open(spec)
	}
	if sqldb.Handles(spec.Store) {
		return sqldb.Open(spec)
	}
	if spec.Store != nil {
		return iceberg.Open(e.Storage, spec)
	}
	return &located{storage: e.Storage, spec: spec}
}

// located is a dataset whose store depends on what is at its location.
type located struct {
	storage blob.Storage
	spec    store.Spec

	mutex sync.Mutex
	// Dataset serves the calls that follow a plan, by when it has been chosen.
	store.Dataset
	layouts []scan.Layout
}

func (l *located) choose(ctx context.Context) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.Dataset != nil {
		return nil
	}
	open, layouts := files.Open, []scan.Layout(nil)
	for _, table := range tableFormats {
		objects, err := l.storage.List(ctx, blob.Join(l.spec.Location, table.sign))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
		if !slices.ContainsFunc(objects, func(o blob.Object) bool {
			layout, root := scan.Governed(o.Location)
			return o.State == blob.Current && layout == table.layout && root == l.spec.Location
		}) {
			continue
		}
		if layouts = append(layouts, table.layout); len(layouts) == 1 {
			open = table.open
		}
	}
	l.Dataset, l.layouts = open(l.storage, l.spec), layouts
	return nil
}

// refuseShared keeps us from deleting files that a second table format still lists.
func (l *located) refuseShared(err error) error {
	if err != nil || len(l.layouts) < 2 {
		return err
	}
	return store.Blockedf("stop the translation and remove the other format's metadata, then make it again after the erasure",
		"it is both %s and %s, and erasing through one would break the other", l.layouts[0], l.layouts[1])
}

func (l *located) Describe(ctx context.Context) (*store.Description, error) {
	if err := l.choose(ctx); err != nil {
		return nil, err
	}
	description, err := l.Dataset.Describe(ctx)
	return description, l.refuseShared(err)
}

func (l *located) Find(ctx context.Context, search store.Search) (*store.Findings, error) {
	if err := l.choose(ctx); err != nil {
		return nil, err
	}
	return l.Dataset.Find(ctx, search)
}

func (l *located) Link(ctx context.Context, link store.Link) ([]store.Pair, error) {
	if err := l.choose(ctx); err != nil {
		return nil, err
	}
	linker, ok := l.Dataset.(store.Linker)
	if !ok {
		return nil, store.Blockedf("take links out of the dataset, and name another system of record", "it is %s, through which expunge cannot follow links", l.layouts[0])
	}
	return linker.Link(ctx, link)
}

func (l *located) Plan(ctx context.Context, search store.Search) (*store.Plan, error) {
	if err := l.choose(ctx); err != nil {
		return nil, err
	}
	plan, err := l.Dataset.Plan(ctx, search)
	return plan, l.refuseShared(err)
}

func (l *located) Run(ctx context.Context, task store.Task) (store.Result, error) {
	if err := l.choose(ctx); err != nil { // a worker has seen no plan
		return nil, err
	}
	return l.Dataset.Run(ctx, task)
}

func (l *located) PlanPurge(ctx context.Context, search store.Search, history store.History) (*store.Purge, error) {
	if err := l.choose(ctx); err != nil {
		return nil, err
	}
	purge, err := l.Dataset.PlanPurge(ctx, search, history)
	return purge, l.refuseShared(err)
}
