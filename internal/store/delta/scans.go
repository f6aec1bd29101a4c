package delta

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/delta/txlog"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// scans remembers what one search found in each version of each data file, so that a purge which
// follows its deletion at once reads no file again. Verification starts with none.
type scans struct {
	matcher *match.Matcher
	depth   format.Depth
	keys    keys
	reports sync.Map // from content to *format.Report, which nobody changes
	byName  sync.Map // from content to whether it has no field ids to go by
}

type content struct{ location, identity, version string }

func contentOf(o blob.Object) content { return content{o.Location, o.Identity, o.Version} }

// orNew returns c if it is of the same search, and otherwise an empty one.
func (c *scans) orNew(search store.Search, k keys) *scans {
	if c != nil && c.matcher == search.Matcher && c.depth == search.Depth && reflect.DeepEqual(c.keys.columns, k.columns) && reflect.DeepEqual(c.keys.replaced, k.replaced) {
		return c
	}
	return &scans{matcher: search.Matcher, depth: search.Depth, keys: k}
}

func (c *scans) known(object blob.Object) *format.Report {
	known, _ := c.reports.Load(contentOf(object))
	report, _ := known.(*format.Report)
	return report
}

func (c *scans) scan(ctx context.Context, scanner scan.Scanner, object blob.Object, f *tableFile) (*format.Report, error) {
	if report := c.known(object); report != nil {
		return report, nil
	}
	scanner.Search.Report(object.Size, 0)
	defer scanner.Search.Report(0, object.Size)
	byName, err := c.keys.byName(ctx, scanner, object)
	if err != nil {
		return nil, err
	}
	query := c.keys.query(byName)
	if scan.RowByRow(scanner.Spec) {
		query = withPartition(scanner, f, query)
	}
	report, err := scanner.File(ctx, object, query, c.keys.replacements(byName)...)
	if err == nil {
		c.byName.Store(contentOf(object), byName)
		c.reports.Store(contentOf(object), report)
	}
	return report, err
}

// replacements returns what to anonymize in a file that has been scanned.
func (c *scans) replacements(object blob.Object) []format.Replacement {
	byName, _ := c.byName.Load(contentOf(object))
	return c.keys.replacements(byName == true)
}

// byName reports whether a file of a table that goes by field ids was written without them.
func (k keys) byName(ctx context.Context, scanner scan.Scanner, object blob.Object) (byName bool, err error) {
	if reflect.DeepEqual(k.query(false), k.query(true)) && reflect.DeepEqual(k.replacements(false), k.replacements(true)) {
		return false, nil
	}
	err = scan.Read(ctx, scanner.Storage, object, func(_ format.Format, src format.Source) error {
		hasIDs, err := txlog.HasFieldIDs(src)
		byName = !hasIDs
		return err
	})
	return byName, err
}

// copied records that a copy is clean, if its edit left out all that was found in the source.
func (c *scans) copied(source, copy blob.Object, edit format.Edit) {
	if c == nil || c.depth != format.Locate {
		return
	}
	report := c.known(source)
	if report == nil || len(report.Traces) > 0 || slices.ContainsFunc(report.Matches, func(m format.Match) bool { return !scan.Among(edit.Drop, m.Row) }) {
		return
	}
	c.reports.Store(contentOf(copy), &format.Report{Rows: report.Rows - int64(len(edit.Drop)), Present: report.Present, Checked: report.Checked, Unchecked: report.Unchecked})
}
