package inspect

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/expunge-dev/expunge/internal/format"
)

const batchSize = 4096

// batch is some entries of a column, nulls included. It is good until the next is read.
type batch struct {
	entries, values int
	def, rep        []int16
	// firstRow is the row that the first entry starts, or the one after that which it continues.
	firstRow int64
	// at returns a value as PLAIN lays it out. ints is set for an INT64 column.
	at   func(value int) []byte
	ints []int64
}

// each visits every entry with its row, and its position among the values, or -1 for a null.
func (b *batch) each(c *column, visit func(entry int, row int64, value int)) {
	row, value := b.firstRow-1, 0
	for entry := range b.entries {
		if c.MaxRepetitionLevel() == 0 || b.rep[entry] == 0 {
			row++
		}
		if b.values < b.entries && b.def[entry] < c.MaxDefinitionLevel() {
			visit(entry, row, -1)
			continue
		}
		visit(entry, row, value)
		value++
	}
}

// visitor is told what a column chunk holds. Any of its functions may be nil.
type visitor struct {
	// entry is called for each dictionary entry.
	entry func(value []byte)
	// page reports whether a data page's values need not be decoded.
	page  func(page file.DataPage) (skip bool)
	batch func(*batch)
}

// pageTap shows a visitor the pages on their way to arrow-go's column reader.
type pageTap struct {
	file.PageReader
	visitor
	column  *column
	skipped int64 // rows
	damaged bool
}

func (t *pageTap) Next() bool {
	for t.PageReader.Next() {
		page, isData := t.Page().(file.DataPage)
		switch {
		case t.Page().NumValues() < 0 || t.Page().NumValues() > maxPageValues:
			t.damaged = true
			return false
		case !isData:
			t.damaged = !t.listDictionary(t.Page())
			return !t.damaged
		case t.page != nil && t.page(page) && t.column.MaxRepetitionLevel() == 0, page.NumValues() == 0:
			t.skipped += int64(page.NumValues())
		default:
			return true
		}
	}
	return false
}

// listDictionary reports whether the page has all the entries that it says.
func (t *pageTap) listDictionary(page file.Page) bool {
	data := page.Data()
	for n := page.NumValues(); t.entry != nil && n > 0; n-- {
		size := t.column.width()
		if size == 0 && len(data) >= 4 {
			size, data = int(binary.LittleEndian.Uint32(data)), data[4:]
		} else if size == 0 {
			return false
		}
		if size > len(data) {
			return false
		}
		t.entry(data[:size:len(data)])
		data = data[size:]
	}
	return true
}

// visit reads one column of the row group.
func (g *rowGroup) visit(ctx context.Context, c *column, v visitor) error {
	err := recovering(func() error { return g.decode(ctx, c, v) })
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return format.Unreadablef(format.RepairOrRemove, "column %q of row group %d is damaged, or has a page over the limit of %d MiB", c.Path(), g.index, maxPageBytes>>20)
}

func (g *rowGroup) decode(ctx context.Context, c *column, v visitor) error {
	if g.rows == 0 {
		return nil
	}
	pages, err := g.reader.RowGroup(g.index).GetColumnPageReader(c.index)
	if err != nil {
		return err
	}
	tap := &pageTap{PageReader: pages, visitor: v, column: c}
	reader := file.NewColumnReader(c.Column, tap, memory.DefaultAllocator, g.reader.BufferPool()) //nolint:staticcheck // nothing else shows pages and values in one read
	defer reader.Close()
	size := int64(batchSize)
	if c.MaxRepetitionLevel() == 0 {
		size = min(size, g.rows)
	}
	b := &batch{def: make([]int16, size), rep: make([]int16, size)}
	next := b.bind(reader)
	for reader.HasNext() && ctx.Err() == nil {
		entries, values, err := next()
		if err != nil || entries == 0 {
			return errors.Join(err, errDamaged)
		}
		b.entries, b.values = int(entries), values
		b.firstRow, tap.skipped = b.firstRow+tap.skipped, 0
		if v.batch != nil {
			v.batch(b)
		}
		b.firstRow += entries
		for i := 0; c.MaxRepetitionLevel() > 0 && i < b.entries; i++ {
			b.firstRow -= int64(min(1, b.rep[i]))
		}
	}
	if tap.damaged || b.firstRow+tap.skipped != g.rows {
		return errDamaged
	}
	return reader.Err()
}

// bind returns the function that fills the batch.
func (b *batch) bind(reader file.ColumnChunkReader) (next func() (int64, int, error)) {
	size := len(b.def)
	switch r := reader.(type) {
	case *file.Int64ColumnChunkReader:
		b.ints = make([]int64, size)
		return bindTo(b, r, b.ints, arrow.GetBytes[int64])
	case *file.Int32ColumnChunkReader:
		return bindTo(b, r, make([]int32, size), arrow.GetBytes[int32])
	case *file.ByteArrayColumnChunkReader:
		return bindTo(b, r, make([]parquet.ByteArray, size), func(one []parquet.ByteArray) []byte { return one[0] })
	case *file.FixedLenByteArrayColumnChunkReader:
		return bindTo(b, r, make([]parquet.FixedLenByteArray, size), func(one []parquet.FixedLenByteArray) []byte { return one[0] })
	case *file.Float32ColumnChunkReader:
		return bindTo(b, r, make([]float32, size), arrow.GetBytes[float32])
	case *file.Float64ColumnChunkReader:
		return bindTo(b, r, make([]float64, size), arrow.GetBytes[float64])
	case *file.Int96ColumnChunkReader:
		return bindTo(b, r, make([]parquet.Int96, size), func(one []parquet.Int96) []byte { return one[0][:] })
	default:
		return bindTo(b, reader.(*file.BooleanColumnChunkReader), make([]bool, size), func(one []bool) []byte { return booleans[one[0]] })
	}
}

var booleans = map[bool][]byte{false: {0}, true: {1}}

type typedReader[T any] interface {
	ReadBatchInPage(size int64, values []T, def, rep []int16) (int64, int, error)
}

func bindTo[T any](b *batch, reader typedReader[T], values []T, bytesOf func(one []T) []byte) func() (int64, int, error) {
	b.at = func(i int) []byte { return bytesOf(values[i : i+1]) }
	return func() (int64, int, error) { return reader.ReadBatchInPage(int64(len(values)), values, b.def, b.rep) }
}
