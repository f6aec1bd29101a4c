package scan

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
)

// Update is the part of an edit that changes rows which stay.
type Update struct {
	Change       []int64
	Replacements []format.Replacement
	Trim         []format.Element
}

// Rows returns the ascending positions of the rows that change.
func (u Update) Rows() []int64 {
	rows := slices.Clone(u.Change)
	for _, element := range u.Trim {
		rows = append(rows, element.Row)
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// Without leaves out some ascending rows, which go after all.
func (u Update) Without(dropped []int64) Update {
	u.Change = slices.DeleteFunc(slices.Clone(u.Change), func(row int64) bool { return Among(dropped, row) })
	u.Trim = slices.DeleteFunc(slices.Clone(u.Trim), func(e format.Element) bool { return Among(dropped, e.Row) })
	return u
}

// Among reports whether a sorted list has the row.
func Among(ascending []int64, row int64) bool {
	_, found := slices.BinarySearch(ascending, row)
	return found
}

// In returns an edit that also makes the update.
func (u Update) In(edit format.Edit) format.Edit {
	if edit.Trim = u.Trim; len(u.Change) > 0 {
		edit.Change, edit.Replacements = u.Change, u.Replacements
	}
	return edit
}

// Moved returns where the rows that change are in a copy that lacks some others.
func (u Update) Moved(dropped []int64) []int64 {
	rows := u.Rows()
	for i, row := range rows {
		before, _ := slices.BinarySearch(dropped, row)
		rows[i] -= int64(before)
	}
	return rows
}

// RewriteVersioned is Rewrite for a table that may keep, in a column which the edit sets, when each
// row was last updated. A row that changes gets NULL there, and so inherits the coming commit's.
func RewriteVersioned(ctx context.Context, storage blob.Storage, dst io.Writer, object blob.Object, edit format.Edit, version format.Path) error {
	updated := Update{Change: edit.Change, Trim: edit.Trim}.Moved(edit.Drop)
	if len(updated) == 0 || len(edit.Set) == 0 {
		return Rewrite(ctx, storage, dst, object, edit)
	}
	// One edit cannot both set a column and clear it. The first copy has no name, so no crash leaves it behind.
	first, err := os.CreateTemp("", "expunge-")
	if err != nil {
		return err
	}
	defer first.Close()
	if err := os.Remove(first.Name()); err != nil {
		return err
	}
	return Read(ctx, storage, object, func(f format.Format, src format.Source) error {
		if err := f.Rewrite(ctx, first, src, edit); err != nil {
			return err
		}
		size, err := first.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		return f.Rewrite(ctx, dst, io.NewSectionReader(first, 0, size), format.Edit{Change: updated, Replacements: []format.Replacement{{Path: version, With: format.Null}}})
	})
}
