// Package table reads the snapshots of an Iceberg table from storage, and writes new ones.
//
// It knows nothing of people. Its errors never repeat a path, but a *FileError has one to be redacted.
package table

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/twmb/avro/ocf"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store/iceberg/catalog"
	"github.com/expunge-dev/expunge/internal/store/iceberg/meta"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// FileError is a failure to read a file that the table needs.
type FileError struct {
	Location string
	Err      error
}

func (e *FileError) Error() string { return e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

// Reader reads each manifest list, manifest and delete file once, since none ever changes.
// It is safe for concurrent use.
type Reader struct {
	Storage blob.Storage
	// BoundsOnly drops the entries' other metrics, which take more memory. Such entries must not be written.
	BoundsOnly bool

	lists     memo[[]meta.Listed]
	manifests memo[sized]
	positions memo[map[string][]int64]
	keys      memo[[]string]
}

type sized struct {
	*meta.Manifest
	size int64
}

type memo[T any] struct{ calls sync.Map }

func (m *memo[T]) get(location string, read func() (T, error)) (T, error) {
	call, _ := m.calls.LoadOrStore(location, sync.OnceValues(read))
	result, err := call.(func() (T, error))()
	if err != nil {
		m.calls.Delete(location)
		return result, &FileError{location, err}
	}
	return result, nil
}

func (r *Reader) openAvro(ctx context.Context, location string, is func(*ocf.Reader) bool) (*ocf.Reader, int64, error) {
	content, err := blob.ReadAll(ctx, r.Storage, blob.Object{Location: location})
	if err != nil {
		return nil, 0, err
	}
	file, err := meta.RawAvro(bytes.NewReader(content))
	if err != nil || !is(file) {
		return nil, 0, format.Unreadablef("restore the file from a backup", "it is not the Iceberg manifest or manifest list that the table takes it for")
	}
	return file, int64(len(content)), nil
}

// List reads the manifest list at a location.
func (r *Reader) List(ctx context.Context, location string) ([]meta.Listed, error) {
	return r.lists.get(location, func() ([]meta.Listed, error) {
		file, _, err := r.openAvro(ctx, location, meta.IsList)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return meta.ReadList(file)
	})
}

// Manifest reads the manifest at a location.
func (r *Reader) Manifest(ctx context.Context, location string) (*meta.Manifest, error) {
	m, err := r.manifest(ctx, location)
	return m.Manifest, err
}

func (r *Reader) manifest(ctx context.Context, location string) (sized, error) {
	return r.manifests.get(location, func() (sized, error) {
		file, size, err := r.openAvro(ctx, location, meta.IsManifest)
		if err != nil {
			return sized{}, err
		}
		defer file.Close()
		m, err := meta.ReadManifest(file)
		for i := 0; err == nil && r.BoundsOnly && i < len(m.Entries); i++ {
			metrics := &m.Entries[i].File.Metrics
			*metrics = meta.Metrics{Lower: metrics.Lower, Upper: metrics.Upper}
		}
		return sized{m, size}, err
	})
}

// Listed returns a snapshot's manifests. Those that an early table names without a list have only a path.
func (r *Reader) Listed(ctx context.Context, v *catalog.Version, snapshot *meta.Snapshot) ([]meta.Listed, error) {
	if snapshot.ManifestList != "" {
		return r.List(ctx, v.Locate(snapshot.ManifestList))
	}
	listed := make([]meta.Listed, len(snapshot.Manifests))
	for i, path := range snapshot.Manifests {
		listed[i] = meta.Listed{Path: path, SpecID: meta.AnySpec}
	}
	return listed, nil
}

// Reach is everything that a table's snapshots and statistics need, by location.
type Reach struct {
	Lists, Manifests, Statistics map[string]bool
	// Files has the data and delete files.
	Files map[string]*meta.File
}

// Has reports whether the table needs the file.
func (r Reach) Has(location string) bool {
	return r.Files[location] != nil || r.Manifests[location] || r.Lists[location] || r.Statistics[location]
}

// Reach reads what some snapshots of a version need.
func (r *Reader) Reach(ctx context.Context, v *catalog.Version, snapshots []*meta.Snapshot) (Reach, error) {
	reach := Reach{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]*meta.File{}}
	for _, statistics := range v.AllStatistics() {
		reach.Statistics[v.Locate(statistics.Path)] = true
	}
	lists, err := Each(ctx, snapshots, func(s *meta.Snapshot) ([]meta.Listed, error) { return r.Listed(ctx, v, s) })
	if err != nil {
		return reach, err
	}
	var locations []string
	seen := map[string]bool{}
	for i, list := range lists {
		if snapshots[i].ManifestList != "" {
			reach.Lists[v.Locate(snapshots[i].ManifestList)] = true
		}
		for _, listed := range list {
			if !seen[listed.Path] {
				seen[listed.Path], locations = true, append(locations, v.Locate(listed.Path))
			}
		}
	}
	manifests, err := Each(ctx, locations, func(location string) (*meta.Manifest, error) { return r.Manifest(ctx, location) })
	if err != nil {
		return reach, err
	}
	for i, m := range manifests {
		reach.Manifests[locations[i]] = true
		for e := range m.Entries {
			if entry := &m.Entries[e]; entry.Live() {
				reach.Files[v.Locate(entry.File.Path)] = &entry.File
			}
		}
	}
	return reach, nil
}

// Each is scan.Each for calls that can fail.
func Each[T, R any](ctx context.Context, items []T, call func(T) (R, error)) ([]R, error) {
	results, indexes := make([]R, len(items)), make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	errs, err := scan.Each(ctx, indexes, func(i int) (err error) {
		results[i], err = call(items[i])
		return err
	})
	return results, cmp.Or(slices.Insert(errs, 0, err)...)
}
