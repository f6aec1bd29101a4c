package txlog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/format/parquet/inspect"
)

var errDamagedCheckpoint = format.Unreadablef(restoreTheLog+", or remove it if the commits before it are all there", "a checkpoint in the log is damaged")

// visitParquet reads a checkpoint's rows as the JSON actions that they stand for.
func visitParquet(ctx context.Context, content []byte, visit func(Action)) error {
	return format.Survive(errDamagedCheckpoint, func() error { return visitRows(ctx, content, visit) })
}

func visitRows(ctx context.Context, content []byte, visit func(Action)) error {
	source, err := file.NewParquetReader(bytes.NewReader(content))
	if err != nil {
		return errDamagedCheckpoint
	}
	reader, err := inspect.Tables(source)
	if err != nil {
		return errDamagedCheckpoint
	}
	batches, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return cmp.Or(ctx.Err(), errDamagedCheckpoint)
	}
	defer batches.Release()
	var rows int64
	for batches.Next() {
		batch := array.RecordToStructArray(batches.RecordBatch())
		for row := range batch.Len() {
			action, ok := actionAt(batch, row)
			if !ok {
				return errDamagedCheckpoint
			}
			visit(action)
			rows++
		}
		batch.Release()
	}
	if rows != source.NumRows() {
		return cmp.Or(ctx.Err(), errDamagedCheckpoint)
	}
	return nil
}

func actionAt(batch *array.Struct, row int) (Action, bool) {
	fields, _ := valueAt(batch, row).(map[string]any)
	for _, name := range []string{"add", "remove"} {
		if file, _ := fields[name].(map[string]any); file["stats"] == nil && file["stats_parsed"] != nil {
			stats, _ := json.Marshal(file["stats_parsed"]) // valueAt gives only what JSON can hold
			file["stats"] = string(stats)
		}
	}
	raw, _ := json.Marshal(fields)
	return parseAction(raw)
}

// valueAt spells a value as the log's JSON does. What that cannot hold exactly occurs only in
// statistics, which may be left out, and is nil.
func valueAt(column arrow.Array, i int) any {
	if column.IsNull(i) {
		return nil
	}
	switch c := column.(type) {
	case *array.Struct:
		fields := map[string]any{}
		for f, field := range c.DataType().(*arrow.StructType).Fields() {
			if value := valueAt(c.Field(f), i); value != nil {
				fields[field.Name] = value
			}
		}
		if len(fields) == 0 {
			return nil
		}
		return fields
	case *array.Map:
		entries := map[string]any{}
		for at, end := c.ValueOffsets(i); at < end; at++ {
			entries[c.Keys().ValueStr(int(at))] = valueAt(c.Items(), int(at))
		}
		return entries
	case array.ListLike:
		elements := []any{}
		for at, end := c.ValueOffsets(i); at < end; at++ {
			elements = append(elements, valueAt(c.ListValues(), int(at)))
		}
		return elements
	case *array.Dictionary:
		return valueAt(c.Dictionary(), c.GetValueIndex(i))
	case *array.String, *array.LargeString, *array.StringView, *array.Date32:
		return c.ValueStr(i)
	case *array.Int8, *array.Int16, *array.Int32, *array.Int64:
		return json.Number(c.ValueStr(i))
	case *array.Boolean:
		return c.Value(i)
	case *array.Decimal128:
		return json.Number(c.Value(i).ToString(c.DataType().(*arrow.Decimal128Type).Scale))
	case *array.Float32:
		return Finite(float64(c.Value(i)))
	case *array.Float64:
		return Finite(c.Value(i))
	case *array.Timestamp:
		// INT96 arrives as nanoseconds, which wrap around outside the years 1677 to 2262.
		if typ := c.DataType().(*arrow.TimestampType); typ.Unit != arrow.Nanosecond {
			return Timestamp(c.Value(i).ToTime(typ.Unit), typ.TimeZone != "")
		}
	}
	return nil
}

// Finite returns a number as statistics hold it, or nil if they cannot.
func Finite(number float64) any {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return nil
	}
	return number
}

// Timestamp returns a time as statistics hold it, or nil if they cannot.
func Timestamp(t time.Time, zoned bool) any {
	switch t = t.UTC(); {
	case t.Year() < 1 || t.Year() > 9999:
		return nil
	case zoned:
		return t.Format("2006-01-02T15:04:05.000Z")
	default:
		return t.Format("2006-01-02T15:04:05.000")
	}
}
