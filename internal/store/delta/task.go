package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/delta/txlog"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// task copies one live file without some rows, or with some changed. It travels as JSON, which tells a row id of 0 from none.
type task struct {
	Source   blob.Object
	Add      txlog.File // without its statistics
	Measures txlog.Measures
	Rows     int64
	// Deleted are the rows that queries lose, and Hidden those that a deletion vector took already.
	Deleted, Hidden []int64
	Update          scan.Update
	Traces          []format.Trace
	// Copy, Changes and Updates are the files to write, from the root. Each is empty if none is needed.
	Copy, Changes, Updates string
	// RowID and RowVersion are the columns of row tracking, if it is enabled.
	RowID, RowVersion string
	Tags              map[string]*string
}

// outcome is a task's part of the commit.
type outcome struct {
	Old, New                 *txlog.File
	Changes                  []*txlog.File
	Deleted, Updated, Copied int64
	Written                  []blob.Object
}

func (t task) dropped() []int64 {
	return slices.Sorted(slices.Values(slices.Concat(t.Deleted, t.Hidden)))
}

func (d *dataset) Run(ctx context.Context, given store.Task) (store.Result, error) {
	var t task
	if err := json.Unmarshal(given.Spec, &t); err != nil {
		return nil, err
	}
	o := outcome{Old: &t.Add, Deleted: int64(len(t.Deleted)), Updated: int64(len(t.Update.Rows()))}
	o.Copied = t.Rows - int64(len(t.Hidden)) - o.Deleted - o.Updated
	err := d.writeCopy(ctx, t, &o)
	if err == nil {
		err = d.writeChanges(ctx, t, &o)
	}
	if vanished(err) {
		return nil, store.ErrStale
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(o)
}

func (d *dataset) writeCopy(ctx context.Context, t task, o *outcome) error {
	if t.Copy == "" {
		return nil
	}
	edit := t.Update.In(format.Edit{Drop: t.dropped(), Traces: t.Traces})
	if t.RowID != "" && t.RowVersion != "" {
		base, version := t.Add.BaseRowID, t.Add.DefaultRowCommitVersion
		if base == nil || version == nil {
			return store.Blockedf("turn delta.enableRowTracking off and on again, which assigns them", "row tracking is enabled, but the file has no row ids")
		}
		edit.Set = []format.ColumnEdit{
			{Name: t.RowID, Int64: keepOr(func(row int64) int64 { return *base + row })},
			{Name: t.RowVersion, Int64: keepOr(func(int64) int64 { return *version })},
		}
	}
	object, err := d.write(ctx, t.Copy, t.Source, edit, format.Path{Names: []string{t.RowVersion}})
	if err != nil {
		return err
	}
	d.scans.Load().copied(t.Source, object, edit)
	o.Written = append(o.Written, object)
	o.New = t.describe(t.Copy, object)
	o.New.ModificationTime, o.New.Tags, o.New.ClusteringProvider = new(object.Modified.UnixMilli()), t.Tags, t.Add.ClusteringProvider
	o.New.Stats, err = d.stats(ctx, t, object)
	return err
}

func keepOr(otherwise func(row int64) int64) func(int64, *int64) int64 {
	return func(row int64, old *int64) int64 {
		if old != nil {
			return *old
		}
		return otherwise(row)
	}
}

func (d *dataset) stats(ctx context.Context, t task, object blob.Object) (string, error) {
	src, err := d.storage.Open(ctx, object)
	if err != nil {
		return "", err
	}
	defer src.Close()
	return txlog.FooterStats(src, t.Measures)
}

// measuresLike covers the columns that a file's statistics did. None of its values are kept: they may be the person's.
func measuresLike(file *txlog.File, schema *txlog.Schema) txlog.Measures {
	old := txlog.ParseStats(file.Stats)
	return schema.Measure(func(c txlog.Column) (bounds, nulls bool) {
		// A footer passes over NaN, which the log writes as text and takes for the greatest number.
		_, isText := old.Max.Get(c.Physical).(string)
		hasNaN := isText && (c.Type == "float" || c.Type == "double")
		return old.Max.Get(c.Physical) != nil && !hasNaN, old.Nulls.Get(c.Physical) != nil
	})
}

// write keeps the file that an earlier run of the task made, which is whole if it is there at all.
func (d *dataset) write(ctx context.Context, rel string, source blob.Object, edit format.Edit, rowVersion format.Path) (blob.Object, error) {
	location := blob.Join(d.root, rel)
	object, err := d.storage.Create(ctx, location, func(dst io.Writer) error { return scan.RewriteVersioned(ctx, d.storage, dst, source, edit, rowVersion) })
	if errors.Is(err, fs.ErrExist) {
		return d.storage.Stat(ctx, location)
	}
	return object, err
}

func (t task) describe(rel string, object blob.Object) *txlog.File {
	file := &txlog.File{Path: txlog.Escape(rel), PartitionValues: t.Add.PartitionValues, Size: &object.Size}
	if file.PartitionValues == nil {
		file.PartitionValues = map[string]*string{}
	}
	return file
}
