package scan

import (
	"context"
	"path"
	"regexp"
	"slices"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
)

// markers are the files that engines and desktops leave among data, which hold no rows.
var markers = []string{"_SUCCESS", "_SUCCESS.crc", "_started_*", "_committed_*", "_common_metadata", ".*.crc", "*_$folder$", ".DS_Store", ".gitignore", ".gitkeep", ".keep"}

// IsMarker reports whether an object is not data: empty, a known marker, or one that the map names.
func (s Scanner) IsMarker(object blob.Object) bool {
	return object.Size == 0 || matchesAny(markers, object) || s.Declared(object)
}

// Declared reports whether it is only the map that says an object is not data. Its content is
// then somebody's work, unlike a marker's, and is never removed.
func (s Scanner) Declared(object blob.Object) bool {
	return object.Size > 0 && matchesAny(s.Spec.NotData, object)
}

func matchesAny(patterns []string, object blob.Object) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, blob.Base(object.Location)) // the map has checked its patterns
		return ok
	})
}

const maxMarkerBytes = 64 << 20

// partitionInText finds the folders of paths such as those that a job's _SUCCESS file lists.
var partitionInText = regexp.MustCompile(`([^\s/"'=]+=[^\s/"']+/)+`)

// Marker returns the people whom the raw bytes of a file that is not data give away.
func (s Scanner) Marker(ctx context.Context, object blob.Object) ([]match.Subject, error) {
	if object.Size == 0 {
		return nil, nil
	}
	if object.Size > maxMarkerBytes {
		return nil, format.Unreadablef("move it out of the dataset", "it is not data, and is larger than the %d MiB that are searched of such a file", maxMarkerBytes>>20)
	}
	content, err := blob.ReadAll(ctx, s.Storage, object)
	if err != nil {
		return nil, err
	}
	found := s.Mentions().Search(content)
	for _, folder := range partitionInText.FindAll(content, -1) {
		found = append(found, s.Named(string(folder))...)
	}
	return match.Union(found), nil
}

// HadoopChecksum returns where Hadoop keeps a file's checksum, with which it rejects any other content.
func HadoopChecksum(location string) string {
	return blob.Join(blob.Dir(location), "."+blob.Base(location)+".crc")
}
