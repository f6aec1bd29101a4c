package iceberg

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/iceberg/catalog"
	"github.com/expunge-dev/expunge/internal/store/iceberg/meta"
	"github.com/expunge-dev/expunge/internal/store/iceberg/table"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// head is a snapshot that queries see, and that an erasure moves on from.
type head struct {
	*table.State
	refs []string
	// holds is set if any of its live files is stained.
	holds bool
	// deleted has the rows that its deletes hide, for each data file that is stained.
	deleted map[*table.File][]int64
}

// moves reports whether an erasure may give the ref a new snapshot.
func (d *dataset) moves(ref meta.Ref) bool { return !ref.IsTag() || d.spec.Tags == store.MoveTags }

// bySnapshot groups the names of refs that have the same snapshot. Main comes first.
func bySnapshot(v *catalog.Version, names []string) (groups [][]string) {
	rank := map[string]int{meta.Main: -1}
	for _, name := range slices.SortedFunc(slices.Values(names), func(a, b string) int { return cmp.Or(rank[a]-rank[b], cmp.Compare(a, b)) }) {
		at := slices.IndexFunc(groups, func(group []string) bool { return v.Refs[group[0]].Snapshot == v.Refs[name].Snapshot })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], name)
	}
	return groups
}

// recordLive adds the files of every branch to the findings.
func (s *survey) recordLive(ctx context.Context) error {
	v := s.version
	names := slices.DeleteFunc(slices.Collect(maps.Keys(v.Refs)), func(name string) bool { return !s.moves(v.Refs[name]) })
	for _, refs := range bySnapshot(v, names) {
		h, err := s.readHead(ctx, refs)
		if err != nil {
			return err
		}
		s.heads = append(s.heads, h)
	}
	// A row is seen unless every head that has its file hides it.
	hidden := map[*item][]int64{}
	for _, h := range s.heads {
		for _, f := range slices.Concat(h.Data, h.Deletes) {
			it := s.current(f.Location)
			if !it.live {
				it.live, hidden[it] = true, h.deleted[f]
				s.findings.Rows += f.File.Rows * map[int]int64{meta.Data: 1, meta.PositionDeletes: -1}[f.File.Content]
			}
			hidden[it] = slices.DeleteFunc(slices.Clone(hidden[it]), func(row int64) bool { return !scan.Among(h.deleted[f], row) })
		}
	}
	s.findings.Rows = max(0, s.findings.Rows)
	for _, it := range s.items {
		if it.live && it.err == nil {
			s.recordLiveFile(ctx, it, hidden[it])
		}
	}
	return nil
}

func (s *survey) readHead(ctx context.Context, refs []string) (*head, error) {
	state, err := s.reader.State(ctx, s.version, s.version.Snapshot(s.version.Refs[refs[0]].Snapshot))
	if err != nil {
		return nil, err
	}
	h := &head{State: state, refs: refs, deleted: map[*table.File][]int64{}}
	var stained []*table.File
	for _, f := range slices.Concat(state.Data, state.Deletes) {
		it := s.current(f.Location)
		switch {
		case it == nil:
			return nil, &table.FileError{Location: f.Location, Err: fs.ErrNotExist}
		case f.File.KeyMetadata != nil && len(*f.File.KeyMetadata) > 0:
			return nil, errEncrypted
		case it.clean():
			continue
		case it.err != nil:
			return nil, &table.FileError{Location: f.Location, Err: it.err}
		case !f.IsVector() && (it.report == nil || it.report.Rows != f.File.Rows):
			return nil, &table.FileError{Location: f.Location, Err: table.ErrRowCount}
		case f.File.Content == meta.Data:
			stained = append(stained, f)
		}
		h.holds = true
	}
	deleted, err := table.Each(ctx, stained, func(f *table.File) ([]int64, error) { return state.Deleted(ctx, f) })
	for i, f := range stained {
		h.deleted[f] = deleted[i]
	}
	return h, err
}

func (s *survey) recordLiveFile(ctx context.Context, it *item, hidden []int64) {
	s.hit(it, store.Names, "", it.named)
	if it.report == nil {
		s.recordMetadata(it)
		return
	}
	seen, unseen := *it.report, []format.Match(nil)
	seen.Matches = nil
	for _, m := range it.report.Matches {
		if it.deletes || scan.Among(hidden, m.Row) {
			unseen = append(unseen, m)
		} else {
			seen.Matches = append(seen.Matches, m)
		}
	}
	it.removal = s.scanner.Record(&s.findings, it.Object, &seen, true)
	it.removal.Update.Replacements = s.keys.replacements(!it.byName)
	if it.deletes {
		s.hit(it, DeleteFiles, "", inMatches(unseen).and(it.shown))
		return
	}
	s.hit(it, DeletedRows, "", inMatches(unseen))
	s.requireKeys(it)
	if it.partitioned != nil && len(union(it.removal.Edit.Drop, hidden)) < int(it.report.Rows) {
		s.block(it.Location, it.partitioned, "its partition is theirs, but it has rows that are not", "move those rows to their own partition with your own engine")
	}
	if err := s.scanner.Sample(ctx, &s.findings, it.Object, it.removal.Touched()); err != nil {
		s.obstruct(store.ObstacleFrom(s.scanner.Path(it.Location), err))
	}
}

func union(a, b []int64) []int64 {
	rows := slices.Concat(a, b)
	slices.Sort(rows)
	return slices.Compact(rows)
}

func (s *survey) requireKeys(it *item) {
	if it.report.Rows > 0 && !it.deletes && !it.positional {
		scanner := s.scanner
		scanner.Spec.Keys = s.spec.Keys
		scanner.RequireKeys(&s.findings, it.Object, it.report.Present)
	}
}
