package iceberg

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/iceberg/meta"
	"github.com/expunge-dev/expunge/internal/store/iceberg/table"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// reaper picks the objects that a purge deletes once its expiry is committed.
type reaper struct {
	*survey
	expiry expiry
	owner  *ownership
	// kept has the locations that the table will still need.
	kept   func(location string) bool
	doomed map[*item]people
}

func (s *survey) reap(ctx context.Context, e expiry) (*reaper, error) {
	owner, err := s.ownership(ctx)
	if err != nil {
		return nil, err
	}
	r := &reaper{survey: s, expiry: e, owner: owner, doomed: map[*item]people{}}
	if err := r.findKept(ctx); err != nil {
		return nil, err
	}
	for _, location := range slices.Sorted(maps.Keys(s.at)) {
		r.consider(ctx, location)
	}
	for it, whose := range maps.Clone(r.doomed) {
		if it.State != blob.Current {
			continue
		}
		for _, checksum := range s.at[scan.HadoopChecksum(it.Location)] {
			r.doomed[checksum] = whose
		}
		// A partition's folder can spell any of their values. It goes only if it is left empty.
		for dir := blob.Dir(it.Location); strings.Contains(blob.Base(dir), "=") && dir != s.version.Root; dir = blob.Dir(dir) {
			for _, folder := range slices.Concat(s.at[dir], s.at[dir+"/"]) {
				if folder.State == blob.Folder {
					r.doomed[folder] = whose
				}
			}
		}
	}
	return r, nil
}

func (r *reaper) findKept(ctx context.Context) error {
	v := r.version
	reach, err := r.reader.Reach(ctx, v, slices.DeleteFunc(slices.Clone(v.Snapshots), func(s *meta.Snapshot) bool { return r.expiry.Snapshots[s.ID] }))
	if err != nil {
		return err
	}
	for _, statistics := range v.AllStatistics() {
		reach.Statistics[v.Locate(statistics.Path)] = !r.expiry.Statistics[statistics.Snapshot]
	}
	for _, h := range r.heads {
		for _, f := range slices.Concat(h.Data, h.Deletes) {
			reach.Files[f.Location] = &f.File
			if st, _ := r.stainAt(f.In.Location); st.clean() {
				reach.Manifests[f.In.Location] = true
			}
		}
	}
	r.kept = func(location string) bool {
		return reach.Has(location) || r.expiry.empty() && location == v.Locate(v.Path)
	}
	return nil
}

// consider dooms the stained versions at a location, or all of them if the current one goes.
func (r *reaper) consider(ctx context.Context, location string) {
	var whole people
	if current := r.current(location); current != nil {
		whole = r.verdict(ctx, current)
	} else {
		whole = r.recorded[location]
		for _, it := range r.at[location] {
			whole = whole.and(it.all())
		}
	}
	locked := false
	for _, state := range []blob.State{blob.Noncurrent, blob.Current, blob.Marker, blob.Folder, blob.Leftover, blob.Upload} {
		for _, it := range r.at[location] {
			if it.State != state {
				continue
			}
			whose, goes := whole, whole != nil
			switch _, young := r.young(it); state {
			case blob.Noncurrent:
				if whose = whose.and(it.all()); !withinAny(folders(r.version), location) {
					whose = r.leaveOutside(it)
				}
				goes = whose != nil
			case blob.Marker:
				goes = goes && !locked // or the version behind it would come back
			case blob.Leftover:
				goes = true
			case blob.Upload:
				goes = !young
			}
			if goes && (state == blob.Current || state == blob.Noncurrent) && r.scanner.Locked(ctx, &r.findings, it.Object, whose.subjects()) {
				locked = true
			} else if goes {
				r.doomed[it] = whose
			}
		}
	}
}

// verdict returns those for whose sake a current file goes, or nobody if it stays.
func (r *reaper) verdict(ctx context.Context, it *item) people {
	whose := it.all().and(r.recorded[it.Location])
	if r.reach.Has(it.Location) && whose == nil {
		whose = r.expiry.whose // as in any expiry, a file goes with the last snapshot that had it
	}
	if whose == nil || r.kept(it.Location) {
		return nil
	}
	until, young := r.young(it)
	switch {
	case !withinAny(folders(r.version), it.Location):
		return r.leaveOutside(it)
	case it.place == store.MarkerFiles && (it.named == nil || r.scanner.Declared(it.Object)):
		return r.leave(it, "it is not data, but it names them", "edit, rename or remove the file", time.Time{})
	case it.place == store.MarkerFiles && strings.HasSuffix(it.Location, ".crc"):
	case r.isNumberedCommit(it.Location) && young && !r.history.WritersIdle:
		return r.leave(it, "it describes them, but a slow writer would commit this version again if it were gone", "wait for it to outlive writer_grace, or stop the writers and use --purge-now", until)
	case r.owner.mayBeAnothers(ctx, it.Location):
		return r.leave(it, "it holds or describes them, but another table may own it", "delete it yourself if none does", time.Time{})
	case young && !r.owner.committed[it.Location] && !table.IsOurs(it.Location):
		return r.leave(it, "it holds or describes them, but is too new to be sure that no writer is about to commit it", "wait for it to outlive writer_grace, or delete it yourself", until)
	}
	return whose
}

// leave returns nobody. What is only suspected, or only in the way, holds nothing open if it cannot go.
func (r *reaper) leave(it *item, cause, remedy string, until time.Time) people {
	if it.sure != nil {
		r.obstruct(store.Obstacle{Path: r.scanner.Path(it.Location), Cause: cause, Remedy: remedy, Until: until, Subjects: it.sure.subjects()})
	}
	return nil
}

func (r *reaper) leaveOutside(it *item) people {
	return r.leave(it, "it holds or describes them, but is outside the table's folders, where something else may need it",
		"delete it and its old versions yourself, or map its folder as a dataset", time.Time{})
}

// isNumberedCommit reports whether creating that file is what commits a version of the table.
func (d *dataset) isNumberedCommit(location string) bool {
	_, numbered := meta.Version(blob.Base(location))
	return numbered && d.spec.Store == nil
}
