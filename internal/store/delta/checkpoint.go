package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/delta/txlog"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// turnOver is how long a reader who has just listed the log gets to open what it saw there.
const turnOver = 2 * time.Second

// writeCheckpoints leads readers to a checkpoint that stays before any other is replaced or removed.
func (p *purger) writeCheckpoints(ctx context.Context) error {
	if !p.Cut && !p.Supersede {
		return nil
	}
	log, latest, err := p.recheck(ctx)
	if err != nil {
		return err
	}
	newest := p.Floor
	// The commit at a checkpoint's version stays, so it too must be clean. Nobody else writes a
	// checkpoint at a version of ours.
	if p.Supersede || p.Floor > latest.Version {
		if newest, err = p.commitNothing(ctx, latest); err != nil {
			return err
		}
		if log, _, err = p.recheck(ctx); err != nil {
			return err
		}
	}
	last, err := p.writeCheckpoint(ctx, log, newest)
	if err != nil {
		return err
	}
	if err := p.point(ctx, log, last); err != nil {
		return err
	}
	if !p.WritersIdle {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(turnOver):
		}
	}
	if p.Cut && p.Floor != newest {
		_, err = p.writeCheckpoint(ctx, log, p.Floor)
	}
	return err
}

// commitNothing returns the version of a new commit that has no actions.
func (p *purger) commitNothing(ctx context.Context, latest *txlog.Snapshot) (int64, error) {
	info := txlog.CommitInfo{Operation: "PURGE", ReadVersion: &p.Seen, TxnID: uuid.NewString()}
	for range maxCommits {
		if err := latest.CheckWrite(); err != nil {
			return 0, err
		}
		if err := latest.Commit(ctx, info, nil); !errors.Is(err, fs.ErrExist) {
			return latest.Version + 1, err
		}
		if err := latest.CatchUp(ctx); err != nil {
			return 0, err
		}
	}
	return 0, store.ErrStale
}

// writeCheckpoint sees to it that a version has a clean checkpoint, and reads that back: the
// table may soon have no other copy of what it says.
func (p *purger) writeCheckpoint(ctx context.Context, log *txlog.Log, version int64) (last txlog.LastCheckpoint, err error) {
	if version < log.Oldest || version > log.Latest {
		return last, store.ErrStale
	}
	snapshot, err := log.Replay(ctx, version)
	if err != nil {
		return last, err
	}
	if snapshot.Version != version {
		return last, store.ErrStale
	}
	rows := snapshot.Checkpoint(func(location string) bool { return p.forgotten[location] })
	location := txlog.CheckpointLocation(p.root, version)
	write := func(dst io.Writer) error { return txlog.WriteCheckpoint(dst, rows) }
	object, err := p.storage.Stat(ctx, location)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		object, err = p.create(ctx, location, write)
	case err == nil && (object.Size == 0 || p.goes(location)):
		object, err = p.replace(ctx, object, write)
	case err == nil:
		rows = nil // it is somebody else's, and was found clean
	}
	if err != nil {
		return last, err
	}
	last.Version = version
	if err := log.Visit(ctx, object, func(txlog.Action) { last.Size++ }); err != nil {
		return last, err
	}
	if rows != nil && last.Size != int64(len(rows)) {
		return last, errors.New("its new checkpoint does not read back as it was written")
	}
	return last, nil
}

// point moves _last_checkpoint on, unless it names a later checkpoint already.
func (p *purger) point(ctx context.Context, log *txlog.Log, last txlog.LastCheckpoint) error {
	content, err := json.Marshal(last)
	if err != nil {
		return err
	}
	location := txlog.PointerLocation(p.root)
	object, err := p.storage.Stat(ctx, location)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = p.create(ctx, location, blob.Bytes(content))
		return err
	}
	if err != nil {
		return err
	}
	version, err := log.Pointed(ctx, object)
	if err == nil && (version <= last.Version || p.goes(location)) {
		_, err = p.replace(ctx, object, blob.Bytes(content))
	}
	return err
}

func (p *purger) goes(location string) bool {
	return slices.ContainsFunc(p.Entries, func(o blob.Object) bool { return o.Location == location && o.State == blob.Current })
}

func (p *purger) create(ctx context.Context, location string, write func(io.Writer) error) (blob.Object, error) {
	if err := p.dropChecksum(ctx, location); err != nil {
		return blob.Object{}, err
	}
	object, err := p.storage.Create(ctx, location, write)
	if errors.Is(err, fs.ErrExist) {
		return object, store.ErrStale
	}
	return object, err
}

// replace also takes the old object off the list of what goes, unless storage keeps it as an old version.
func (p *purger) replace(ctx context.Context, old blob.Object, write func(io.Writer) error) (blob.Object, error) {
	if err := p.dropChecksum(ctx, old.Location); err != nil {
		return blob.Object{}, err
	}
	object, err := p.storage.Replace(ctx, old, write)
	if err != nil {
		return object, err
	}
	for i, going := range p.Entries {
		if going.Location == old.Location && going.State == blob.Current {
			p.Entries[i].State = blob.Noncurrent
		}
	}
	p.Entries = slices.DeleteFunc(p.Entries, func(o blob.Object) bool { return o.Location == old.Location && o.Version == object.Version })
	return object, nil
}

// dropChecksum removes Hadoop's checksum of an earlier file, with which Hadoop would reject the new one.
func (p *purger) dropChecksum(ctx context.Context, location string) error {
	checksum, err := p.storage.Stat(ctx, scan.HadoopChecksum(location))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return p.storage.Delete(ctx, checksum)
}
