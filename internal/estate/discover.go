package estate

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/iceberg"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// Discover describes the datasets at or below some locations, and the tables of a catalog if one
// is given. None of them holds mapFile.
func (e Estate) Discover(ctx context.Context, locations []string, catalog *store.Connection, mapFile string) ([]datamap.Found, error) {
	var specs []store.Spec
	var catalogued []string
	if catalog != nil {
		tables, err := iceberg.Tables(ctx, e.Storage, *catalog)
		if err != nil {
			return nil, fmt.Errorf("cannot list the catalog: %w", err)
		}
		for _, table := range tables {
			specs = append(specs, store.Spec{Store: catalog, Table: table})
		}
	}
	var objects []blob.Object
	for _, location := range locations {
		listed, err := e.Storage.List(ctx, location)
		if err != nil {
			return nil, fmt.Errorf("cannot list %s: %w", location, err)
		}
		objects = append(objects, listed...)
	}
	for _, root := range datasetRoots(objects, locations, mapFile) {
		specs = append(specs, store.Spec{Location: root})
	}
	var found []datamap.Found
	for _, spec := range specs {
		description, err := e.Open(spec).Describe(ctx)
		if err != nil {
			description = &store.Description{Obstacles: []store.Obstacle{store.ObstacleFrom("", err)}}
		}
		if spec.Store != nil {
			catalogued = append(catalogued, description.Folders...)
		} else if slices.ContainsFunc(catalogued, func(folder string) bool { return blob.Within(spec.Location, folder) }) {
			continue
		}
		found = append(found, datamap.Found{Spec: spec, Description: *description})
	}
	return found, ctx.Err()
}

// partitionFolder matches the folders that divide a dataset: day=2026-01-31, 2026/01/31, an id.
var partitionFolder = regexp.MustCompile(`=|^[\d_:. T-]+$|^[[:xdigit:]-]{32,}$|@`)

// datasetRoots takes each table, and each folder of files above its partitions. Files that sit
// beside other datasets, or beside the map, are each a dataset of their own.
func datasetRoots(objects []blob.Object, locations []string, mapFile string) []string {
	tables, folders := map[string]bool{}, map[string][]string{}
	objects = slices.DeleteFunc(objects, func(o blob.Object) bool { return o.State != blob.Current })
	for _, object := range objects {
		if layout, root := scan.Governed(object.Location); layout != scan.Plain && !strings.Contains(root, "/.hoodie") {
			tables[root] = true
		}
	}
	for _, object := range objects {
		top := locations[slices.IndexFunc(locations, func(location string) bool { return blob.Within(location, object.Location) })]
		if rel, _ := blob.Rel(blob.Dir(top), object.Location); hasAncestor(object.Location, tables) || strings.Contains(rel, "/.") || (scan.Scanner{}).IsMarker(object) || object.Location == mapFile {
			continue
		}
		root := object.Location
		for root != top && (root == object.Location || partitionFolder.MatchString(blob.Base(root))) {
			root = blob.Dir(root)
		}
		folders[root] = append(folders[root], object.Location)
	}
	outer := map[string]bool{}
	for _, inner := range slices.Concat(slices.Collect(maps.Keys(tables)), slices.Collect(maps.Keys(folders)), []string{mapFile}) {
		for dir := blob.Dir(inner); dir != inner; inner, dir = dir, blob.Dir(dir) {
			outer[dir] = true
		}
	}
	roots := slices.Collect(maps.Keys(tables))
	for root, members := range folders {
		if !outer[root] {
			members = []string{root}
		}
		roots = append(roots, members...)
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

func hasAncestor(location string, folders map[string]bool) bool {
	for dir := blob.Dir(location); dir != location; location, dir = dir, blob.Dir(dir) {
		if folders[dir] {
			return true
		}
	}
	return false
}
