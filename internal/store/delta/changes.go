package delta

import (
	"context"
	"slices"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// changeType is the column of a change file that says what became of each row.
const changeType = "_change_type"

// writeChanges writes the change feed: the rows as they were, and those that stay as they now are.
// The latter come from the copy, so that they have its random values.
func (d *dataset) writeChanges(ctx context.Context, t task, o *outcome) error {
	if t.Changes == "" {
		return nil
	}
	before := func(row int64) string {
		if scan.Among(t.Deleted, row) {
			return "delete"
		}
		return "update_preimage"
	}
	changed := slices.Sorted(slices.Values(slices.Concat(t.Deleted, t.Update.Rows())))
	if err := d.writeChange(ctx, t, o, t.Changes, t.Source, only(changed, t.Rows, before)); err != nil || t.Updates == "" {
		return err
	}
	after := func(int64) string { return "update_postimage" }
	return d.writeChange(ctx, t, o, t.Updates, o.Written[0], only(t.Update.Moved(t.dropped()), o.Copied+o.Updated, after))
}

// only keeps some ascending rows of a file, and labels each with its change.
func only(kept []int64, rows int64, change func(row int64) string) format.Edit {
	edit := format.Edit{Set: []format.ColumnEdit{{Name: changeType, String: change}}}
	for row := range rows {
		if !scan.Among(kept, row) {
			edit.Drop = append(edit.Drop, row)
		}
	}
	return edit
}

func (d *dataset) writeChange(ctx context.Context, t task, o *outcome, rel string, source blob.Object, edit format.Edit) error {
	object, err := d.write(ctx, rel, source, edit, format.Path{})
	o.Written, o.Changes = append(o.Written, object), append(o.Changes, t.describe(rel, object))
	return err
}
