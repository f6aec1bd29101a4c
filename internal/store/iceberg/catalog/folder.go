package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/iceberg/meta"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// folder is a table known by its location. If it is Hadoop-style, creating vN.metadata.json is the
// commit. Any other belongs to a catalog, and is only read, at the newest metadata in the folder.
type folder struct {
	storage     blob.Storage
	root        string
	safeWriters bool
}

// IsHint reports whether a file's name is that of a Hadoop-style table's version hint.
func IsHint(name string) bool { return name == "version-hint.text" || name == "version-hint.txt" }

type listing struct {
	hints []blob.Object
	// newest has the metadata files with the highest version, by whether they are numbered.
	newest  map[bool][]string
	highest map[bool]int
}

func (f folder) list(ctx context.Context) (listing, error) {
	dir := blob.Join(f.root, "metadata")
	objects, err := f.storage.List(ctx, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return listing{}, err
	}
	l := listing{newest: map[bool][]string{}, highest: map[bool]int{}}
	for _, object := range objects {
		name := blob.Base(object.Location)
		switch version, numbered := meta.Version(name); {
		case object.State != blob.Current || blob.Dir(object.Location) != dir:
		case IsHint(name):
			l.hints = append(l.hints, object)
		case version > l.highest[numbered]:
			l.newest[numbered], l.highest[numbered] = []string{name}, version
		case version == l.highest[numbered]:
			l.newest[numbered] = append(l.newest[numbered], name)
		}
	}
	if len(l.newest) == 0 {
		return l, store.Blockedf("correct its location in the map, or name it by its catalog", "there is no Iceberg metadata file in its metadata folder")
	}
	return l, nil
}

func (f folder) Load(ctx context.Context) (*Version, error) {
	return loadCurrent(func() (*Version, error) {
		l, err := f.list(ctx)
		if err != nil {
			return nil, err
		}
		var v *Version
		for _, name := range slices.Concat(l.newest[true], l.newest[false]) {
			t, err := readTable(ctx, f.storage, blob.Join(f.root, "metadata", name))
			if err != nil {
				return nil, err
			}
			if v == nil || t.LastUpdated > v.LastUpdated {
				v = &Version{Table: t, Path: blob.Join(t.Location, "metadata", name), Root: f.root, CanAdopt: true}
			}
		}
		if _, numbered := meta.Version(blob.Base(v.Path)); !numbered || len(l.hints) == 0 {
			v.ReadOnly = store.Blockedf("name it in the map by its store and table, as `expunge init --catalog` does, and not by its location",
				"it is not a Hadoop-style table with a version hint, so a catalog may own it")
		} else if blob.IsRemote(f.root) && !f.safeWriters {
			v.ReadOnly = store.Blockedf("if they use conditional writes or are stopped, say so with other_writers in the map",
				"on object storage, the other writers of a Hadoop-style table may overwrite our commit")
		}
		return v, nil
	})
}

func (f folder) Commit(ctx context.Context, base *Version, change meta.Change) error {
	content, suffix, err := next(base, change)
	if err != nil {
		return err
	}
	// Creating the file does not show a rival that has another codec, or that has been cleaned away.
	version, _ := meta.Version(blob.Base(base.Path))
	l, err := f.list(ctx)
	if err != nil {
		return err
	}
	if l.highest[true] != version {
		return ErrConflict
	}
	_, err = f.storage.Create(ctx, blob.Join(f.root, "metadata", fmt.Sprintf("v%d%s", version+1, suffix)), blob.Bytes(content))
	if errors.Is(err, fs.ErrExist) {
		return ErrConflict
	}
	return err
}

// maxHintWrites bounds the race with other writers of the hint.
const maxHintWrites = 10

// Publish brings the version hint up to date. Some readers trust it, and the others only count on from it.
func (f folder) Publish(ctx context.Context) (err error) {
	for range maxHintWrites {
		if err = f.writeHints(ctx); !errors.Is(err, blob.ErrChanged) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

func (f folder) writeHints(ctx context.Context) error {
	l, err := f.list(ctx)
	if err != nil {
		return err
	}
	version := strconv.Itoa(l.highest[true])
	for _, hint := range l.hints {
		old, err := blob.ReadAll(ctx, f.storage, hint)
		if err != nil {
			return err
		}
		if strings.TrimSpace(string(old)) == version {
			continue
		}
		checksum, err := f.storage.Stat(ctx, scan.HadoopChecksum(hint.Location))
		if err == nil {
			err = f.storage.Delete(ctx, checksum)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if _, err := f.storage.Replace(ctx, hint, blob.Bytes([]byte(version))); err != nil {
			return err
		}
	}
	return nil
}
