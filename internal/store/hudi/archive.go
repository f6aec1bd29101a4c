package hudi

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/twmb/avro"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store/hudi/logfile"
)

// bookkeeping searches one of Hudi's own files, by what it starts with: an archive of instants is
// a log file before version 8, and Parquet from then on.
func (m mentions) bookkeeping(ctx context.Context, object blob.Object) error {
	src, err := m.Storage.Open(ctx, object)
	if err != nil {
		return err
	}
	defer src.Close()
	head := make([]byte, min(src.Size(), int64(len(logfile.Magic))))
	if _, err := io.ReadFull(io.NewSectionReader(src, 0, src.Size()), head); err != nil {
		return err
	}
	switch {
	case string(head) == logfile.Magic:
		moved := logName.MatchString(blob.Base(object.Location))
		return logfile.Read(src, func(block logfile.Block) error { return m.archiveBlock(ctx, block, moved) })
	case string(head[:min(len(head), 4)]) == "PAR1":
		return m.archiveParquet(ctx, src)
	}
	content, err := readWhole(src)
	m.bytes(content, 0)
	return err
}

// inRows looks in the dataset's keys, since a repair or a backup can move data files among Hudi's own.
func (m mentions) inRows(ctx context.Context, p piece) error {
	f, src, err := p.rows()
	if err != nil {
		return err
	}
	report, err := f.Scan(ctx, src, format.Query{Keys: m.Spec.Keys, Matcher: m.Search.Matcher, Depth: format.Deep})
	if err != nil {
		return err
	}
	for _, row := range report.Matches {
		m.add(row.Subjects)
	}
	for _, trace := range report.Traces {
		m.add(trace.Subjects)
	}
	return nil
}

func (m mentions) archiveBlock(ctx context.Context, block logfile.Block, moved bool) error {
	if block.Type != logfile.Avro {
		return errBadDocument
	}
	if moved {
		return m.inRows(ctx, piece{Block: block})
	}
	schema, err := avro.Parse(block.Schema)
	if err != nil {
		return errBadDocument
	}
	return block.Records(func(encoded []byte) error {
		record, ok := decodeRecord(schema, encoded)
		if m.value("", record, 0); !ok {
			return errBadDocument
		}
		return nil
	})
}

func decodeRecord(schema *avro.Schema, encoded []byte) (record map[string]any, ok bool) {
	rest, err := schema.Decode(encoded, &record)
	return record, err == nil && len(rest) == 0
}

// archiveParquet searches the instants that a Parquet file keeps as byte strings.
func (m mentions) archiveParquet(ctx context.Context, src format.Source) error {
	// A deep scan also refuses whatever is damaged or too large, before it is decoded below.
	if err := m.inRows(ctx, piece{logfile.Block{Type: logfile.Parquet}, "archive.parquet", src}); err != nil {
		return err
	}
	return format.Survive(errBadDocument, func() error { return m.archiveColumns(src) })
}

func (m mentions) archiveColumns(src format.Source) error {
	archive, err := parquetfile.NewParquetReader(io.NewSectionReader(src, 0, src.Size()))
	if err != nil {
		return errBadDocument
	}
	for group := range archive.NumRowGroups() {
		for column := range archive.MetaData().Schema.NumColumns() {
			chunk, err := archive.RowGroup(group).Column(column)
			if err != nil || m.byteStrings(chunk) != nil {
				return errBadDocument
			}
		}
	}
	return nil
}

func (m mentions) byteStrings(chunk parquetfile.ColumnChunkReader) error {
	column, ok := chunk.(*parquetfile.ByteArrayColumnChunkReader)
	values, defined, repeated := make([]parquet.ByteArray, 1), make([]int16, 1), make([]int16, 1)
	for ok && column.HasNext() {
		_, n, err := column.ReadBatch(1, values, defined, repeated)
		if err != nil {
			return err
		}
		if n > 0 {
			m.bytes(values[0], 0)
		}
	}
	return chunk.Err()
}
