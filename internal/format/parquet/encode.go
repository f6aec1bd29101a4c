package parquet

import (
	"hash/crc32"

	"github.com/expunge-dev/expunge/internal/format/parquet/codec"
	"github.com/expunge-dev/expunge/internal/format/parquet/encoding"
	"github.com/expunge-dev/expunge/internal/format/parquet/thrift"
)

// encoder turns decoded pages back into bytes, and keeps its buffers from one page to the next.
type encoder struct {
	header, raw, stored []byte
	coder               encoding.Coder
}

// encode appends the page to out in the form that p describes, and updates p's header and sizes.
func (e *encoder) encode(out *pieces, l *leaf, p *page, b *body) error {
	return e.encodeFrom(nil, out, l, p, b)
}

// encodeFrom is encode for a page that may have an origin, whose new positions count from the first value.
func (e *encoder) encodeFrom(origin *codec.Origin, out *pieces, l *leaf, p *page, b *body) (err error) {
	e.raw, e.stored = e.raw[:0], e.stored[:0]
	p.entries = b.entries
	p.detail.SetInt(detailValues, thrift.I32, int64(b.entries))
	switch p.kind {
	case dataPageV1:
		e.raw = b.appendV1Levels(e.raw, b.rep, l.maxRep, p.detail.Int(v1RepEncoding))
		e.raw = b.appendV1Levels(e.raw, b.def, l.maxDef, p.detail.Int(v1DefEncoding))
	case dataPageV2:
		e.stored = b.appendLevels(e.stored, b.rep, l.maxRep)
		repSize := len(e.stored)
		e.stored = b.appendLevels(e.stored, b.def, l.maxDef)
		p.detail.SetInt(v2RepLength, thrift.I32, int64(repSize))
		p.detail.SetInt(v2DefLength, thrift.I32, int64(len(e.stored)-repSize))
		p.detail.SetInt(v2Nulls, thrift.I32, int64(b.entries-b.present))
		p.detail.SetInt(v2Rows, thrift.I32, p.rows)
	}
	for i := 0; origin != nil && i < len(origin.Kept); i++ {
		origin.Kept[i].New += len(e.raw)
	}
	switch {
	case b.indexed:
		e.raw = encoding.AppendHybrid(append(e.raw, byte(b.indexWidth)), b.indices, b.indexWidth)
	case p.encoding == encoding.PlainDictionary:
		e.raw = e.coder.Append(e.raw, encoding.Plain, l.physical, &b.values)
	default:
		e.raw = e.coder.Append(e.raw, p.encoding, l.physical, &b.values)
	}
	p.rawSize = len(e.stored) + len(e.raw)
	if e.stored, err = b.codec.AppendEdited(e.stored, e.raw, origin); err != nil {
		return damaged("column %q: %v", l.path(), err)
	}
	p.storedSize = len(e.stored)

	detail, _ := p.fields()
	p.header.SetStruct(detail, p.detail)
	p.header.SetInt(pageUncompressed, thrift.I32, int64(p.rawSize))
	p.header.SetInt(pageCompressed, thrift.I32, int64(p.storedSize))
	if p.header.Has(pageCRC) {
		p.header.SetInt(pageCRC, thrift.I32, int64(int32(crc32.ChecksumIEEE(e.stored))))
	}
	e.header = p.header.Append(e.header[:0])
	p.headerSize = len(e.header)
	out.write(e.header)
	out.write(e.stored)
	return nil
}

func (b *body) appendLevels(dst []byte, levels []int32, highest int32) []byte {
	switch {
	case highest == 0:
		return dst
	case len(levels) == 0:
		return encoding.AppendRun(dst, levelWidth(highest), b.entries, highest)
	default:
		return encoding.AppendHybrid(dst, levels, levelWidth(highest))
	}
}

func (b *body) appendV1Levels(dst []byte, levels []int32, highest int32, levelEncoding int64) []byte {
	switch {
	case highest == 0:
		return dst
	case encoding.Encoding(levelEncoding) == encoding.BitPacked:
		return encoding.AppendBitPacked(dst, levels, levelWidth(highest))
	default:
		return encoding.AppendPrefixed(dst, func(dst []byte) []byte { return b.appendLevels(dst, levels, highest) })
	}
}
