// Package vector reads the bitmap in a deletion vector, which Delta and Iceberg store alike: in
// Roaring's portable 64-bit format.
package vector

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/expunge-dev/expunge/internal/format"
)

// MaxPositions bounds the memory that a vector can ask for, since ten bytes can stand for 65,536 rows.
const MaxPositions = 100_000_000

// The errors of a vector.
var (
	ErrDamaged  = format.Unreadablef("restore the deletion vector from a backup", "its deletion vector is damaged")
	ErrTooLarge = format.Unreadablef("compact the table with the engine that wrote it", "its deletion vector is over the limit of %d million rows", MaxPositions/1_000_000)
)

// Positions returns, in ascending order, the rows of a bitmap that must have that many.
func Positions(bitmap []byte, count int64) ([]int64, error) {
	if count > MaxPositions {
		return nil, ErrTooLarge
	}
	src := bytes.NewReader(bitmap)
	var buckets uint64
	if binary.Read(src, binary.LittleEndian, &buckets) != nil {
		return nil, ErrDamaged
	}
	// The library's own 64-bit check would refuse an empty bucket, which writers may leave.
	var positions []int64
	for previous := int32(-1); buckets > 0; buckets-- {
		var high int32
		low := roaring.New()
		if binary.Read(src, binary.LittleEndian, &high) != nil || high <= previous {
			return nil, ErrDamaged
		}
		if _, err := low.ReadFrom(src); err != nil || low.Validate() != nil || int64(low.GetCardinality()) > count-int64(len(positions)) {
			return nil, ErrDamaged
		}
		positions = slices.Grow(positions, int(low.GetCardinality()))
		for each := low.Iterator(); each.HasNext(); {
			positions = append(positions, int64(high)<<32|int64(each.Next()))
		}
		previous = high
	}
	if int64(len(positions)) != count {
		return nil, ErrDamaged
	}
	return positions, nil
}
