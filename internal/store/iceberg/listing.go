package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/iceberg/catalog"
	"github.com/expunge-dev/expunge/internal/store/iceberg/table"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

func withinAny(folders []string, location string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return blob.Within(folder, location) })
}

// folders returns the table's root, and any others in which its properties tell writers to put files.
func folders(v *catalog.Version) []string {
	all := []string{v.Root}
	for _, written := range []string{v.DataFolder(), v.MetadataFolder()} {
		if folder := v.Locate(written); !withinAny(all, folder) {
			all = append(all, folder)
		}
	}
	return all
}

// refOf is how taint names a location: below the root it is relative, which keeps the record short.
func refOf(v *catalog.Version, location string) string {
	if rel, ok := blob.Rel(v.Root, location); ok {
		return "./" + rel
	}
	return location
}

func locationOf(v *catalog.Version, ref string) string {
	if rel, ok := strings.CutPrefix(ref, "./"); ok {
		return blob.Join(v.Root, rel)
	}
	return ref
}

// list loads the table, and returns what is in its folders and what it names outside them.
func (s *survey) list(ctx context.Context) ([]blob.Object, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	v, objects := s.version, []blob.Object{}
	own := folders(v)
	for i, folder := range own {
		listed, err := s.storage.List(ctx, folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		objects = append(objects, slices.DeleteFunc(listed, func(o blob.Object) bool {
			return withinAny(own[:i], o.Location) || i > 0 && s.isAnotherTables(o.Location)
		})...)
	}
	s.neighbours = nil
	for _, object := range objects {
		layout, root := scan.Governed(object.Location)
		switch {
		case object.State != blob.Current || layout != scan.Iceberg && layout != scan.Delta && layout != scan.Hudi:
		case root == v.Root && layout != scan.Iceberg:
			s.broken = store.Blockedf("erase through the format that writes it", "its folder is also %s, which needs the same files", layout)
		case root != v.Root && !withinAny(s.neighbours, root) && blob.Dir(object.Location) != v.Locate(v.MetadataFolder()):
			s.neighbours = append(s.neighbours, root)
		}
	}
	objects = slices.DeleteFunc(objects, func(o blob.Object) bool {
		return !s.reach.Has(o.Location) && s.isNeighbours(o.Location)
	})
	outside, err := s.statOutside(ctx, own)
	return append(objects, outside...), err
}

// isNeighbours reports whether a location is in the folder of another table that lies among this one's files.
func (s *survey) isNeighbours(location string) bool {
	return slices.ContainsFunc(s.neighbours, func(root string) bool { return blob.Within(root, location) && !blob.Within(root, s.version.Root) })
}

var (
	hashFolders = regexp.MustCompile(`^[^/]+/([01]+/)*`)
	tableName   = regexp.MustCompile(`^[^/=]+/[^/=]+/`)
)

// isAnotherTables knows the object storage layout, in which tables share a folder. Java's writers put
// their table's name after the hash. A path without one, such as PyIceberg's, may be this table's.
func (s *survey) isAnotherTables(location string) bool {
	v := s.version
	if v.Properties["write.object-storage.enabled"] != "true" || s.reach.Has(location) || s.recorded[location] != nil {
		return false
	}
	rel, _ := blob.Rel(v.Locate(v.DataFolder()), location)
	return tableName.MatchString(hashFolders.ReplaceAllString(rel, "")) && !blob.Within(v.Locate(v.MetadataFolder()), location) &&
		!strings.Contains(location, "/"+blob.Base(blob.Dir(v.Root))+"/"+blob.Base(v.Root)+"/")
}

func (s *survey) statOutside(ctx context.Context, own []string) ([]blob.Object, error) {
	named := slices.Concat(slices.Collect(maps.Keys(s.reach.Files)), slices.Collect(maps.Keys(s.recorded)))
	for _, set := range []map[string]bool{s.reach.Lists, s.reach.Manifests, s.reach.Statistics} {
		named = slices.AppendSeq(named, maps.Keys(set))
	}
	for _, earlier := range s.version.MetadataLog {
		named = append(named, s.version.Locate(earlier.Path))
	}
	named = slices.DeleteFunc(named, func(location string) bool { return withinAny(own, location) })
	slices.Sort(named)
	versions, err := table.Each(ctx, slices.Compact(named), func(location string) ([]blob.Object, error) { return s.versionsAt(ctx, location) })
	return slices.Concat(versions...), err
}

// versionsAt returns a file, and the old versions that a bucket may keep of it.
func (s *survey) versionsAt(ctx context.Context, location string) ([]blob.Object, error) {
	object, err := s.storage.Stat(ctx, location)
	if _, unreachable := errors.AsType[*blob.Protected](err); unreachable || errors.Is(err, fs.ErrPermission) {
		return []blob.Object{{Location: location}}, nil // reading it fails too, and is reported
	}
	if object.Version == "" && !errors.Is(err, fs.ErrNotExist) {
		return []blob.Object{object}, err
	}
	versions, err := s.storage.List(ctx, location)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(versions, func(o blob.Object) bool {
		return o.Location != location || o.State != blob.Current && o.State != blob.Noncurrent
	}), err
}
