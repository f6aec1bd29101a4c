package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/expunge-dev/expunge/internal/blob/local"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/files"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

// folder is a real dataset of Parquet files, whose ids are negative unless they are planted.
type folder struct {
	testing.TB
	*Engine
	imported int64
}

func newFolder(t testing.TB) *folder {
	dataset := datamap.Dataset{Name: "t", Approved: true}
	dataset.Location, dataset.Keys = t.TempDir(), []format.Key{{Path: format.Path{Names: []string{"id"}}, Kind: "id"}}
	f := &folder{TB: t, Engine: &Engine{
		Open: func(spec store.Spec) store.Dataset { return files.Open(local.Disk{}, spec) }, Executor: Goroutines(2), Watcher: unwatched{}, Now: time.Now,
		Map: &datamap.Map{State: t.TempDir(), Database: postgres.ForLedger(t), Secrets: t.TempDir(), Datasets: []datamap.Dataset{dataset}, Kinds: map[string]match.Kind{"id": {Name: "id", Type: match.Integer}}},
	}}
	t.Cleanup(func() { f.Close() })
	return f
}

func (f *folder) check(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

func (f *folder) write(name string, first, rows int64) {
	type row struct {
		ID int64 `parquet:"id"`
	}
	content := make([]row, rows)
	for i := range content {
		content[i].ID = first - int64(i)
	}
	f.check(parquet.WriteFile(filepath.Join(f.Map.Datasets[0].Location, name+".parquet"), content))
}

// importUpTo suppresses the ids from 1.
func (f *folder) importUpTo(last int64) {
	for f.imported < last {
		intakes := make([]Intake, min(last-f.imported, 1_000_000))
		for i := range intakes {
			f.imported++
			intakes[i].Identifiers = []match.Identifier{{Kind: "id", Value: strconv.FormatInt(f.imported, 10)}}
		}
		_, err := f.Import(f.Context(), intakes, func(*Import) error { return nil })
		f.check(err)
	}
}

// sweep starts as a new process does.
func (f *folder) sweep(options SweepOptions) *Sweep {
	f.check(f.Close())
	f.ledger = nil
	sweep, err := f.Sweep(f.Context(), options)
	f.check(err)
	return sweep
}

func TestALongListIsSweptFromItsSnapshotAndWhatCameAfter(t *testing.T) {
	f := newFolder(t)
	f.write("clean", -1, 100)
	f.importUpTo(33_000)
	if sweep := f.sweep(SweepOptions{}); !sweep.Clean {
		t.Fatalf("the sweep found %v", sweep.Returned)
	}
	if snapshots, _ := filepath.Glob(filepath.Join(f.Map.State, "*.snapshot")); len(snapshots) != 1 {
		t.Fatalf("the snapshots are %v", snapshots)
	}
	f.importUpTo(33_001)
	f.write("back", 33_002, 3)
	for _, full := range []bool{false, true} {
		if sweep := f.sweep(SweepOptions{Full: full}); !slices.Equal(sweep.Returned, []string{"imported person 33001", "imported person 33000"}) {
			t.Errorf("the sweep found %v", sweep.Returned)
		}
	}
}

func TestTheEndOfADutySupersedesNoCertificate(t *testing.T) {
	f := newFolder(t)
	dataset := &f.Map.Datasets[0]
	dataset.Retain = &datamap.Term{Why: "VAT", For: 30 * day}
	dataset.Anonymize = []format.Replacement{{Path: format.Path{Names: []string{"name"}}, With: format.Null}}
	write := func() {
		f.check(os.WriteFile(filepath.Join(dataset.Location, "a.csv"), []byte("id,name\n1,Ann\n"), 0o666))
	}
	write()
	plan, err := f.Plan(t.Context(), []Intake{{Identifiers: []match.Identifier{{Kind: "id", Value: "1"}}}}, Options{Force: true})
	f.check(err)
	_, err = f.Erase(t.Context(), plan)
	f.check(err)
	f.Now = func() time.Time { return time.Now().Add(40 * day) }
	if sweep := f.sweep(SweepOptions{}); !sweep.Clean || sweep.Datasets[0].Pending != 1 {
		t.Errorf("before the run that deletes the row, the sweep found %v", sweep.Returned)
	}
	if write(); f.sweep(SweepOptions{}).Clean {
		t.Error("the sweep missed a row that has its name again")
	}
}

func BenchmarkSweep(b *testing.B) {
	f := newFolder(b)
	for n := range int64(8) {
		f.write(fmt.Sprint(n), -1-n*500_000, 500_000)
	}
	for _, listed := range []int64{1_000, 1_000_000, 10_000_000} {
		for _, files := range []string{"new", "seen"} {
			b.Run(fmt.Sprintf("%d listed, files %s", listed, files), func(b *testing.B) {
				f.importUpTo(listed)
				f.sweep(SweepOptions{})
				for b.Loop() {
					if files == "new" {
						f.check(f.update(b.Context(), (*ledger.Tx).ForgetAllSeen))
					}
					if sweep := f.sweep(SweepOptions{}); !sweep.Clean || sweep.Identifiers != listed {
						b.Fatalf("the sweep is %+v", sweep)
					}
				}
			})
		}
	}
}
