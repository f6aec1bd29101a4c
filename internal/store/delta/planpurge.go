package delta

import (
	"context"
	"slices"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/delta/txlog"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// purgeState is a purge, in the order in which it is carried out.
type purgeState struct {
	// Seen is the latest version that the plan took into account.
	Seen int64
	// Forgotten are the files that no later commit, and no checkpoint of ours, may name.
	Forgotten []string
	Leftovers []blob.Object
	// Supersede is set if a checkpoint goes that readers of the latest version may be using.
	Supersede bool
	// Cut is set if the log is to begin at Floor, with a clean checkpoint.
	Cut   bool
	Floor int64
	// WritersIdle spares the pause in which readers turn to a new checkpoint.
	WritersIdle bool
	Files       []blob.Object
	// Commits are oldest first. Entries are the rest of what goes from the log, and Sidecars go last.
	Commits, Entries, Sidecars []blob.Object
}

func (d *dataset) PlanPurge(ctx context.Context, search store.Search, history store.History) (*store.Purge, error) {
	s, err := d.survey(ctx, search, purging, history)
	if err != nil {
		return nil, err
	}
	// While a live file cannot be read, the old ones may be the only copy of other people's rows.
	if s.liveUnread || slices.ContainsFunc(s.findings.Hits, func(hit store.Hit) bool { return hit.Live }) {
		return &store.Purge{Findings: s.findings}, nil
	}
	floor, cut, err := s.floor(ctx)
	if err != nil {
		return nil, err
	}
	purge := &store.Purge{Loses: s.describeLoss(floor), Taint: s.taints()}
	if purge.Retention, err = s.latest.Retention(); err != nil {
		return nil, err
	}
	state := purgeState{Seen: s.latest.Version, Leftovers: s.leftovers, Files: s.withCompanions(slices.Concat(s.doomed, s.doomedVectors()))}
	for location, f := range s.files {
		if f.forgotten() {
			state.Forgotten = append(state.Forgotten, location)
		}
	}
	if s.pastGrace(floor) {
		if err := s.planCleanup(ctx, &state, floor, cut); err != nil {
			return nil, err
		}
	}
	if purge.Findings = s.findings; len(state.Leftovers)+len(state.Files)+len(state.Commits)+len(state.Entries)+len(state.Sidecars) > 0 {
		purge.State, err = store.Pack(state)
	}
	return purge, err
}

// doomedVectors returns the files of deletion vectors that only forgotten data files have used.
func (s *survey) doomedVectors() []blob.Object {
	needed := map[string]bool{}
	for _, f := range s.files {
		for _, vector := range f.vectors {
			needed[vector] = needed[vector] || !f.forgotten()
		}
	}
	return slices.DeleteFunc(slices.Clone(s.listed), func(o blob.Object) bool {
		isNeeded, used := needed[o.Location]
		return !used || isNeeded || !isVector(o.Location)
	})
}

// withCompanions adds what would stand in for a file once it is deleted: its old versions, its
// delete markers, and Hadoop's checksum of it.
func (s *survey) withCompanions(objects []blob.Object) []blob.Object {
	chosen, whole := map[blob.Object]bool{}, map[string]bool{}
	for _, object := range objects {
		if chosen[object] = true; object.State == blob.Current {
			whole[object.Location], whole[scan.HadoopChecksum(object.Location)] = true, true
		}
	}
	for _, object := range s.listed {
		if whole[object.Location] && !chosen[object] && object.State != blob.Upload {
			objects = append(objects, object)
		}
	}
	return objects
}

// pastGrace reports whether the commits below floor can go. A slow writer that finds a version
// missing writes it again, below our checkpoint, and its rows are lost.
func (s *survey) pastGrace(floor int64) bool {
	var newest *logEntry
	for i, e := range s.entries {
		if e.Kind == txlog.Commit && e.State == blob.Current && e.To < floor && (newest == nil || e.Modified.After(newest.Modified)) {
			newest = &s.entries[i]
		}
	}
	if newest == nil || s.history.WritersIdle || !s.young(newest.Object) {
		return true
	}
	s.wait(newest.Object, nil, "the log cannot be cleaned while a writer that began before this commit may still be running")
	return false
}

// planCleanup chooses what goes from the log: all that is below floor, and what is tainted above it.
func (s *survey) planCleanup(ctx context.Context, state *purgeState, floor int64, cut bool) error {
	tainted := s.taintedEntries()
	goes := func(e logEntry) bool {
		return tainted[e.Object] || cut && e.From >= 0 && (e.To < floor || e.Kind == txlog.Compaction && e.From <= floor)
	}
	state.Cut, state.Floor, state.WritersIdle = cut, floor, s.history.WritersIdle
	used, needed := map[string]bool{}, map[string]bool{}
	for _, e := range s.entries {
		if e.Kind != txlog.CheckpointPart || e.State != blob.Current {
			continue
		}
		for _, sidecar := range e.sidecars {
			used[sidecar], needed[sidecar] = true, needed[sidecar] || !goes(e)
		}
		state.Supersede = state.Supersede || goes(e) && e.To >= floor
	}

	for _, e := range s.entries {
		current := e.State == blob.Current
		switch {
		case !current && e.State != blob.Noncurrent:
		case current && e.Kind == txlog.Sidecar && used[e.Location]:
			if !needed[e.Location] {
				state.Sidecars = append(state.Sidecars, e.Object)
			}
		case !goes(e):
		case current && e.Kind == txlog.Commit:
			state.Commits = append(state.Commits, e.Object)
		case current && e.From < 0 && e.Kind != txlog.Pointer && s.young(e.Object) && !s.history.WritersIdle:
			s.wait(e.Object, nil, "it describes them and is not yet part of the log, but it may be a write in flight")
		default:
			state.Entries = append(state.Entries, e.Object)
		}
	}
	for _, objects := range []*[]blob.Object{&state.Commits, &state.Entries, &state.Sidecars} {
		var err error
		if *objects, err = s.unlocked(ctx, s.withCompanions(*objects)); err != nil {
			return err
		}
	}
	return nil
}

// unlocked leaves out the locations at which storage will not let some version go, and records them.
func (s *survey) unlocked(ctx context.Context, objects []blob.Object) ([]blob.Object, error) {
	free, err := scan.Each(ctx, objects, func(object blob.Object) bool { return s.storage.Protection(ctx, object) == nil })
	held := map[string]bool{}
	for i, object := range objects {
		if err == nil && !free[i] && s.locked(ctx, object, nil) {
			held[object.Location] = true
		}
	}
	return slices.DeleteFunc(objects, func(o blob.Object) bool { return held[o.Location] }), err
}
