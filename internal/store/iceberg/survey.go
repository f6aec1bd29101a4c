package iceberg

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/iceberg/catalog"
	"github.com/expunge-dev/expunge/internal/store/iceberg/table"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// purpose is what a survey is for.
type purpose int

const (
	finding purpose = iota
	planning
	purging
)

// survey is one reading of the table and its folders.
type survey struct {
	*dataset
	why     purpose
	history store.History
	scanner scan.Scanner
	reader  *table.Reader
	notes   *notes
	sought  sync.Map // by probe
	shared  sync.Map // snapshots by id, for meta.Table.Shrink

	version *catalog.Version
	keys    *keys
	reach   table.Reach
	// broken is why the table cannot be changed, although it can be searched.
	broken error
	// neighbours are the folders of other tables that lie among this one's files.
	neighbours []string

	items []*item
	// at has every version at a location.
	at map[string][]*item
	// recorded is the taint of earlier steps, by location.
	recorded  map[string]people
	condemned map[string]bool
	snapshots map[int64]snapshotStain
	heads     []*head
	findings  store.Findings
}

// item is an object and what is known of it.
type item struct {
	blob.Object
	examined
	stain
	// partitioned are those whom its partition values name.
	partitioned people
	// deletes is set if a manifest calls it a delete file.
	deletes bool
	// live is set if a branch has it, and removal is then what would clean it.
	live    bool
	removal scan.Removal
	// counted is set once a task has the rows of its removal.
	counted bool
}

// current returns the item that a location has now, or nil.
func (s *survey) current(location string) *item {
	for _, it := range s.at[location] {
		if it.State == blob.Current {
			return it
		}
	}
	return nil
}

// maxSurveys bounds the race with others who expire snapshots or compact files meanwhile.
const maxSurveys = 4

func (d *dataset) survey(ctx context.Context, search store.Search, why purpose, history store.History) (*survey, error) {
	for attempt := 1; ; attempt++ {
		s := &survey{dataset: d, why: why, history: history, reader: &table.Reader{Storage: d.storage, BoundsOnly: true}}
		s.scanner = scan.Scanner{Storage: d.storage, Root: d.spec.Location, Spec: d.spec, Search: search}
		if err := s.run(ctx); err != nil {
			return nil, s.explain(err)
		}
		if s.broken == nil {
			return s, nil
		}
		if errors.Is(s.broken, fs.ErrNotExist) && attempt < maxSurveys {
			if _, now, err := d.load(ctx); err == nil && now.Path != s.version.Path {
				continue
			}
		}
		if why != finding {
			return nil, s.explain(s.broken)
		}
		cause := store.ObstacleFrom("", s.explain(s.broken))
		if !slices.ContainsFunc(s.findings.Obstacles, func(o store.Obstacle) bool { return o.Path == cause.Path && o.Cause == cause.Cause }) {
			s.obstruct(cause)
		}
		return s, nil
	}
}

func (s *survey) run(ctx context.Context) error {
	objects, results, err := s.readAll(ctx)
	if err != nil {
		return err
	}
	s.at = make(map[string][]*item, len(objects))
	for i, object := range objects {
		if errors.Is(results[i].err, fs.ErrNotExist) || errors.Is(results[i].err, blob.ErrChanged) && !s.reach.Has(object.Location) {
			continue // verification lists again, and reads whatever took its place
		}
		it := &item{Object: object, examined: results[i]}
		s.items, s.at[object.Location] = append(s.items, it), append(s.at[object.Location], it)
		if errors.Is(it.err, errORC) && s.reach.Has(object.Location) {
			s.broken = &table.FileError{Location: object.Location, Err: errORC}
		}
	}
	if err := s.rescanWithConstants(ctx); err != nil {
		return err
	}
	if err := s.applyFilters(ctx); err != nil {
		return err
	}
	s.stainAll()
	s.broken = cmp.Or(s.broken, s.recordLive(ctx))
	s.recordRest(ctx)
	return ctx.Err()
}

// readAll lists until nothing is new if that is for evidence. A plan lists once, for its commit checks again.
func (s *survey) readAll(ctx context.Context) ([]blob.Object, []examined, error) {
	var listed []blob.Object
	list := func() (_ []blob.Object, err error) {
		if listed == nil || s.why == finding {
			listed, err = s.list(ctx)
		}
		return listed, err
	}
	return scan.Stable(ctx, s.scanner.Search, list, func(object blob.Object) examined {
		if s.why == finding {
			return s.examine(ctx, object)
		}
		return s.notes.recall(object, func() examined { return s.examine(ctx, object) })
	})
}

// open loads the table. It comes before the listing, which so has every file that this version needs.
func (s *survey) open(ctx context.Context) (err error) {
	if _, s.version, err = s.load(ctx); err != nil {
		return err
	}
	if refused := refusal(s.version); refused != nil && s.why != finding {
		return refused
	}
	if s.keys, err = bindKeys(s.version.Table, s.spec); err != nil {
		return err
	}
	// Folders are named after partition fields, which keep their names when a column is renamed.
	s.scanner.Root, s.scanner.Spec.Keys = s.version.Root, slices.Concat(s.spec.Keys, s.keys.partitions)
	s.scanner.Staying = s.keys.staying()
	if s.why != finding {
		s.notes = s.memory.of(s.scanner.Search, s.keys)
	}
	s.recorded, s.condemned = map[string]people{}, map[string]bool{}
	for _, taint := range s.history.Taint {
		concerned := peopleOf(taint.Subjects...)
		if concerned == nil {
			concerned = everybody(s.scanner.Search.Matcher)
		}
		ref, ours := strings.CutPrefix(taint.Ref, condemned)
		location := locationOf(s.version, ref)
		if ours {
			s.condemned[location] = true
		}
		s.recorded[location] = s.recorded[location].and(concerned)
	}
	s.reach, s.broken = s.reader.Reach(ctx, s.version, s.version.Snapshots)
	return nil
}

// explain gives a file's error its redacted path.
func (s *survey) explain(err error) error {
	failed, ok := errors.AsType[*table.FileError](err)
	if !ok {
		return err
	}
	obstacle := store.ObstacleFrom(s.scanner.Path(failed.Location), failed.Err)
	if errors.Is(err, fs.ErrNotExist) {
		obstacle = store.Obstacle{Path: obstacle.Path, Cause: "the table needs this file, and it is missing", Remedy: "restore it, or take it out of the table with your own engine"}
	}
	return &obstacle
}

func (s *survey) obstruct(obstacle store.Obstacle) {
	s.findings.Obstacles = append(s.findings.Obstacles, obstacle)
}

func (s *survey) block(location string, concerned people, cause, remedy string) {
	s.obstruct(store.Obstacle{Path: s.scanner.Path(location), Cause: cause, Remedy: remedy, Subjects: concerned.subjects()})
}

func (s *survey) hit(it *item, place format.Place, detail string, found people) {
	if found != nil {
		s.findings.Hits = append(s.findings.Hits, store.Hit{Path: s.scanner.Path(it.Location), Place: place, Detail: detail, Live: it.live, Subjects: store.CountsOf(found.subjects())})
	}
}
