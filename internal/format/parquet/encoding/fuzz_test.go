package encoding

import (
	"bytes"
	"slices"
	"testing"

	"github.com/expunge-dev/expunge/internal/testenv/fuzztest"
)

var fuzzedWidths = [...]int{Boolean: 1, Int32: 4, Int64: 8, Int96: 12, Float: 4, Double: 8, ByteArray: 0, FixedLenByteArray: 5}

// FuzzValues holds that a page's values are refused, or are as many as its header says and survive being encoded again.
func FuzzValues(f *testing.F) {
	const n = 40
	for typ, width := range fuzzedWidths {
		v := Values{Width: width}
		for i := range n {
			value := bytes.Repeat([]byte{byte(i / 3 % 2)}, 12)
			if width > 0 {
				v.Append(value[:width])
			} else {
				v.Append(value[:i%7])
			}
		}
		for e := Plain; e <= ByteStreamSplit; e++ {
			if e.suits(Type(typ)) {
				for _, input := range fuzztest.Damaged(new(Coder).Append(nil, e, Type(typ), &v), 3) {
					f.Add(input, uint8(e), uint8(typ), uint16(n))
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, encoding, physical uint8, count uint16) {
		e, typ, n := Encoding(encoding%10), Type(physical%8), int(count)
		var v, again Values
		var err error
		// Values that share a prefix may each be as long as the input.
		fuzztest.Within(t, fuzztest.MiB+n*(128+6*len(data)), func() { err = new(Coder).Decode(&v, e, typ, fuzzedWidths[typ], data, n) })
		if err != nil {
			return
		}
		err = new(Coder).Decode(&again, e, typ, fuzzedWidths[typ], new(Coder).Append(nil, e, typ, &v), n)
		if err != nil || v.Len() != n || !bytes.Equal(v.Data, again.Data) {
			t.Fatalf("%d of %d values were decoded, and came back as %d: %v", v.Len(), n, again.Len(), err)
		}
	})
}

// FuzzHybrid is FuzzValues for levels and dictionary indices.
func FuzzHybrid(f *testing.F) {
	numbers := slices.Concat([]int32{0, 1, 1, 0, 1, 0, 0, 1}, make([]int32, 50), []int32{1, 0, 1})
	for _, width := range []int{1, 3, 8, 17, 32} {
		for _, input := range fuzztest.Damaged(AppendHybrid(nil, numbers, width), 5) {
			f.Add(input, uint8(width), uint16(len(numbers)))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, bits uint8, count uint16) {
		width, n := int(bits), int(count)
		var decoded []int32
		var err error
		fuzztest.Within(t, fuzztest.MiB+8*n+256*len(data), func() { decoded, err = DecodeHybrid(nil, data, width, n) })
		// A run's value is stored in whole bytes, and callers refuse one that is too large.
		if err != nil || slices.ContainsFunc(decoded, func(v int32) bool { return uint64(uint32(v))>>width != 0 }) {
			return
		}
		if again, err := DecodeHybrid(nil, AppendHybrid(nil, decoded, width), width, n); err != nil || len(decoded) != n || !slices.Equal(again, decoded) {
			t.Fatalf("%v came back as %v: %v", decoded, again, err)
		}
	})
}
