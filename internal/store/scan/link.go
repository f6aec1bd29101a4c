package scan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store"
)

// Linking gathers a link's pairs, file by file. It is safe for concurrent use.
type Linking struct {
	Storage blob.Storage
	Link    store.Link

	mutex sync.Mutex
	pairs map[store.Pair]bool
}

// LinkedFile is a data file, with the link's keys in each way that it may name them.
type LinkedFile struct {
	Object   blob.Object
	From, To []format.Key
	// Hidden, if set, returns the ascending rows that queries do not see. Only a file with pairs is asked.
	Hidden func() ([]int64, error)
}

// Read adds a file's pairs, and reports which of the keys it has.
func (l *Linking) Read(ctx context.Context, file LinkedFile) (hasFrom, hasTo bool, err error) {
	err = Read(ctx, l.Storage, file.Object, func(f format.Format, src format.Source) error {
		if l.Link.Dated != nil {
			hasFrom, hasTo, err = l.readTimes(ctx, file, f, src)
			return err
		}
		reader, ok := f.(format.RowReader)
		if !ok {
			return format.Unreadablef("convert the file to Parquet", "expunge cannot follow a link through %s", f.Name())
		}
		for _, ends := range Extend(Extend([][]format.Key{nil}, file.From), file.To) {
			linked, err := file.visible(ctx, reader, src, format.Link{From: ends[0], To: ends[1], Matcher: l.Link.Matcher, ToKind: l.Link.ToKind})
			if err != nil {
				return err
			}
			hasFrom, hasTo = hasFrom || linked.HasFrom, hasTo || linked.HasTo
			l.add(linked.Pairs)
		}
		return nil
	})
	return hasFrom, hasTo, err
}

func (file LinkedFile) visible(ctx context.Context, reader format.RowReader, src format.Source, link format.Link) (format.Linked, error) {
	linked, err := link.Read(ctx, reader, src)
	if err != nil || len(linked.Pairs) == 0 || file.Hidden == nil {
		return linked, err
	}
	hidden, err := file.Hidden()
	if err != nil || len(hidden) == 0 {
		return linked, err
	}
	link.Deleted = func(row int64) bool { return Among(hidden, row) }
	return link.Read(ctx, reader, src)
}

func (l *Linking) add(pairs []format.Pair) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.pairs == nil {
		l.pairs = map[store.Pair]bool{}
	}
	for _, pair := range pairs {
		l.pairs[store.Pair(pair)] = true
	}
}

// Pairs returns the distinct pairs, in order.
func (l *Linking) Pairs() []store.Pair {
	return slices.SortedFunc(maps.Keys(l.pairs), func(a, b store.Pair) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.To.Value, b.To.Value))
	})
}

// LinksNothing refuses a link by a column that is not there, which would pass for one that found nobody.
func LinksNothing(key format.Key) error {
	return store.Blockedf("correct the dataset's keys in the map", "it has no column %s to follow a link by", key.Path)
}
