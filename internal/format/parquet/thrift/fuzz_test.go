package thrift

import (
	"bytes"
	"testing"

	"github.com/expunge-dev/expunge/internal/testenv/fuzztest"
)

// FuzzParse holds that every getter takes a message that parsed, and that encoding it again loses nothing.
func FuzzParse(f *testing.F) {
	var inner, outer Struct
	inner.SetBool(1, true)
	inner.SetBytes(2, []byte("name"))
	inner.SetInt(40, I64, -1<<40)
	outer.SetStruct(1, inner)
	outer.SetStructs(2, []Struct{inner, nil})
	outer.SetInts(3, I32, make([]int64, 20))
	outer.SetBools(4, []bool{true, false})
	outer.SetBinaries(5, [][]byte{nil, []byte("max")})
	const mapOfDoubles = "\x1b\x01\x37\x05\x00\x00\x00\x00\x00\x00\xf0\x3f\x00"
	f.Add([]byte(mapOfDoubles))
	for _, input := range fuzztest.Damaged(outer.Append(nil), 50) {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// An empty struct takes one byte, and gets room for eight fields.
		fuzztest.Within(t, fuzztest.MiB+1024*len(data), func() {
			s, n, err := Parse(data)
			if err != nil {
				return
			}
			getEverything(s)
			encoded := s.Append(nil)
			again, m, err := Parse(encoded)
			if err != nil || n > len(data) || m != len(encoded) || len(again) != len(s) || !bytes.Equal(again.Append(nil), encoded) {
				t.Fatalf("%x does not parse to itself: %v", encoded, err)
			}
		})
	})
}

func getEverything(s Struct) {
	seen := map[int16]bool{}
	for _, f := range s {
		if seen[f.id] {
			continue
		}
		seen[f.id] = true
		_, _, _, _, _ = s.Bool(f.id), s.Int(f.id), s.Byte(f.id), s.Bytes(f.id), s.HasList(f.id)
		_, _, _ = s.Ints(f.id), s.Bools(f.id), s.Binaries(f.id)
		for _, inner := range append(s.Structs(f.id), s.Struct(f.id)) {
			getEverything(inner)
		}
	}
}
