package iceberg

import (
	"context"
	"maps"
	"slices"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/iceberg/datafile"
	"github.com/expunge-dev/expunge/internal/store/iceberg/table"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// Link reads every branch, since queries see them all and an erasure clears them all.
func (d *dataset) Link(ctx context.Context, link store.Link) (_ []store.Pair, err error) {
	s := &survey{dataset: d, reader: &table.Reader{Storage: d.storage}}
	if _, s.version, err = d.load(ctx); err != nil {
		return nil, err
	}
	v := s.version
	if s.keys, err = bindKeys(v.Table, store.Spec{Keys: slices.Concat([]format.Key{link.From, link.To}, d.spec.Keys)}); err != nil {
		return nil, err
	}
	s.scanner = scan.Scanner{Storage: d.storage, Root: v.Root, Spec: d.spec, Search: store.Search{Matcher: link.Matcher}}
	s.scanner.Spec.Keys = slices.Concat(d.spec.Keys, s.keys.partitions)

	var files []*table.File
	views := map[string][]view{}
	branches := slices.DeleteFunc(slices.Collect(maps.Keys(v.Refs)), func(name string) bool { return v.Refs[name].IsTag() })
	for _, refs := range bySnapshot(v, branches) {
		state, err := s.reader.State(ctx, v, v.Snapshot(v.Refs[refs[0]].Snapshot))
		if err != nil {
			return nil, s.explain(err)
		}
		for _, f := range state.Data {
			if views[f.Location] == nil {
				files = append(files, f)
			}
			views[f.Location] = append(views[f.Location], view{state, f})
		}
	}
	linking := &scan.Linking{Storage: d.storage, Link: link}
	if _, err := table.Each(ctx, files, func(f *table.File) (none struct{}, _ error) {
		if err := s.linkFile(ctx, linking, views[f.Location]); err != nil {
			return none, &table.FileError{Location: f.Location, Err: err}
		}
		return none, nil
	}); err != nil {
		return nil, s.explain(err)
	}
	return linking.Pairs(), nil
}

// view is a data file as one branch has it.
type view struct {
	state *table.State
	file  *table.File
}

func (s *survey) linkFile(ctx context.Context, linking *scan.Linking, views []view) error {
	f := views[0].file
	linked := scan.LinkedFile{Object: blob.Object{Location: f.Location}, Hidden: func() ([]int64, error) { return hiddenInAll(ctx, views) }}
	var hasIDs bool
	if err := scan.Read(ctx, s.storage, linked.Object, func(_ format.Format, src format.Source) (err error) {
		hasIDs, err = datafile.HasIDs(src)
		return err
	}); err != nil {
		return err
	}
	kinds := []match.Kind{linking.Link.Matcher.Kind(linking.Link.From.Kind), linking.Link.ToKind}
	for i, end := range []*[]format.Key{&linked.From, &linked.To} {
		for _, spelled := range s.keys.spell(s.keys.list[i], hasIDs) {
			supplied, err := s.supply(spelled, s.keys.list[i], kinds[i], described{f.In.SpecID, f.In.Partition, &f.File})
			if err != nil {
				return err
			}
			*end = append(*end, supplied)
		}
	}
	_, _, err := linking.Read(ctx, linked)
	return err
}

// hiddenInAll returns the rows of a file that no branch sees.
func hiddenInAll(ctx context.Context, views []view) (hidden []int64, _ error) {
	for i, v := range views {
		deleted, err := v.state.Deleted(ctx, v.file)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			hidden = deleted
		}
		hidden = slices.DeleteFunc(hidden, func(row int64) bool { return !scan.Among(deleted, row) })
	}
	return hidden, nil
}
