package parquet

import (
	"github.com/expunge-dev/expunge/internal/format/parquet/codec"
	"github.com/expunge-dev/expunge/internal/format/parquet/encoding"
)

// originOf describes, for the codec, a page that will be made of some spans of an old one's values.
// b is the old one as it was decoded. The result is nil if the codec could make nothing of it, and
// is good until the chunk is read again.
func (e *chunkEditor) originOf(old *page, b *body, spans []encoding.Span) (_ *codec.Origin, err error) {
	plain := old.encoding == encoding.Plain || old.kind == dictionaryPage
	if b.codec != codec.Snappy || !plain || e.physical == encoding.Boolean {
		return nil, nil
	}
	o := &e.origin
	o.Raw, o.Kept = append(o.Raw[:0], b.raw...), o.Kept[:0]
	at := 0
	for _, span := range spans {
		from := b.values.Start(span.From)
		size := b.values.Start(span.To) - from
		// A dictionary's entries that fill gaps came from its end, and are out of order.
		for len(o.Kept) > 0 && o.Kept[len(o.Kept)-1].Old > b.valuesAt+from {
			o.Kept = o.Kept[:len(o.Kept)-1]
		}
		o.Kept, at = append(o.Kept, codec.Stretch{Old: b.valuesAt + from, New: at, Size: size}), at+size
	}
	o.Stored, err = e.read(old.off+old.size()-int64(b.compressed), b.compressed)
	return o, err
}

// between returns the spans of n positions that ascending others leave.
func between(lost []encoding.Span, n int) (kept []encoding.Span) {
	from := 0
	for _, span := range lost {
		if span.To > span.From {
			kept, from = append(kept, encoding.Span{From: from, To: span.From}), span.To
		}
	}
	return append(kept, encoding.Span{From: from, To: n})
}
