package vector

import (
	"errors"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/expunge-dev/expunge/internal/testenv/fuzztest"
)

func serialized(t testing.TB, bitmap *roaring64.Bitmap) []byte {
	bitmap.RunOptimize()
	data, err := bitmap.ToBytes()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAFewBytesCannotAskForGigabytes(t *testing.T) {
	bitmap := roaring64.New()
	bitmap.AddRange(0, 1<<30)
	data := serialized(t, bitmap)
	for count, want := range map[int64]error{1 << 30: ErrTooLarge, 1: ErrDamaged, -1: ErrDamaged} {
		fuzztest.Within(t, 8*fuzztest.MiB, func() {
			if _, err := Positions(data, count); !errors.Is(err, want) {
				t.Errorf("with a count of %d, got %v", count, err)
			}
		})
	}
}

// FuzzPositions holds that a bitmap is refused, or has as many rows as it should, ascending.
func FuzzPositions(f *testing.F) {
	sparse, runs, dense := roaring64.BitmapOf(1, 5, 70_000, 1<<33), roaring64.New(), roaring64.New()
	runs.AddRange(10, 100)
	runs.AddRange(200, 300)
	for row := range uint64(5000) {
		dense.Add(2 * row)
	}
	for _, bitmap := range []*roaring64.Bitmap{sparse, runs, dense} {
		data, count := serialized(f, bitmap), bitmap.GetCardinality()
		got, err := Positions(data, int64(count))
		if err != nil || !slices.EqualFunc(got, bitmap.ToArray(), func(a int64, b uint64) bool { return a == int64(b) }) {
			f.Fatalf("got %v, %v", got, err)
		}
		for _, input := range fuzztest.Damaged(data, 40) {
			f.Add(input, uint16(count))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, count uint16) {
		fuzztest.Within(t, 4*fuzztest.MiB+100*len(data), func() {
			rows, err := Positions(data, int64(count))
			if fuzztest.Readable(t, err) && (!slices.IsSorted(rows) || len(slices.Compact(rows)) != int(count)) {
				t.Fatalf("want %d rows in order, got %v", count, rows)
			}
		})
	})
}
