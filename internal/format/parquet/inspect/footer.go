package inspect

import (
	"context"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/expunge-dev/expunge/internal/format"
)

func locateFooter(src format.Source) (start, size int64, err error) {
	var length [4]byte
	end := src.Size() - 8
	if end < 0 {
		return 0, 0, errDamaged
	}
	if _, err := src.ReadAt(length[:], end); err != nil {
		return 0, 0, err
	}
	if size = int64(binary.LittleEndian.Uint32(length[:])); size > min(end, maxPageBytes) {
		return 0, 0, errDamaged
	}
	return end - size, size, nil
}

// Footer reads a file's footer, even one with a logical type that arrow-go does not know.
func Footer(src format.Source) (footer *metadata.FileMetaData, err error) {
	start, size, err := locateFooter(src)
	if err != nil {
		return nil, err
	}
	encoded := make([]byte, size)
	if _, err := src.ReadAt(encoded, start); err != nil {
		return nil, err
	}
	parse := func() (err error) {
		footer, err = metadata.NewFileMetaData(encoded, nil)
		return err
	}
	if err = recovering(parse); err != nil {
		if encoded, err = withoutUnknownTypes(encoded); err == nil {
			err = parse()
		}
	}
	if err != nil {
		return nil, err
	}
	if !isWhole(footer) {
		return nil, errDamaged
	}
	footer.SetSourceFileSize(src.Size())
	return footer, nil
}

// isWhole checks what arrow-go does not: that each column has a type, and a chunk in each row group.
func isWhole(footer *metadata.FileMetaData) bool {
	for i := range footer.Schema.NumColumns() {
		if typ := footer.Schema.Column(i).PhysicalType(); typ < parquet.Types.Boolean || typ > parquet.Types.FixedLenByteArray {
			return false
		}
	}
	for _, group := range footer.RowGroups {
		for _, chunk := range group.Columns {
			if chunk.MetaData == nil {
				return false
			}
		}
		if len(group.Columns) != footer.Schema.NumColumns() {
			return false
		}
	}
	return true
}

// withoutUnknownTypes lets arrow-go read a column whose logical type is newer than it is, as its physical type.
func withoutUnknownTypes(encoded []byte) ([]byte, error) {
	ctx, buffer := context.Background(), thrift.NewTMemoryBuffer()
	buffer.Write(encoded)
	protocol := thrift.NewTCompactProtocolConf(buffer, nil)
	footer := another(metadata.FileMetaData{}.FileMetaData)
	if err := footer.Read(ctx, protocol); err != nil {
		return nil, err
	}
	for _, element := range footer.Schema {
		if element.LogicalType != nil && element.LogicalType.CountSetFieldsLogicalType() == 0 {
			element.LogicalType = nil
		}
	}
	buffer.Reset()
	err := footer.Write(ctx, protocol)
	return buffer.Bytes(), err
}

// another makes a value of a type that arrow-go exposes and does not let us name.
func another[T any](*T) *T { return new(T) }

// readColumnIndex returns nil if the chunk has none. It reads that index alone, and not the row group's.
func (g *rowGroup) readColumnIndex(c *column) (metadata.ColumnIndex, error) {
	chunk := g.reader.MetaData().RowGroups[g.index].Columns[c.index]
	offset, size := chunk.GetColumnIndexOffset(), int64(chunk.GetColumnIndexLength())
	if offset <= 0 || size <= 0 {
		return nil, nil
	}
	if size > maxPageBytes || size > g.reader.MetaData().GetSourceFileSize() {
		return nil, errDamaged
	}
	serialized := make([]byte, size)
	if _, err := g.reader.GetPageIndexReader().Input.ReadAt(serialized, offset); err != nil {
		return nil, err
	}
	return metadata.NewColumnIndex(c.Column, serialized, nil, nil), nil
}
