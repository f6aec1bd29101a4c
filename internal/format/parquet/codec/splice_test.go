package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/s2"
)

var encoders = []func(dst, src []byte) []byte{snappy.Encode, s2.EncodeSnappy, s2.EncodeSnappyBetter, s2.Encode} //nolint:staticcheck // for its repeat codes, which are not Snappy

// columns are values of the sorts that give near, far, overlapping and no matches.
var columns = []func(r *rand.Rand, row int) []byte{
	func(_ *rand.Rand, row int) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(7e9+row)) },
	func(r *rand.Rand, _ int) []byte {
		return fmt.Appendf(nil, "\x17\x00\x00\x00user%d@example.com", r.IntN(1e9))
	},
	func(r *rand.Rand, _ int) []byte { return fmt.Appendf(nil, "s-%d", r.Uint64()) },
	func(r *rand.Rand, _ int) []byte { return bytes.Repeat([]byte{byte(r.IntN(3))}, r.IntN(200)) },
	func(r *rand.Rand, _ int) []byte { return binary.LittleEndian.AppendUint64(nil, r.Uint64()) },
}

func column(r *rand.Rand, value func(*rand.Rand, int) []byte, rows int) (raw []byte) {
	for row := range rows {
		raw = append(raw, value(r, row)...)
	}
	return raw
}

// edit removes some bytes of raw at each of several places, and puts up to longest others there.
func edit(r *rand.Rand, raw []byte, places, longest int) (edited []byte, kept []Stretch) {
	for at := 0; at < len(raw); at += r.IntN(40) {
		size := min(len(raw)-at, r.IntN(2*len(raw)/places+2))
		edited = append(edited, column(r, columns[2], longest/10)[:r.IntN(longest+1)]...)
		kept = append(kept, Stretch{Old: at, New: len(edited), Size: size})
		edited, at = append(edited, raw[at:at+size]...), at+size
	}
	return edited, kept
}

// wantDecodes goes by the decoder that accepts no extension.
func wantDecodes(t *testing.T, block, want []byte) {
	t.Helper()
	if got, err := snappy.Decode(nil, block); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the block does not decode to the edited page: %v", err)
	}
}

func TestASplicedPageDecodesToTheEditedOne(t *testing.T) {
	for seed := range 400 {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		raw := column(r, columns[seed%len(columns)], r.IntN(1<<r.IntN(15)))
		edited, kept := edit(r, raw, 1<<r.IntN(9), 10*r.IntN(1<<r.IntN(7)))
		encoder := r.IntN(len(encoders))
		block, ok := splice([]byte("before"), edited, &Origin{Stored: encoders[encoder](nil, raw), Raw: raw, Kept: kept})
		if ok {
			wantDecodes(t, bytes.TrimPrefix(block, []byte("before")), edited)
		} else if encoder != len(encoders)-1 {
			t.Fatalf("seed %d: a block of plain Snappy was not spliced", seed)
		}
	}
}

func TestAPageThatLosesAFewValuesKeepsItsWritersCompression(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	raw := column(r, columns[2], 20_000)
	edited, kept := edit(r, raw, 50, 0)
	origin := &Origin{Stored: s2.EncodeSnappyBest(nil, raw), Raw: raw, Kept: kept}
	block, _ := Snappy.AppendEdited(nil, edited, origin)
	wantDecodes(t, block, edited)
	if fresh := appendSnappy(nil, edited); len(block) > len(origin.Stored)*101/100 || len(fresh) < len(origin.Stored)*110/100 {
		t.Errorf("it has %d bytes; it had %d, and would have %d if compressed anew", len(block), len(origin.Stored), len(fresh))
	}
}

func TestManyEditsLeaveAPageLittleLargerThanCompressingItAnew(t *testing.T) {
	for i, value := range columns {
		r := rand.New(rand.NewPCG(5, 0))
		raw := column(r, value, 4_000)
		block := appendSnappy(nil, raw)
		for range 60 {
			edited, kept := edit(r, raw, len(raw)/20_000+2, 0)
			block, _ = Snappy.AppendEdited(nil, edited, &Origin{Stored: block, Raw: raw, Kept: kept})
			raw = edited
		}
		wantDecodes(t, block, raw)
		if fresh := appendSnappy(nil, raw); len(block) > len(fresh)*110/100 {
			t.Errorf("column %d has %d bytes, against %d", i, len(block), len(fresh))
		}
	}
}

func TestAWrongAccountOfWhatIsKeptChangesNoValue(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	raw := column(r, columns[1], 2_000)
	edited, kept := edit(r, raw, 10, 0)
	for _, spoil := range []func([]Stretch){
		func(k []Stretch) { k[3].Old++ },
		func(k []Stretch) { k[3].New-- },
		func(k []Stretch) { k[len(k)-1].Size += 50 },
		func(k []Stretch) { k[2], k[3] = k[3], k[2] },
	} {
		origin := &Origin{Stored: snappy.Encode(nil, raw), Raw: raw, Kept: slices.Clone(kept)}
		spoil(origin.Kept)
		block, _ := Snappy.AppendEdited(nil, edited, origin)
		wantDecodes(t, block, edited)
	}
}

// FuzzSplice takes any block that Decode does, and not only those that an encoder would write.
func FuzzSplice(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 0))
	for i, value := range columns {
		f.Add(encoders[i%len(encoders)](nil, column(r, value, 60)), uint64(i))
	}
	f.Add([]byte("\x0c\x0cabcd\x0f\x04\x00\x00\x00\xf4\x03\x00efgh"), uint64(0))
	f.Fuzz(func(t *testing.T, stored []byte, seed uint64) {
		size, err := s2.DecodedLen(stored)
		if err != nil || size == 0 || size > 1<<18 {
			return
		}
		raw := make([]byte, size)
		if _, err := Snappy.Decode(raw, stored); err != nil {
			return
		}
		r := rand.New(rand.NewPCG(seed, 0))
		edited, kept := edit(r, raw, 1+r.IntN(8), 10*r.IntN(3))
		if block, ok := splice(nil, edited, &Origin{Stored: stored, Raw: raw, Kept: kept}); ok {
			wantDecodes(t, block, edited)
		}
	})
}

func BenchmarkEditedSnappyPage(b *testing.B) {
	r := rand.New(rand.NewPCG(4, 0))
	raw := slices.Concat(column(r, columns[0], 20_000), column(r, columns[1], 20_000), column(r, columns[2], 20_000))
	edited, kept := edit(r, raw, 150, 0)
	stored := appendSnappy(nil, raw)
	for name, origin := range map[string]*Origin{"anew": nil, "spliced": {Stored: stored, Raw: raw, Kept: kept}} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(edited)))
			var block []byte
			for b.Loop() {
				block, _ = Snappy.AppendEdited(block[:0], edited, origin)
			}
			b.ReportMetric(float64(len(block))/float64(len(stored)), "size/old")
		})
	}
}
