package parquet

import (
	"context"
	"slices"

	"github.com/expunge-dev/expunge/internal/format/parquet/encoding"
)

// tally counts removed entries in the ways that statistics do.
type tally struct {
	nulls, nans, bytes int64
	rep, def           []int64 // by level
}

func (t *tally) add(more tally) {
	t.nulls, t.nans, t.bytes = t.nulls+more.nulls, t.nans+more.nans, t.bytes+more.bytes
	if t.def == nil {
		t.rep, t.def = make([]int64, len(more.rep)), make([]int64, len(more.def))
	}
	for level, n := range more.rep {
		t.rep[level] += n
	}
	for level, n := range more.def {
		t.def[level] += n
	}
}

// dropsIn returns the rows to drop that lie in the page, wholly or in part.
func (e *chunkEditor) dropsIn(p *page) []int64 {
	first := p.firstRow
	if p.continues {
		first--
	}
	from, _ := slices.BinarySearch(e.drop, first)
	to, _ := slices.BinarySearch(e.drop, p.firstRow+p.rows)
	return e.drop[from:to]
}

// open decodes a page, and finds the entries and values that it loses.
func (e *chunkEditor) open(ctx context.Context, p *page) error {
	b := &e.body
	if err := b.decode(ctx, e.chunk, p); err != nil {
		return err
	}
	drop := e.dropsIn(p)
	e.lostEntries, e.lostValues = e.lostEntries[:0], e.lostValues[:0]
	if e.maxRep > 0 && len(drop) > 0 && (int64(count(b.rep, 0)) != p.rows || (len(b.rep) > 0 && b.rep[0] != 0) != p.continues) {
		return e.damaged("its offset index does not agree with its pages")
	}
	entry, value, row := 0, 0, p.firstRow-1 // the row of the entry before
	for _, lost := range drop {
		from := int(lost - p.firstRow)
		to := from + 1
		if e.maxRep > 0 {
			for from = entry; row < lost; from++ {
				if b.rep[from] == 0 {
					row++
				}
			}
			to = from
			if lost >= p.firstRow {
				from--
			}
			for to < b.entries && b.rep[to] != 0 {
				to++
			}
		}
		first := value + b.presentIn(e.leaf, entry, from)
		entry, value = to, first+b.presentIn(e.leaf, from, to)
		e.lostEntries = append(e.lostEntries, encoding.Span{From: from, To: to})
		e.lostValues = append(e.lostValues, encoding.Span{From: first, To: value})
	}
	return nil
}

// cut removes from the open page what it loses.
func (e *chunkEditor) cut() {
	b := &e.body
	for i, lost := range e.lostEntries {
		b.entries -= lost.To - lost.From
		b.present -= e.lostValues[i].To - e.lostValues[i].From
	}
	if len(b.rep) > 0 {
		b.rep = encoding.Cut(b.rep, e.lostEntries)
	}
	if len(b.def) > 0 {
		b.def = encoding.Cut(b.def, e.lostEntries)
	}
	if b.indexed {
		b.indices = encoding.Cut(b.indices, e.lostValues)
	} else {
		b.values.Cut(e.lostValues)
	}
}

// editPage adds a page to the result: as it is, or edited, or not at all if nothing is left of it.
func (e *chunkEditor) editPage(ctx context.Context, old *page, renumber bool) (err error) {
	if old.entries == 0 {
		return nil
	}
	_, statsID := old.fields()
	stats := old.detail.Struct(statsID)
	bounds := boundsOf(stats)
	if e.result.columnIndex != nil && !old.indexed.null {
		bounds = append(bounds, old.indexed.min, old.indexed.max)
	}
	stale := e.rebuild || slices.ContainsFunc(e.usage.suspects, func(value []byte) bool { return e.maySet(bounds, value) })
	if !stale && !renumber && len(e.dropsIn(old)) == 0 {
		e.result.pages = append(e.result.pages, old)
		return e.keep(old)
	}

	var dictionary *encoding.Values
	if old.encoding.Indexed() && e.dictionary != nil {
		if dictionary, err = e.entries(ctx); err != nil {
			return err
		}
	}
	if err := e.open(ctx, old); err != nil {
		return err
	}
	// A writer with statistics turned off marks every page as null, which leaves no bounds to keep.
	if old.indexed.null && e.body.present > 0 {
		e.result.columnIndex = nil
	}
	removed := e.tallyLost(dictionary, func(value []byte) {
		stale = stale || e.maySet(bounds, value)
		// A dictionary's values matter to the chunk only when their entries go.
		e.stale = e.stale || !e.body.indexed && e.maySet(e.bounds, value)
	})
	e.removed.add(removed)
	origin, err := e.originOf(old, &e.body, between(e.lostValues, e.body.present))
	if err != nil {
		return err
	}
	e.cut()
	b := &e.body
	if b.entries == 0 {
		return nil
	}

	p := old.clone()
	p.rows -= removed.rep[0]
	nulls := int64(b.entries - b.present)
	e.nulls += nulls
	p.indexed.remove(removed, nulls, b.present == 0)
	if len(bounds) > 0 && (stale || b.present == 0) {
		summary := newSummary(e.leaf, stats)
		e.eachDistinct(dictionary, summary.add)
		summary.store(e.leaf, &stats)
		if e.reorder = true; !p.indexed.setBounds(e.leaf, &summary.current) {
			e.result.columnIndex = nil
		}
	} else if p.indexed.null {
		p.indexed.min, p.indexed.max = nil, nil
	}
	if p.detail.Has(statsID) {
		stats.Update(statsNulls, nulls)
		subtract(&stats, statsNaNs, removed.nans)
		stats.Delete(statsDistinct)
		p.detail.SetStruct(statsID, stats)
	}
	if renumber {
		e.usage.renumber(b.indices)
	}
	e.result.pages = append(e.result.pages, p)
	return e.encoder.encodeFrom(origin, &e.result.data, e.leaf, p, b)
}

func (p *page) clone() *page {
	copied := *p
	copied.header, copied.detail = slices.Clone(p.header), slices.Clone(p.detail)
	return &copied
}

// tallyLost counts what the open page loses, and visits the values among it.
func (e *chunkEditor) tallyLost(dictionary *encoding.Values, visit func(value []byte)) tally {
	b := &e.body
	t := tally{rep: make([]int64, e.maxRep+1), def: make([]int64, e.maxDef+1)}
	for i, lost := range e.lostEntries {
		for entry := lost.From; entry < lost.To; entry++ {
			rep, def := int32(0), e.maxDef
			if len(b.rep) > 0 {
				rep = b.rep[entry]
			}
			if !b.defined(e.leaf, entry) {
				def, t.nulls = b.def[entry], t.nulls+1
			}
			t.rep[rep]++
			t.def[def]++
		}
		for at := e.lostValues[i].From; at < e.lostValues[i].To; at++ {
			value := b.value(at, dictionary)
			if e.width == 0 {
				t.bytes += int64(len(value))
			}
			if e.order.isNaN(value) {
				t.nans++
			}
			visit(value)
		}
	}
	return t
}

// eachDistinct visits the values of the open page, and each dictionary entry only once.
func (e *chunkEditor) eachDistinct(dictionary *encoding.Values, visit func(value []byte)) {
	if !e.body.indexed {
		for i := range e.body.present {
			visit(e.body.values.At(i))
		}
		return
	}
	if e.usage.visited == nil {
		e.usage.visited = make([]uint32, len(e.usage.used))
	}
	e.usage.visit++
	visited, stamp, left := e.usage.visited, e.usage.visit, len(e.usage.used)
	for _, entry := range e.body.indices {
		if visited[entry] != stamp {
			visited[entry] = stamp
			visit(dictionary.At(int(entry)))
			if left--; left == 0 {
				return
			}
		}
	}
}
