package parquet_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/expunge-dev/expunge/internal/format"
)

func TestASnappyFileThatLosesRowsFromEveryPageDoesNotGrow(t *testing.T) {
	table := arrow.NewSchema([]arrow.Field{
		{Name: "at", Type: arrow.PrimitiveTypes.Int64},
		{Name: "session", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "seen", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true},
	}, nil)
	random, rows, drop := rand.New(rand.NewPCG(1, 0)), make([]string, 4000), []int64(nil)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"at": %d, "session": "s-%d", "seen": ["d-%d", null]}`, 1767225600_000000+86400*i+random.IntN(86400), random.Int64(), random.Int32())
		if random.IntN(10) == 0 {
			rows[i] = fmt.Sprintf(`{"at": %d}`, i)
		}
		if i%211 == 0 {
			drop = append(drop, int64(i))
		}
	}
	for _, version := range []pq.DataPageVersion{pq.DataPageV1, pq.DataPageV2} {
		for _, dictionary := range []bool{false, true} {
			content := write(t, table, "["+strings.Join(rows, ",")+"]",
				pq.WithCompression(compress.Codecs.Snappy), pq.WithDataPageVersion(version), pq.WithDictionaryDefault(dictionary))
			checkRemoval(t, content, format.Edit{Drop: drop})
			if size := len(rewrite(t, content, format.Edit{Drop: drop})); size > len(content) {
				t.Errorf("with pages of version %d and dictionary %t, %d bytes became %d", version+1, dictionary, len(content), size)
			}
		}
	}
}
