package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/delta/txlog"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// maxCommits is how many versions we try for, when other writers keep taking them first.
const maxCommits = 100

func (d *dataset) Commit(ctx context.Context, plan *store.Plan, results []store.Result) error {
	var state planState
	if err := json.Unmarshal(plan.State, &state); err != nil {
		return err
	}
	var outcomes []outcome
	for _, result := range results {
		var o outcome
		if result == nil {
			continue
		}
		if err := json.Unmarshal(result, &o); err != nil {
			return err
		}
		outcomes = append(outcomes, o)
	}
	// Asked before the log is read, so that other writers have no longer to take our version.
	missing, err := d.anyMissing(ctx, outcomes)
	if err != nil {
		return err
	}
	_, snapshot, err := d.latest(ctx)
	if err != nil {
		return err
	}
	checked := state.Version
	for range maxCommits {
		for ; checked < snapshot.Version; checked++ {
			info, err := snapshot.Info(ctx, checked+1)
			if vanished(err) {
				return store.ErrStale // and whether our files are in use can no longer be told
			}
			if err != nil || info.TxnID == state.TxnID {
				return err
			}
		}
		if len(outcomes) < len(results) {
			return d.discard(ctx, outcomes, store.ErrAbandoned)
		}
		if missing || conflicts(snapshot, state, outcomes) {
			return d.discard(ctx, outcomes, store.ErrStale)
		}
		info, actions := deletion(state, outcomes)
		if err := snapshot.Commit(ctx, info, actions); !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := snapshot.CatchUp(ctx); err != nil {
			return err
		}
	}
	return d.discard(ctx, outcomes, store.ErrStale)
}

// anyMissing reports whether a file that the tasks wrote is not there: a VACUUM has taken it for
// an orphan, or a worker reaches other storage than we do. To commit it would lose its rows.
func (d *dataset) anyMissing(ctx context.Context, outcomes []outcome) (bool, error) {
	errs, err := scan.Each(ctx, writtenBy(outcomes), func(object blob.Object) error {
		_, err := d.storage.Stat(ctx, object.Location)
		return err
	})
	if slices.ContainsFunc(errs, vanished) {
		return true, nil
	}
	return false, cmp.Or(err, cmp.Or(errs...))
}

func writtenBy(outcomes []outcome) (written []blob.Object) {
	for _, o := range outcomes {
		written = append(written, o.Written...)
	}
	return written
}

// conflicts reports whether the table has changed in a way that the plan did not allow for.
// Appends are no conflict: the purge and the verification look at what they bring.
func conflicts(snapshot *txlog.Snapshot, state planState, outcomes []outcome) bool {
	same := func(a, b any) bool {
		left, _ := json.Marshal(a)
		right, _ := json.Marshal(b)
		return slices.Equal(left, right)
	}
	if snapshot.Version < state.Version || !same(snapshot.Protocol, state.Protocol) || !sameTable(snapshot.Metadata, state.Metadata) {
		return true
	}
	return slices.ContainsFunc(outcomes, func(o outcome) bool {
		now := snapshot.Live[txlog.Locate(snapshot.Root, o.Old.Path)]
		return now == nil || now.Path != o.Old.Path || now.Vector.ID() != o.Old.Vector.ID() || !reflect.DeepEqual(now.BaseRowID, o.Old.BaseRowID)
	})
}

// sameTable passes over the metadata that an append may change, such as an identity column's high-water mark.
func sameTable(a, b *txlog.Metadata) bool {
	left, leftErr := a.Schema()
	right, rightErr := b.Schema()
	return leftErr == nil && rightErr == nil && a.ID == b.ID && maps.Equal(a.Configuration, b.Configuration) && reflect.DeepEqual(left.Columns(), right.Columns())
}

// deletion returns our commit. Unlike other engines' it has no predicate, and its removes no statistics.
func deletion(state planState, outcomes []outcome) (txlog.CommitInfo, []txlog.Action) {
	var deleted, updated, copied int64
	for _, o := range outcomes {
		deleted, updated, copied = deleted+o.Deleted, updated+o.Updated, copied+o.Copied
	}
	var actions []txlog.Action
	for _, o := range outcomes {
		old := o.Old
		actions = append(actions, txlog.Action{Remove: &txlog.File{
			Path: old.Path, PartitionValues: old.PartitionValues, Size: old.Size, ExtendedFileMetadata: new(true), DataChange: deleted+updated > 0,
			DeletionTimestamp: new(time.Now().UnixMilli()), Vector: old.Vector, BaseRowID: old.BaseRowID, DefaultRowCommitVersion: old.DefaultRowCommitVersion,
		}})
		if o.New != nil {
			o.New.DataChange = deleted+updated > 0
			actions = append(actions, txlog.Action{Add: o.New})
		}
		for _, change := range o.Changes {
			actions = append(actions, txlog.Action{Change: change})
		}
	}
	metrics := map[string]string{"numDeletedRows": strconv.FormatInt(deleted, 10), "numCopiedRows": strconv.FormatInt(copied, 10)}
	operation := "DELETE"
	if updated > 0 {
		metrics["numUpdatedRows"] = strconv.FormatInt(updated, 10)
	}
	if updated > 0 && deleted == 0 {
		operation = "UPDATE"
	}
	return txlog.CommitInfo{Operation: operation, ReadVersion: &state.Version, Metrics: metrics, TxnID: state.TxnID}, actions
}

// discard removes the files of a commit that is known not to have been made, and returns why.
func (d *dataset) discard(ctx context.Context, outcomes []outcome, why error) error {
	_ = scan.Remove(ctx, d.storage, writtenBy(outcomes)) // a purge removes any that stays and holds somebody
	return why
}
