package parquet

import (
	"context"
	"hash/crc32"

	"github.com/expunge-dev/expunge/internal/format/parquet/codec"
	"github.com/expunge-dev/expunge/internal/format/parquet/encoding"
)

// body is a decoded page. It keeps its buffers from one page to the next.
type body struct {
	entries int // nulls included
	present int // entries that have a value
	// rep is empty for a column that does not repeat, and def may be if every entry has a value.
	rep, def []int32

	indexed    bool
	indices    []int32 // if indexed
	indexWidth int
	// highestIndex is the highest of the indices as they were decoded, or -1.
	highestIndex int32
	values       encoding.Values // if not

	codec codec.Codec // how the page was compressed
	coder encoding.Coder
	raw   []byte
	// compressed is how much of the page's end raw was made from. valuesAt is where in raw the values start.
	compressed, valuesAt int
}

func (b *body) decode(ctx context.Context, c *chunk, p *page) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stored, err := c.read(p.off+int64(p.headerSize), p.storedSize)
	if err != nil {
		return err
	}
	if p.header.Has(pageCRC) && crc32.ChecksumIEEE(stored) != uint32(p.header.Int(pageCRC)) {
		return c.damaged("a page fails its checksum")
	}
	b.entries, b.present, b.rep, b.def, b.codec = p.entries, p.entries, b.rep[:0], b.def[:0], c.codec
	var data []byte
	switch p.kind {
	case dataPageV1:
		data, err = b.openV1(c.leaf, p, stored)
	case dataPageV2:
		data, err = b.openV2(c.leaf, p, stored)
	default:
		data, err = b.decompress(stored, p.rawSize)
	}
	if err == nil {
		b.valuesAt = len(b.raw) - len(data)
		err = b.decodeValues(c, p, data)
	}
	if err != nil {
		return c.damaged(err)
	}
	return nil
}

// pageFault is a cause that chunk.damaged places.
type pageFault string

func (f pageFault) Error() string { return string(f) }

const (
	errLevels  pageFault = "a page's levels are damaged"
	errIndices pageFault = "a page refers to a dictionary entry that does not exist"
)

func (b *body) decompress(stored []byte, size int) (_ []byte, err error) {
	b.raw, b.compressed = encoding.Resize(b.raw, size), len(stored)
	b.codec, err = b.codec.Decode(b.raw, stored)
	return b.raw, err
}

func (b *body) openV1(l *leaf, p *page, stored []byte) ([]byte, error) {
	data, err := b.decompress(stored, p.rawSize)
	if err == nil && l.maxRep > 0 {
		data, err = b.cutLevels(&b.rep, data, l.maxRep, p.detail.Int(v1RepEncoding))
	}
	if err == nil && l.maxDef > 0 {
		data, err = b.cutLevels(&b.def, data, l.maxDef, p.detail.Int(v1DefEncoding))
	}
	return data, err
}

func (b *body) cutLevels(levels *[]int32, data []byte, highest int32, levelEncoding int64) ([]byte, error) {
	switch width := levelWidth(highest); encoding.Encoding(levelEncoding) {
	case encoding.RLE:
		section, rest, err := encoding.CutPrefixed(data)
		if err != nil {
			return nil, err
		}
		return rest, b.decodeLevels(levels, section, highest)
	case encoding.BitPacked:
		if size := (b.entries*width + 7) / 8; size <= len(data) {
			*levels = encoding.DecodeBitPacked(*levels, data, width, b.entries)
			return data[size:], checkLevels(*levels, highest)
		}
	}
	return nil, errLevels
}

func (b *body) openV2(l *leaf, p *page, stored []byte) ([]byte, error) {
	repSize, defSize := p.detail.Int(v2RepLength), p.detail.Int(v2DefLength)
	if room := int64(min(p.storedSize, p.rawSize)); repSize < 0 || defSize < 0 || repSize > room || defSize > room-repSize {
		return nil, errLevels
	}
	if err := b.decodeLevels(&b.rep, stored[:repSize], l.maxRep); err != nil {
		return nil, err
	}
	if err := b.decodeLevels(&b.def, stored[repSize:][:defSize], l.maxDef); err != nil {
		return nil, err
	}
	if p.detail.Has(v2Compressed) && !p.detail.Bool(v2Compressed) {
		b.codec = codec.None
	}
	return b.decompress(stored[repSize+defSize:], p.rawSize-int(repSize+defSize))
}

func (b *body) decodeLevels(levels *[]int32, data []byte, highest int32) (err error) {
	width := levelWidth(highest)
	if highest == 0 || levels == &b.def && encoding.Repeats(data, width, b.entries, highest) {
		return nil
	}
	if *levels, err = encoding.DecodeHybrid(*levels, data, width, b.entries); err != nil {
		return err
	}
	return checkLevels(*levels, highest)
}

func checkLevels(levels []int32, highest int32) error {
	if greatest(levels) > uint32(highest) {
		return errLevels
	}
	return nil
}

// greatest counts negative numbers as large. Its four maxima do not wait for each other.
func greatest(numbers []int32) uint32 {
	var a, b, c, d uint32
	for ; len(numbers) >= 4; numbers = numbers[4:] {
		a, b, c, d = max(a, uint32(numbers[0])), max(b, uint32(numbers[1])), max(c, uint32(numbers[2])), max(d, uint32(numbers[3]))
	}
	for _, n := range numbers {
		a = max(a, uint32(n))
	}
	return max(a, b, c, d)
}

func (b *body) decodeValues(c *chunk, p *page, data []byte) (err error) {
	if len(b.def) > 0 {
		b.present = count(b.def, c.maxDef)
	}
	valueEncoding := p.encoding
	if p.kind == dictionaryPage && valueEncoding == encoding.PlainDictionary {
		valueEncoding = encoding.Plain
	}
	if b.indexed = p.kind != dictionaryPage && valueEncoding.Indexed(); !b.indexed {
		return b.coder.Decode(&b.values, valueEncoding, c.physical, c.width, data, b.present)
	}
	if b.indices, b.indexWidth, b.highestIndex = b.indices[:0], 0, -1; b.present == 0 {
		return nil
	}
	if len(data) == 0 || c.dictionary == nil {
		return errIndices
	}
	b.indexWidth = int(data[0])
	if b.indices, err = encoding.DecodeHybrid(b.indices, data[1:], b.indexWidth, b.present); err != nil {
		return err
	}
	highest := greatest(b.indices)
	if highest >= uint32(c.dictionary.entries) {
		return errIndices
	}
	b.highestIndex = int32(highest)
	return nil
}

// defined reports whether an entry has a value.
func (b *body) defined(l *leaf, entry int) bool { return len(b.def) == 0 || b.def[entry] == l.maxDef }

// presentIn counts the values among a span of entries.
func (b *body) presentIn(l *leaf, from, to int) int {
	if len(b.def) == 0 {
		return to - from
	}
	return count(b.def[from:to], l.maxDef)
}

// value returns the page's i-th non-null value.
func (b *body) value(i int, dictionary *encoding.Values) []byte {
	if b.indexed {
		return dictionary.At(int(b.indices[i]))
	}
	return b.values.At(i)
}
