package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/iceberg/catalog"
	"github.com/expunge-dev/expunge/internal/store/iceberg/meta"
	"github.com/expunge-dev/expunge/internal/store/iceberg/table"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// purgeState is what Purge needs of its plan. It is enough to go on with if others have committed since.
type purgeState struct {
	Table  string
	Expiry expiry
	// Seen has the snapshots that the plan looked at, and Stained the locations that none may keep.
	Seen    map[int64]bool
	Stained map[string]bool
	// Blank has the clean live files whose entries show somebody in their bounds all the same.
	Blank  map[string]bool
	Doomed []blob.Object
	// Listed has the metadata files that the plan looked at. Later ones go too, if LaterToo is set.
	Listed   map[string]bool
	LaterToo bool
}

func (d *dataset) PlanPurge(ctx context.Context, search store.Search, history store.History) (*store.Purge, error) {
	s, err := d.survey(ctx, search, purging, history)
	if err != nil {
		return nil, err
	}
	v, e := s.version, s.planExpiry()
	purge := &store.Purge{Loses: s.describeLoss(e, s.countOldVersions()), Retention: retention(v)}
	if slices.ContainsFunc(s.items, func(it *item) bool { return it.live && it.err != nil }) {
		purge.Findings = s.findings // which name the file. What it replaced may be the only way to repair it
		return purge, nil
	}
	if until := s.gapSettles(e); v.CanAdopt && !history.WritersIdle && until.After(time.Now()) {
		s.obstruct(store.Obstacle{
			Cause: "a writer may still be working from the snapshot before those that must expire", Until: until, Subjects: e.whose.subjects(),
			Remedy: "wait for them to outlive writer_grace, or stop the writers and use --purge-now",
		})
		purge.Findings = s.findings
		return purge, nil
	}
	r, err := s.reap(ctx, e)
	if err != nil {
		return nil, s.explain(err)
	}
	state := s.purgeState(e)
	for _, it := range s.items {
		whose, doomed := r.doomed[it]
		if doomed {
			state.Doomed = append(state.Doomed, it.Object)
		}
		ref := refOf(v, it.Location)
		if r.owner.committed[it.Location] {
			ref = condemned + ref
		}
		// Taint goes by location, and what is current there may be innocent of an old version.
		superseded := it.State != blob.Current && s.current(it.Location) != nil
		if whose = whose.and(it.sure); whose != nil && it.place != "" && it.place != store.MarkerFiles && !superseded {
			purge.Taint = append(purge.Taint, store.Taint{Ref: ref, Subjects: whose.subjects()})
		}
	}
	if purge.Findings = s.findings; !e.empty() || state.Doomed != nil {
		purge.State, err = json.Marshal(state)
	}
	return purge, err
}

func (s *survey) purgeState(e expiry) purgeState {
	v := s.version
	state := purgeState{
		Table: v.UUID, Expiry: e, Seen: map[int64]bool{}, Stained: map[string]bool{}, Blank: map[string]bool{}, Listed: map[string]bool{v.Locate(v.Path): true},
		LaterToo: !e.empty() && (s.spec.Store != nil || s.history.WritersIdle || s.spec.WriterGrace == 0),
	}
	for _, snapshot := range v.Snapshots {
		state.Seen[snapshot.ID] = true
	}
	for _, earlier := range v.MetadataLog {
		state.Listed[v.Locate(earlier.Path)] = true
	}
	for _, it := range s.items {
		if !it.clean() && s.needed(it) {
			state.Stained[it.Location] = true
		}
	}
	for _, h := range s.heads {
		for _, f := range slices.Concat(h.Data, h.Deletes) {
			if state.Stained[f.In.Location] && s.inBounds(&f.File) != nil {
				state.Blank[f.Location] = true
			}
		}
	}
	return state
}

func (d *dataset) Purge(ctx context.Context, purge *store.Purge) error {
	var state purgeState
	if err := json.Unmarshal(purge.State, &state); err != nil {
		return err
	}
	tx, err := d.begin(ctx, state.Table)
	if err != nil {
		return err
	}
	p := &purger{transaction: tx, purgeState: state}
	if err := tx.commit(ctx, p.expired, func(draft *table.Draft) error { return p.draft(ctx, draft) }); err != nil {
		_ = tx.remove(ctx, tx.spare(ctx)) // the next purge removes what stays, if it matters
		return err
	}
	later, err := table.Each(ctx, p.later, func(location string) ([]blob.Object, error) {
		versions, err := d.storage.List(ctx, location)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return slices.DeleteFunc(versions, func(o blob.Object) bool { return o.Location != location }), err
	})
	if err != nil {
		return err
	}
	return tx.remove(ctx, slices.Concat(state.Doomed, slices.Concat(later...), tx.spare(ctx)))
}

// purger carries out one purge.
type purger struct {
	*transaction
	purgeState
	// later are the lists and metadata files that others have written since the plan, and that go with the rest.
	later []string
}

func (p *purger) expired(v *catalog.Version) bool {
	return !slices.ContainsFunc(v.Snapshots, func(s *meta.Snapshot) bool { return p.Expiry.Snapshots[s.ID] }) &&
		!slices.ContainsFunc(v.AllStatistics(), func(s meta.Statistics) bool { return p.Expiry.Statistics[s.Snapshot] })
}

// draft expires the plan's snapshots, and those that have since been made on top of a stained manifest.
func (p *purger) draft(ctx context.Context, draft *table.Draft) error {
	v, change := draft.Base, &draft.Change
	change.Expire, change.Unlist, p.later = map[int64]bool{}, maps.Clone(p.Expiry.Statistics), nil
	for _, snapshot := range v.Snapshots {
		expires := p.Expiry.Snapshots[snapshot.ID]
		if !p.Seen[snapshot.ID] {
			listed, err := p.reader.Listed(ctx, v, snapshot)
			if err != nil {
				return err
			}
			if expires = slices.ContainsFunc(listed, func(m meta.Listed) bool { return p.Stained[v.Locate(m.Path)] }); expires {
				p.later = append(p.later, v.Locate(snapshot.ManifestList))
			}
		}
		if expires {
			change.Expire[snapshot.ID], change.Unlist[snapshot.ID] = true, true
		}
	}
	for id, staged := range unpublished(v) {
		if staged && change.Expire[id] && !p.Seen[id] {
			return store.ErrStale
		}
	}
	var moving []string
	for name, ref := range v.Refs {
		switch {
		case !change.Expire[ref.Snapshot] && ref.IsTag():
		case p.moves(ref):
			moving = append(moving, name)
		case slices.Contains(p.Expiry.Tags, name):
			change.Drop = append(change.Drop, name)
		default:
			return store.ErrStale
		}
	}
	for _, refs := range bySnapshot(v, moving) {
		if err := p.advance(ctx, draft, refs); err != nil {
			return err
		}
	}
	if v.CanAdopt {
		change.Adopt = adoptions(v, change.Expire, change.Add)
	} else if len(stranded(v, change.Expire)) > 0 {
		return store.ErrStale
	}
	for _, earlier := range append(slices.Clone(v.MetadataLog), meta.MetadataLogItem{Path: v.Path}) {
		if location := v.Locate(earlier.Path); p.LaterToo && !p.Listed[location] {
			p.later = append(p.later, location, scan.HadoopChecksum(location))
		}
	}
	p.later = slices.DeleteFunc(p.later, func(location string) bool { return !withinAny(folders(v), location) })
	going := map[string]bool{}
	for _, location := range p.later {
		going[location] = true
	}
	for _, object := range p.Doomed {
		going[object.Location] = true
	}
	change.Forget = func(path string) bool { return going[v.Locate(path)] }
	return nil
}

// advance moves refs to a snapshot with the same files, if theirs expires or a streaming writer's last one does.
func (p *purger) advance(ctx context.Context, draft *table.Draft, refs []string) error {
	v := draft.Base
	head := v.Refs[refs[0]].Snapshot
	expires, lost := draft.Change.Expire[head], lostProgress(v.Table, head, draft.Change.Expire)
	if !expires && lost == nil {
		return nil
	}
	state, err := p.reader.State(ctx, v, v.Snapshot(head))
	if err != nil {
		return err
	}
	if expires && slices.ContainsFunc(slices.Concat(state.Data, state.Deletes), func(f *table.File) bool { return p.Stained[f.Location] }) {
		return store.ErrStale // it was rolled back to where they are
	}
	next := draft.Begin(state)
	for _, m := range state.Manifests {
		if !expires || !p.Stained[m.Location] {
			next.Keep(m)
		} else if err := next.Write(ctx, m.SpecID, m.Partition, p.scrubbed(v, m)); err != nil {
			return err
		}
	}
	for i, writer := range lost {
		if i > 0 { // a summary has room for one writer of each sort
			if err := next.Finish(ctx, "delete", refs); err != nil {
				return err
			}
			next = next.Repeat()
		}
		maps.Copy(next.Summary, writer)
	}
	return next.Finish(ctx, "delete", refs)
}

// scrubbed returns the entries of a manifest that remembers no other file.
func (p *purger) scrubbed(v *catalog.Version, m *table.Manifest) (entries []meta.Entry) {
	for _, entry := range m.Entries {
		if p.Blank[v.Locate(entry.File.Path)] {
			entry.File.Lower, entry.File.Upper = nil, nil
		}
		if entry.Live() {
			entries = append(entries, table.Existing(entry))
		}
	}
	return entries
}
