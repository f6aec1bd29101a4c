package parquet

import (
	"bytes"
	"context"

	"github.com/expunge-dev/expunge/internal/format/parquet/encoding"
)

// usage is what the remaining rows of a chunk need of its dictionary.
type usage struct {
	used   []byte // 1 or 0, by entry
	unused int
	loaded bool // the workspace holds this dictionary

	// These are set only if there are unused entries.
	highest    []int32  // the highest entry that each page refers to, or -1
	moved      []int32  // each entry's new position
	firstMoved int32    // no entry before this one moves
	suspects   [][]byte // unused entries that may have set the chunk's bounds, and so any page's

	visited []uint32 // by entry, the last visit to see it
	visit   uint32
}

func (u *usage) renumbers(page int) bool { return u.unused > 0 && u.highest[page] >= u.firstMoved }

func (u *usage) renumber(indices []int32) {
	moved, first := u.moved, u.firstMoved
	for i, entry := range indices {
		if entry >= first {
			indices[i] = moved[entry]
		}
	}
}

// entries returns the old dictionary's values.
func (e *chunkEditor) entries(ctx context.Context) (*encoding.Values, error) {
	if !e.usage.loaded {
		if err := e.dictionaryBody.decode(ctx, e.chunk, e.dictionary); err != nil {
			return nil, err
		}
		e.usage.loaded = true
	}
	return &e.dictionaryBody.values, nil
}

// editDictionary adds the dictionary to the result, without the entries that no remaining row uses.
func (e *chunkEditor) editDictionary(ctx context.Context) error {
	if e.dictionary == nil {
		return nil
	}
	if err := e.survey(ctx); err != nil {
		return err
	}
	if e.usage.unused == 0 && !e.rebuild {
		e.result.dictionary = e.dictionary
		return e.keep(e.dictionary)
	}
	entries, err := e.entries(ctx)
	if err != nil {
		return err
	}
	for entry, used := range e.usage.used {
		if used == 0 && e.maySet(e.bounds, entries.At(entry)) {
			e.stale, e.usage.suspects = true, append(e.usage.suspects, entries.At(entry))
		}
	}
	b := &e.body
	b.entries, b.indexed, b.codec = len(e.usage.used)-e.usage.unused, false, e.dictionaryBody.codec
	b.raw = encoding.Resize(b.raw, len(entries.Data))
	b.values.Reset(e.width, b.raw)
	kept := e.usage.arrange(e.keepOrder || e.dictionary.detail.Bool(dictionarySorted))
	for _, span := range kept {
		b.values.AppendSpan(entries, span)
	}
	origin, err := e.originOf(e.dictionary, &e.dictionaryBody, kept)
	if err != nil {
		return err
	}
	e.result.dictionary = e.dictionary.clone()
	return e.encoder.encodeFrom(origin, &e.result.data, e.leaf, e.result.dictionary, b)
}

// survey finds the entries in use. It stops as soon as that is all of them.
func (e *chunkEditor) survey(ctx context.Context) error {
	u := &e.usage
	u.used, u.highest = make([]byte, e.dictionary.entries), make([]int32, len(e.pages))
	used, firstUnused := u.used, 0
	for i, p := range e.pages {
		if u.highest[i] = -1; !p.encoding.Indexed() {
			continue
		}
		if err := e.open(ctx, p); err != nil {
			return err
		}
		e.cut()
		for _, entry := range e.body.indices {
			used[entry] = 1
		}
		u.highest[i] = e.body.highestIndex
		next := bytes.IndexByte(used[firstUnused:], 0)
		if next < 0 {
			return nil
		}
		firstUnused += next
	}
	u.unused = bytes.Count(used, []byte{0})
	return nil
}

// arrange returns the used entries in their new order. Unless the order matters,
// the last entries fill the gaps, which leaves most pages as they are.
func (u *usage) arrange(keepOrder bool) (kept []encoding.Span) {
	size := len(u.used) - u.unused
	placed, last := 0, len(u.used)
	u.moved, u.firstMoved = make([]int32, len(u.used)), int32(len(u.used))
	for at := 0; placed < size; at++ {
		entry := at
		if u.used[at] == 0 {
			if keepOrder {
				continue
			}
			last = bytes.LastIndexByte(u.used[:last], 1)
			entry = last
		}
		if entry != placed {
			u.firstMoved = min(u.firstMoved, int32(entry))
		}
		u.moved[entry], placed = int32(placed), placed+1
		if n := len(kept); n > 0 && kept[n-1].To == entry {
			kept[n-1].To++
		} else {
			kept = append(kept, encoding.Span{From: entry, To: entry + 1})
		}
	}
	return kept
}
