package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/format/parquet"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/testenv/fuzztest"
)

// addSmallFiles seeds a fuzzer with a key column k of each shape, in each encoding and codec.
func addSmallFiles(f *testing.F) {
	long, text, codecs := arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String, compress.Codecs
	plain := func(e pq.Encoding) []pq.WriterProperty {
		return []pq.WriterProperty{pq.WithDictionaryDefault(false), pq.WithEncodingFor("k", e)}
	}
	indexed := []pq.WriterProperty{pq.WithPageIndexEnabled(true), pq.WithBloomFilterEnabledFor("k", true), pq.WithMaxBloomFilterBytes(32)}
	for i, c := range []struct {
		key     arrow.DataType
		values  string
		codec   compress.Compression
		options []pq.WriterProperty
	}{
		{long, `1 42 null 7 42 9`, codecs.Uncompressed, indexed},
		{long, `1 42 null 7 42 9`, codecs.Uncompressed, plain(pq.Encodings.DeltaBinaryPacked)},
		{arrow.PrimitiveTypes.Int32, `1 42 null 7`, codecs.Snappy, plain(pq.Encodings.ByteStreamSplit)},
		{text, `"1" "42" null "420" "" "42"`, codecs.Uncompressed, indexed},
		{text, `"1" "42" null "420" ""`, codecs.Uncompressed, plain(pq.Encodings.DeltaByteArray)},
		{text, `"1" "42" null "420"`, codecs.Zstd, plain(pq.Encodings.DeltaLengthByteArray)},
		{&arrow.Decimal128Type{Precision: 20, Scale: 2}, `"42.00" "0.42" null`, codecs.Lz4Raw, indexed},
		{arrow.ListOf(long), `[1,2] [42] null [] [7,null] [42,42]`, codecs.Uncompressed, indexed},
		{arrow.ListOf(text), `["1"] ["42"] null []`, codecs.Gzip, nil},
		{arrow.MapOf(text, long), `[{"key":"id","value":42}] null [{"key":"id","value":1},{"key":"n","value":42}]`, codecs.Uncompressed, nil},
	} {
		other := []arrow.DataType{arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Float64, text}[i%3]
		tail := fmt.Sprintf(`, "v": %s}`, []string{"true", "0.5", `"note"`}[i%3])
		schema := arrow.NewSchema([]arrow.Field{{Name: "k", Type: c.key, Nullable: true}, {Name: "v", Type: other}}, nil)
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"k": `+strings.ReplaceAll(c.values, " ", tail+`, {"k": `)+tail+`]`))
		must(0, err)(f)
		options := append(c.options, pq.WithCompression(c.codec), pq.WithDataPageVersion(pq.DataPageVersion(i%2)), pq.WithBatchSize(3), pq.WithDataPageSize(1))
		properties := pqarrow.DefaultWriterProps()
		if i == 3 || i == 7 {
			properties = pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())
		}
		var out bytes.Buffer
		must(0, pqarrow.WriteTable(array.NewTableFromRecords(schema, []arrow.RecordBatch{batch}), &out, 5, pq.NewWriterProperties(options...), properties))(f)
		key := "k"
		if c.key.ID() == arrow.MAP {
			key = "k.id"
		}
		if report := must(parquet.Format{}.Scan(f.Context(), bytes.NewReader(out.Bytes()), query(format.Locate, key, match.Integer, "42")))(f); len(report.Matches) == 0 {
			f.Fatalf("seed %d holds nobody", i)
		}
		for _, input := range fuzztest.Damaged(out.Bytes(), 10) {
			f.Add(input, key != "k")
		}
	}
}

func scanWithinBounds(t *testing.T, content []byte, depth format.Depth, inMap bool) (report *format.Report, ok bool) {
	key := "k"
	if inMap {
		key = "k.id"
	}
	fuzztest.Within(t, fuzztest.ParquetBound, func() {
		var err error
		report, err = parquet.Format{}.Scan(t.Context(), bytes.NewReader(content), query(depth, key, match.Integer, "42"))
		ok = fuzztest.Readable(t, err)
	})
	return report, ok
}

// FuzzScanAndRewrite holds that a file is refused, or loses exactly the rows that were found.
func FuzzScanAndRewrite(f *testing.F) {
	addSmallFiles(f)
	f.Fuzz(func(t *testing.T, content []byte, inMap bool) {
		before, ok := scanWithinBounds(t, content, format.Locate, inMap)
		if !ok {
			return
		}
		var drop []int64
		for _, m := range before.Matches {
			drop = append(drop, m.Row)
		}
		for _, traces := range [][]format.Trace{nil, anyTrace} {
			var out bytes.Buffer
			fuzztest.Within(t, fuzztest.ParquetBound, func() {
				ok = fuzztest.Readable(t, parquet.Format{}.Rewrite(t.Context(), &out, bytes.NewReader(content), format.Edit{Drop: drop, Traces: traces}))
			})
			if !ok {
				continue
			}
			if after, ok := scanWithinBounds(t, out.Bytes(), format.Locate, inMap); ok && (len(after.Matches) > 0 || after.Rows != before.Rows-int64(len(drop))) {
				t.Fatalf("%d of %d rows were dropped, which left %d rows and %d matches", len(drop), before.Rows, after.Rows, len(after.Matches))
			}
		}
	})
}

// FuzzInspect tries all that reads through arrow-go.
func FuzzInspect(f *testing.F) {
	addSmallFiles(f)
	f.Fuzz(func(t *testing.T, content []byte, inMap bool) {
		scanWithinBounds(t, content, format.Deep, inMap)
		fuzztest.Within(t, fuzztest.ParquetBound, func() {
			_, err := parquet.Format{}.Columns(t.Context(), bytes.NewReader(content))
			fuzztest.Readable(t, err)
		})
		fuzztest.Within(t, fuzztest.ParquetBound, func() {
			if _, err := (parquet.Format{}).Sample(t.Context(), bytes.NewReader(content), []int64{1}); !errors.Is(err, format.ErrPositions) {
				fuzztest.Readable(t, err)
			}
		})
	})
}
