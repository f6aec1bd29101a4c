package delta_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/delta"
	"github.com/expunge-dev/expunge/internal/store/delta/txlog"
	"github.com/expunge-dev/expunge/internal/store/storetest"
)

// watched tells a test of each file that is about to be created or opened.
type watched struct {
	blob.Storage
	creating, opening func(location string)
}

func (w watched) Create(ctx context.Context, location string, write func(io.Writer) error) (blob.Object, error) {
	if w.creating != nil {
		w.creating(location)
	}
	return w.Storage.Create(ctx, location, write)
}

func (w watched) Open(ctx context.Context, object blob.Object) (blob.Reader, error) {
	if w.opening != nil {
		w.opening(object.Location)
	}
	return w.Storage.Open(ctx, object)
}

func TestOurCommitNamesNobody(t *testing.T) {
	tb := newTable(t).withChangeFeed().filled()
	must(eraser().Delete(t.Context(), tb.open()))(t)
	if commit := contents(t, tb.Root)[txlog.CommitLocation(tb.Root, 3)]; commit == "" || strings.Contains(commit, fmt.Sprint(person)) {
		t.Errorf("the commit is %s", commit)
	}
	var greatest []string
	for _, add := range tb.latest().Live {
		greatest = append(greatest, fmt.Sprint(txlog.ParseStats(add.Stats).Max.Get([]string{"user_id"})))
	}
	if slices.Sort(greatest); !slices.Equal(greatest, []string{"1039", fmt.Sprint(person - 1), fmt.Sprint(person - 1)}) {
		t.Errorf("the files' maximums are %v", greatest)
	}
}

func TestLosingAVersionToAnAppendTriesTheNext(t *testing.T) {
	tb := newTable(t).filled()
	racing := watched{Storage: tb.Storage, creating: func(location string) {
		if location == txlog.CommitLocation(tb.Root, 3) {
			tb.append([]storetest.Row{lateRow})
		}
	}}
	e, dataset := eraser(), delta.Open(racing, tb.spec)
	check(t, e.Apply(t.Context(), dataset, must(dataset.Plan(t.Context(), e.Search))(t)))
	storetest.WantRows(t, tb.fixture(), append(storetest.Without(person), lateRow))
}

func TestConflictsCommitNothingAndLeaveNoFiles(t *testing.T) {
	for name, change := range map[string]func(*table) []txlog.Action{
		"file removed": func(tb *table) []txlog.Action { return []txlog.Action{{Remove: tb.added(0)}} },
		"deletion vector added": func(tb *table) []txlog.Action {
			add := *tb.added(0)
			add.Vector = &txlog.Vector{StorageType: "i", PathOrInlineDV: "00000"}
			return []txlog.Action{{Add: &add}, {Remove: tb.added(0)}}
		},
		"made append-only": func(tb *table) []txlog.Action {
			metadata := tb.latest().Metadata
			metadata.Configuration["delta.appendOnly"] = "true"
			return []txlog.Action{{Metadata: metadata}}
		},
		"protocol upgraded": func(*table) []txlog.Action {
			return []txlog.Action{{Protocol: &txlog.Protocol{MinReaderVersion: 2, MinWriterVersion: 5}}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			tb, e := newTable(t).filled(), eraser()
			plan := must(tb.open().Plan(t.Context(), e.Search))(t)
			var lines []string
			for _, action := range change(tb) {
				lines = append(lines, line(t, action))
			}
			tb.commit(lines...)
			before := contents(t, tb.Root)
			if err := e.Apply(t.Context(), tb.open(), plan); !errors.Is(err, store.ErrStale) || !maps.Equal(before, contents(t, tb.Root)) {
				t.Errorf("got %v, want a stale plan and no change", err)
			}
		})
	}
}

func TestACopyThatWasVacuumedIsNotCommitted(t *testing.T) {
	tb := newTable(t).filled()
	dataset, before := tb.open(), contents(t, tb.Root)
	plan := must(dataset.Plan(t.Context(), eraser().Search))(t)
	var results []store.Result
	for _, task := range plan.Tasks {
		results = append(results, must(dataset.Run(t.Context(), task))(t))
	}
	check(t, os.Remove(plan.Tasks[0].Succession.Copy))
	if err := dataset.Commit(t.Context(), plan, results); !errors.Is(err, store.ErrStale) || !maps.Equal(before, contents(t, tb.Root)) {
		t.Errorf("got %v, want a stale plan and no change", err)
	}
}

func TestCommittingTwiceKeepsTheCommittedFiles(t *testing.T) {
	tb, e := newTable(t).filled(), eraser()
	plan := must(tb.open().Plan(t.Context(), e.Search))(t)
	for range 2 {
		check(t, e.Apply(t.Context(), tb.open(), plan))
	}
	if storetest.WantRows(t, tb.fixture(), storetest.Without(person)); tb.log().Latest != 3 {
		t.Errorf("the table is at version %d", tb.log().Latest)
	}
}

func TestRowsKeepTheirIDsThroughTwoErasures(t *testing.T) {
	tb := newTable(t).with(map[string]string{
		"delta.enableRowTracking": "true", "delta.rowTracking.materializedRowIdColumnName": "_id", "delta.rowTracking.materializedRowCommitVersionColumnName": "_version",
	}, "rowTracking", "domainMetadata").filled()
	for _, id := range []int64{person, 1003} {
		e := eraser()
		e.Search = storetest.ForUsers(format.Locate, id)
		check(t, e.Erase(t.Context(), tb.open()))
	}
	type tracked struct {
		Row     int64  `parquet:"row"`
		ID      *int64 `parquet:"_id"`
		Version *int64 `parquet:"_version"`
	}
	rows := readLive[tracked](tb)
	for _, r := range rows { // as appended, a row's id is its number, and its version its batch
		if r.ID == nil || *r.ID != r.Row || *r.Version != r.Row/100 {
			t.Fatalf("row %d has lost its id or version", r.Row)
		}
	}
	fresh := map[int64]bool{}
	for _, add := range tb.latest().Live {
		for n := range txlog.ParseStats(add.Stats).NumRecords {
			fresh[*add.BaseRowID+n] = true
		}
	}
	ids := slices.Sorted(maps.Keys(fresh))
	settings := tb.latest().Settings()
	if mark := settings[len(settings)-1].Domain.Configuration; len(ids) != len(rows) || ids[0] < 300 || mark != fmt.Sprintf(`{"rowIdHighWaterMark":%d}`, ids[len(ids)-1]) {
		t.Errorf("%d rows have %d fresh ids from %d, under the mark %s", len(rows), len(ids), ids[0], mark)
	}
}

func TestInCommitTimestampsNeverGoBack(t *testing.T) {
	tb := newTable(t).with(map[string]string{"delta.enableInCommitTimestamps": "true"}, "inCommitTimestamp").filled()
	ahead := time.Now().Add(time.Hour).UnixMilli()
	tb.commit(fmt.Sprintf(`{"commitInfo":{"inCommitTimestamp":%d}}`, ahead))
	tb.erase()
	if first := string(tb.actions(5)[0].CommitInfo); !strings.Contains(first, fmt.Sprintf(`"inCommitTimestamp":%d`, ahead+2)) {
		t.Errorf("two commits after %d, the first action is %s", ahead, first)
	}
}

func TestPurgeAfterDeleteReadsNoDataFileAgain(t *testing.T) {
	tb, e := newTable(t).filled(), eraser()
	var opened atomic.Int64
	dataset := delta.Open(watched{Storage: tb.Storage, opening: func(location string) {
		if filepath.Dir(location) == tb.Root {
			opened.Add(1)
		}
	}}, tb.spec)
	must(e.Delete(t.Context(), dataset))(t)
	opened.Store(0)
	must(e.Purge(t.Context(), dataset))(t)
	byPurge := opened.Swap(0)
	must(dataset.Find(t.Context(), e.Search))(t)
	if byPurge != 0 || opened.Load() != 3 {
		t.Errorf("the purge opened %d data files, and the verification %d of 3", byPurge, opened.Load())
	}
}
