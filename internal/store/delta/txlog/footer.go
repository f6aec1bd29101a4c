package txlog

import (
	"encoding/json"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/expunge-dev/expunge/internal/format"
)

// Measures says which statistics a file is to have. It is all that a task knows of the schema, which may be large.
type Measures struct {
	ByID    bool
	Columns []Measured
}

// Measured is a Column with statistics.
type Measured struct {
	Physical      []string
	ID            int `json:",omitempty"`
	Type          string
	Bounds, Nulls bool
}

// Measure picks from the schema's columns those of which something is wanted.
func (s *Schema) Measure(wanted func(Column) (bounds, nulls bool)) Measures {
	m := Measures{ByID: s.ByID}
	for _, c := range s.Columns() {
		if bounds, nulls := wanted(c); (bounds || nulls) && !c.Partition {
			m.Columns = append(m.Columns, Measured{c.Physical, c.ID, c.Type, bounds, nulls})
		}
	}
	return m
}

// FooterStats works out a data file's statistics from its Parquet footer. A bound that the footer
// lacks is left out, which the protocol allows.
func FooterStats(src format.Source, wanted Measures) (string, error) {
	reader, err := file.NewParquetReader(io.NewSectionReader(src, 0, src.Size()))
	if err != nil {
		return "", err
	}
	footer := reader.MetaData()
	stats := Stats{NumRecords: reader.NumRows(), Min: Tree{}, Max: Tree{}, Nulls: Tree{}}
	for _, column := range wanted.Columns {
		leaf := findLeaf(footer.Schema, column, wanted.ByID)
		if leaf < 0 {
			continue
		}
		whole := summarize(footer, leaf, column.Type)
		if column.Nulls && whole.nulls >= 0 {
			stats.Nulls.Set(column.Physical, whole.nulls)
		}
		if column.Bounds && whole.bounded && whole.min != nil {
			if low, high := whole.min.spell(false), whole.max.spell(true); low != nil && high != nil {
				stats.Min.Set(column.Physical, low)
				stats.Max.Set(column.Physical, high)
			}
		}
	}
	text, err := json.Marshal(stats)
	return string(text), err
}

func findLeaf(file *schema.Schema, column Measured, byID bool) int {
	for i := range file.NumColumns() {
		leaf := file.Column(i)
		same := byID && int(leaf.SchemaNode().FieldID()) == column.ID || !byID && slices.EqualFunc(leaf.ColumnPath(), column.Physical, strings.EqualFold)
		if same && leaf.MaxRepetitionLevel() == 0 {
			return i
		}
	}
	return -1
}

// summary is a column's statistics over all row groups. nulls is negative where it is unknown.
type summary struct {
	min, max *bound
	bounded  bool
	nulls    int64
}

func summarize(footer *metadata.FileMetaData, leaf int, typ string) summary {
	whole := summary{bounded: true}
	for g := range footer.NumRowGroups() {
		group := footer.RowGroup(g)
		chunk, err := group.ColumnChunk(leaf)
		if err != nil {
			return summary{nulls: -1}
		}
		stats, err := chunk.Statistics()
		if err != nil || stats == nil {
			return summary{nulls: -1}
		}
		if whole.nulls += stats.NullCount(); !stats.HasNullCount() || whole.nulls < 0 {
			whole.nulls = math.MinInt64
		}
		if !stats.HasMinMax() {
			whole.bounded = whole.bounded && stats.HasNullCount() && stats.NullCount() == group.NumRows()
			continue
		}
		low, high := decodeBound(stats.EncodeMin(), stats.Descr(), typ), decodeBound(stats.EncodeMax(), stats.Descr(), typ)
		if low == nil || high == nil {
			whole.bounded = false
			continue
		}
		if whole.min == nil || low.compare(whole.min) < 0 {
			whole.min = low
		}
		if whole.max == nil || high.compare(whole.max) > 0 {
			whole.max = high
		}
	}
	return whole
}
