package iceberg

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/iceberg/meta"
	"github.com/expunge-dev/expunge/internal/store/iceberg/table"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// deletion is what Commit needs of a plan.
type deletion struct {
	// ID marks the snapshots that carry it out, by which a commit of unknown outcome is recognized.
	ID, Table string
	Heads     []headSwaps
}

type headSwaps struct {
	Refs  []string
	Swaps []swap
}

// swap is an edit as Commit sees it.
type swap struct {
	// Old is the ID of the live file, and New the path of the copy, if any row stays.
	Old, New string
	Rows     int64
	// FirstRowID and Related are what the edit relied on. For a data file, Related has the delete files
	// that applied to it, and for a delete file the data files.
	FirstRowID *int64
	Related    []string
	// Updated is set if the copy changes rows, which makes it new data.
	Updated bool
}

func (d *dataset) Plan(ctx context.Context, search store.Search) (*store.Plan, error) {
	s, err := d.survey(ctx, search, planning, store.History{})
	if err != nil {
		return nil, err
	}
	plan := &store.Plan{Retention: retention(s.version)}
	state, copies := deletion{ID: uuid.NewString(), Table: s.version.UUID}, map[[sha256.Size]byte]string{}
	for _, h := range s.heads {
		if !h.holds {
			continue
		}
		edits, err := s.edits(ctx, h)
		if err != nil {
			return nil, s.explain(err)
		}
		planned := headSwaps{Refs: h.refs}
		for _, e := range edits {
			path, err := s.addTask(plan, e, copies)
			if err != nil {
				return nil, err
			}
			planned.Swaps = append(planned.Swaps, swap{e.file.ID(), path, e.remaining(), e.file.File.FirstRowID, ids(related(h.State, e.file)), len(e.update.Rows()) > 0})
		}
		if len(edits) > 0 {
			state.Heads = append(state.Heads, planned)
		}
	}
	for _, it := range s.items {
		if it.report != nil && it.sure != nil {
			plan.Taint = append(plan.Taint, store.Taint{Ref: refOf(s.version, it.Location), Subjects: it.sure.subjects()})
		}
	}
	e := s.planExpiry()
	plan.Loses, plan.Notices = s.describeLoss(e, s.countOldVersions()), s.warnOfCutOff(e)
	if plan.Findings = s.findings; len(plan.Tasks) > 0 {
		plan.Notices = append(notices(s.version), plan.Notices...)
	}
	plan.State, err = json.Marshal(state)
	return plan, err
}

func related(state *table.State, f *table.File) []*table.File {
	if f.File.Content == meta.Data {
		return state.DeletesFor(f)
	}
	return state.Under(f)
}

func ids(files []*table.File) (ids []string) {
	for _, f := range files {
		ids = append(ids, f.ID())
	}
	return ids
}

// addTask returns the path of the edit's copy. Heads that edit a file in the same way share a task.
func (s *survey) addTask(plan *store.Plan, e edit, copies map[[sha256.Size]byte]string) (path string, err error) {
	it, file := s.current(e.file.Location), &e.file.File
	t := task{Source: it.Object}
	if e.file.IsVector() {
		t.Vector = &meta.File{Referenced: file.Referenced, Offset: file.Offset, Length: file.Length, Rows: file.Rows}
	} else if file.FirstRowID != nil && file.Content == meta.Data {
		t.Lineage = &lineage{*file.FirstRowID, *e.file.Sequence}
	}
	if e.remaining() > 0 {
		t.Drop, t.Update, t.Traces = e.drop, e.update, it.removal.Edit.Traces
	}
	spec, err := json.Marshal([]any{t, e.remaining()})
	if err != nil {
		return "", err
	}
	digest := sha256.Sum256(spec)
	if path, known := copies[digest]; known {
		return path, nil
	}
	shown := store.Task{Path: s.scanner.Path(it.Location), Rows: store.CountsOf(e.whose.subjects())}
	if !it.counted {
		maps.Copy(shown.Rows, it.removal.Rows)
		it.counted = true
	}
	if e.remaining() > 0 {
		path = s.pathFor(e.file, it)
		t.Copy, shown.Bytes = s.version.Locate(path), it.Size
		s.expectClean(t, it, e)
	}
	shown.Succession = t.succession()
	shown.Spec, err = json.Marshal(t)
	plan.Tasks, copies[digest] = append(plan.Tasks, shown), path
	return path, err
}

// pathFor puts a copy beside its original, unless that is not the table's folder or names somebody.
func (s *survey) pathFor(f *table.File, it *item) string {
	folder := s.version.DataFolder()
	if (it.named == nil || it.partitioned != nil) && withinAny(folders(s.version), f.Location) {
		folder = blob.Dir(f.File.Path)
	}
	return folder + "/" + table.NewName() + "." + strings.ToLower(f.File.Format)
}

// expectClean spares the purge from reading a copy of a data file that leaves nothing of theirs.
func (s *survey) expectClean(t task, it *item, e edit) {
	if it.deletes || it.named != nil || it.partitioned != nil || len(t.Traces) < len(it.report.Traces) ||
		slices.ContainsFunc(it.report.Matches, func(m format.Match) bool { return !scan.Among(e.drop, m.Row) }) {
		return
	}
	s.notes.rewritten.Store(t.Copy, examined{place: format.KeyColumns, report: &format.Report{Rows: e.remaining(), Present: it.report.Present}})
}
