// Package sample writes small Delta tables with history, for the demo and for tests.
//
// A row is a struct with `parquet:"name"` tags. Its fields are int32, int64, float64, bool or string,
// time.Time tagged `parquet:"name,timestamp(microsecond)"`, pointers to those, or such structs.
package sample

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/blob/local"
	"github.com/expunge-dev/expunge/internal/store/delta/txlog"
)

// Write makes a table in a folder, given by its absolute path, with one file and one commit for each batch.
func Write[Row any](ctx context.Context, folder string, batches ...[]Row) error {
	table := Table[Row]{Storage: local.Disk{}, Root: folder}
	for _, rows := range batches {
		if err := table.Append(ctx, rows); err != nil {
			return err
		}
	}
	return nil
}

// Table is a table that its first append creates.
type Table[Row any] struct {
	Storage    blob.Storage
	Root       string
	Properties map[string]string
	// Protocol is the oldest one if it is nil.
	Protocol *txlog.Protocol
}

// Append commits rows in one new file, with statistics of every column.
func (t Table[Row]) Append(ctx context.Context, rows []Row) error {
	snapshot, creation, err := t.latest(ctx)
	if err != nil {
		return err
	}
	name := "part-" + uuid.NewString() + ".snappy.parquet"
	object, err := t.Storage.Create(ctx, blob.Join(t.Root, name), func(dst io.Writer) error {
		return parquet.Write(dst, rows, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain))
	})
	if err != nil {
		return err
	}
	add := &txlog.File{Path: name, PartitionValues: map[string]*string{}, Size: &object.Size, ModificationTime: new(object.Modified.UnixMilli()), DataChange: true}
	if add.Stats, err = t.stats(ctx, object, snapshot.Metadata); err != nil {
		return err
	}
	info := txlog.CommitInfo{Operation: "WRITE", Parameters: map[string]string{"mode": "Append"}, IsBlindAppend: true, TxnID: uuid.NewString()}
	return snapshot.Commit(ctx, info, append(creation, txlog.Action{Add: add}))
}

// latest also returns the actions that create the table, if it is not there yet.
func (t Table[Row]) latest(ctx context.Context) (*txlog.Snapshot, []txlog.Action, error) {
	reader := &txlog.Reader{Storage: t.Storage, Root: t.Root}
	log, err := reader.Open(ctx)
	if err == nil {
		snapshot, err := log.Replay(ctx, log.Latest)
		return snapshot, nil, err
	}
	if !errors.Is(err, txlog.ErrNoLog) {
		return nil, nil, err
	}
	schema, err := schemaString(parquet.SchemaOf(new(Row)))
	if err != nil {
		return nil, nil, err
	}
	if t.Protocol == nil {
		t.Protocol = &txlog.Protocol{MinReaderVersion: 1, MinWriterVersion: 2}
	}
	if t.Properties == nil {
		t.Properties = map[string]string{}
	}
	snapshot := reader.Empty(t.Protocol, &txlog.Metadata{
		ID: uuid.NewString(), Format: txlog.Format{Provider: "parquet", Options: map[string]string{}}, SchemaString: schema,
		PartitionColumns: []string{}, CreatedTime: new(time.Now().UnixMilli()), Configuration: t.Properties,
	})
	return snapshot, snapshot.Settings(), nil
}

func (t Table[Row]) stats(ctx context.Context, object blob.Object, metadata *txlog.Metadata) (string, error) {
	schema, err := metadata.Schema()
	if err != nil {
		return "", err
	}
	src, err := t.Storage.Open(ctx, object)
	if err != nil {
		return "", err
	}
	defer src.Close()
	return txlog.FooterStats(src, schema.Measure(func(txlog.Column) (bounds, nulls bool) { return true, true }))
}
