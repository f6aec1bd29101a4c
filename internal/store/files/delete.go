package files

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// task replaces one file.
type task struct {
	Object blob.Object
	Drop   []int64
	Update scan.Update
	Traces []format.Trace
	// Checksum is Hadoop's .crc of the old file, with which Hadoop would reject the new one.
	Checksum *blob.Object
	// Leftovers go first, since they may be what filled the disk.
	Leftovers []blob.Object
}

func (d *dataset) Plan(ctx context.Context, search store.Search) (*store.Plan, error) {
	s, err := d.survey(ctx, search, planning)
	if err != nil {
		return nil, err
	}
	plan := &store.Plan{Findings: s.findings}
	if s.findings.Coverage.Files == 0 && len(s.findings.Obstacles) == 0 {
		plan.Notices = append(plan.Notices, "it has no data files; check that its location is right, and mounted")
	}
	oldVersions := countOldVersions(s.doomed)
	for _, r := range s.rewrites {
		t := task{Object: r.object, Drop: r.Edit.Drop, Update: r.Update, Traces: r.Edit.Traces}
		if checksum, ok := s.sidecars[scan.HadoopChecksum(r.object.Location)]; ok {
			t.Checksum = &checksum
		}
		if len(plan.Tasks) == 0 {
			t.Leftovers = s.leftovers
		}
		spec, err := store.Pack(t)
		if err != nil {
			return nil, err
		}
		plan.Tasks = append(plan.Tasks, store.Task{Path: s.scanner.Path(r.object.Location), Bytes: r.object.Size, Rows: r.Rows, Spec: spec, Succession: r.succession()})
		if r.object.Version == "" {
			plan.Immediate = true
		} else {
			oldVersions++
		}
	}
	plan.Loses = describeLoss(oldVersions)
	return plan, nil
}

func (d *dataset) Run(ctx context.Context, given store.Task) (store.Result, error) {
	t, err := store.Unpack[task](given.Spec)
	if err != nil {
		return nil, err
	}
	if err := d.removeLeftovers(ctx, t.Leftovers); err != nil {
		return nil, err
	}
	replaced, err := d.storage.Replace(ctx, t.Object, func(dst io.Writer) error {
		if err := scan.Rewrite(ctx, d.storage, dst, t.Object, t.Update.In(format.Edit{Drop: t.Drop, Traces: t.Traces})); err != nil || t.Checksum == nil {
			return err
		}
		// Before the switch: Hadoop reads a file that has no checksum, but not one with the wrong one.
		return d.storage.Delete(ctx, *t.Checksum)
	})
	if errors.Is(err, blob.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		return nil, store.ErrStale
	}
	if err != nil {
		return nil, err
	}
	return store.Result(store.VersionOf(replaced)), nil
}

// removeLeftovers passes over those that another erasure is still writing.
func (d *dataset) removeLeftovers(ctx context.Context, leftovers []blob.Object) error {
	for _, leftover := range leftovers {
		if err := d.storage.Delete(ctx, leftover); err != nil && !errors.Is(err, blob.ErrChanged) {
			return err
		}
	}
	return nil
}
