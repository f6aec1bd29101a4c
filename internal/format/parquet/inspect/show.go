package inspect

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
)

// Columns lists the leaf columns. Text columns come with examples from their first page.
func Columns(ctx context.Context, src format.Source) (columns []format.Column, err error) {
	err = read(ctx, src, func(reader *file.Reader) error {
		for _, c := range columnsOf(reader) {
			described := format.Column{Path: c.path, Class: c.class}
			if reader.NumRowGroups() > 0 && (c.class == match.ClassText || c.class == match.ClassBinary) {
				described.Examples = examples(ctx, reader, c)
			}
			columns = append(columns, described)
		}
		return nil
	})
	return columns, err
}

func examples(ctx context.Context, reader *file.Reader, c *column) (found []string) {
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	g := &rowGroup{scan: &scan{reader: reader}, rows: reader.MetaData().RowGroups[0].NumRows}
	_ = g.visit(ctx, c, visitor{batch: func(b *batch) { // damage is for a scan to report
		for i := range min(b.values, format.MaxExamples) {
			found = append(found, string(b.at(i)))
		}
		enough()
	}})
	return found
}

// Sample returns the rows at the ascending positions.
func Sample(ctx context.Context, src format.Source, rows []int64) (records []format.Record, err error) {
	err = read(ctx, src, func(reader *file.Reader) error {
		tables, err := Tables(reader)
		if err != nil {
			return err
		}
		var first int64
		for index, group := range reader.MetaData().RowGroups {
			end := first + group.NumRows
			if len(records) < len(rows) && rows[len(records)] < end {
				batches, err := tables.GetRecordReader(ctx, nil, []int{index})
				if err != nil {
					return err
				}
				for len(records) < len(rows) && rows[len(records)] < end && batches.Next() {
					batch := batches.RecordBatch()
					for len(records) < len(rows) && rows[len(records)] < first+batch.NumRows() {
						records = append(records, recordAt(batch, int(rows[len(records)]-first)))
					}
					first += batch.NumRows()
				}
				if batches.Release(); batches.Err() != nil {
					return batches.Err()
				}
			}
			first = end
		}
		return nil
	})
	return records, err
}

// Tables reads a file as rows. It drops the file's key-value metadata, since arrow-go would
// allocate whatever a damaged Arrow schema in it asks for.
func Tables(reader *file.Reader) (*pqarrow.FileReader, error) {
	reader.MetaData().FileMetaData.KeyValueMetadata = nil
	var rows int64 // some writers leave the file's total at 0
	for _, group := range reader.MetaData().RowGroups {
		rows += group.NumRows
	}
	return pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{BatchSize: min(max(rows, 1), batchSize)}, memory.DefaultAllocator)
}

func recordAt(batch arrow.RecordBatch, row int) (record format.Record) {
	for i, values := range batch.Columns() {
		text := values.ValueStr(row)
		if _, nested := values.DataType().(arrow.NestedType); nested || values.IsNull(row) {
			encoded, err := json.Marshal(values.GetOneForMarshal(row))
			if text = string(encoded); err != nil {
				text = fmt.Sprint(values.GetOneForMarshal(row))
			}
		}
		record = append(record, format.Field{Name: batch.ColumnName(i), Value: text})
	}
	return record
}
