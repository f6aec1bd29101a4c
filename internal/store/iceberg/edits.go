package iceberg

import (
	"context"
	"slices"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store/iceberg/meta"
	"github.com/expunge-dev/expunge/internal/store/iceberg/table"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// edit replaces one live file of a head with a copy that lacks or changes some rows, or with none.
type edit struct {
	file *table.File
	drop []int64
	// whose are those for whose sake it is made.
	whose  people
	update scan.Update
}

func (e edit) remaining() int64 { return e.file.File.Rows - int64(len(e.drop)) }

// edits works out the deletion on one head.
//
// A stained data file loses their rows, and all that deletes already hide. A stained delete file
// loses their rows too, so whatever those rows hide must first be taken out of its data file.
func (s *survey) edits(ctx context.Context, h *head) ([]edit, error) {
	forced, err := s.hiddenByTheirDeletes(ctx, h)
	if err != nil {
		return nil, err
	}
	var edits []edit
	staying, touched := map[string]bool{}, map[*table.File]people{}
	for _, f := range h.Data {
		it := s.current(f.Location)
		if !it.curable(h.deleted[f]) && forced[f] == nil {
			staying[f.Location] = true
			continue
		}
		deleted, known := h.deleted[f]
		if !known {
			if deleted, err = h.Deleted(ctx, f); err != nil {
				return nil, err
			}
		}
		whose := it.sure.and(forced[f])
		e := edit{f, union(it.removal.Edit.Drop, deleted), whose, it.removal.Update.Without(deleted)}
		if err := s.keys.checkSpec(s.version.Table, f.In.SpecID); err != nil && len(e.update.Change) > 0 {
			return nil, err
		}
		edits = append(edits, e)
		for _, d := range h.DeletesFor(f) {
			touched[d] = touched[d].and(whose)
		}
	}
	for _, f := range h.Deletes {
		it := s.current(f.Location)
		if it.clean() && (touched[f] == nil || f.File.Content == meta.EqualityDeletes) {
			continue
		}
		e := edit{file: f, whose: it.sure.and(touched[f])}
		if e.drop, err = spentRows(ctx, h, f, staying); err != nil {
			return nil, err
		}
		e.drop = union(e.drop, matchedRows(it))
		// Positions in a file that has gone do no harm, so they alone are no reason for a rewrite.
		if e.remaining() == 0 || !it.clean() && (len(e.drop) > 0 || it.curable(nil) || f.IsVector() && s.inPath(*f.File.Referenced) == nil) {
			edits = append(edits, e)
		}
	}
	return edits, nil
}

// curable reports whether a rewrite would take anything of theirs out of a live file, or out of its path.
func (it *item) curable(deleted []int64) bool {
	if it.clean() {
		return false
	}
	return !it.removal.Empty() || it.named != nil && it.partitioned == nil || it.report != nil && int64(len(deleted)) == it.report.Rows ||
		slices.ContainsFunc(matchedRows(it), func(row int64) bool { return scan.Among(deleted, row) })
}

func matchedRows(it *item) (rows []int64) {
	for _, m := range meta.Or(it.report).Matches {
		rows = append(rows, m.Row)
	}
	return rows
}

// spentRows returns the rows of a position delete file or a vector that name no data file which stays.
func spentRows(ctx context.Context, h *head, f *table.File, staying map[string]bool) (rows []int64, err error) {
	var locations []string
	if f.IsVector() {
		locations = slices.Repeat([]string{h.Version.Locate(*f.File.Referenced)}, int(f.File.Rows))
	} else if f.File.Content == meta.PositionDeletes {
		if locations, _, err = h.PositionRows(ctx, f); err != nil {
			return nil, &table.FileError{Location: f.Location, Err: err}
		}
		if int64(len(locations)) != f.File.Rows {
			return nil, &table.FileError{Location: f.Location, Err: table.ErrRowCount}
		}
	}
	for row, location := range locations {
		if !staying[location] {
			rows = append(rows, int64(row))
		}
	}
	return rows, nil
}

// hiddenByTheirDeletes returns the data files with rows that only their rows in delete files may be hiding.
func (s *survey) hiddenByTheirDeletes(ctx context.Context, h *head) (map[*table.File]people, error) {
	forced := map[*table.File]people{}
	for _, d := range h.Deletes {
		matches := meta.Or(s.current(d.Location).report).Matches
		if len(matches) == 0 {
			continue
		}
		hides, err := hider(ctx, h, d, matches)
		if err != nil {
			return nil, err
		}
		under := h.Under(d)
		hidden, err := table.Each(ctx, under, hides)
		if err != nil {
			return nil, err
		}
		for i, data := range under {
			if hidden[i] {
				forced[data] = forced[data].and(inMatches(matches))
			}
		}
	}
	return forced, nil
}

// hider returns the test of whether some rows of a delete file hide any row of a data file.
func hider(ctx context.Context, h *head, deletes *table.File, matches []format.Match) (func(*table.File) (bool, error), error) {
	var all []string
	var err error
	if deletes.File.Content == meta.EqualityDeletes {
		all, err = h.Keys(ctx, deletes)
	} else if all, _, err = h.PositionRows(ctx, deletes); err != nil {
		err = &table.FileError{Location: deletes.Location, Err: err}
	}
	if err != nil {
		return nil, err
	}
	theirs := map[string]bool{}
	for _, m := range matches {
		theirs[all[m.Row]] = true
	}
	return func(data *table.File) (bool, error) {
		if deletes.File.Content == meta.PositionDeletes {
			return theirs[data.Location], nil
		}
		rows, err := h.Equal(ctx, data, deletes, theirs)
		return len(rows) > 0, err
	}, nil
}
