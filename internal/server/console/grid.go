package console

import (
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/site"
)

// gridRow is how far a request has got in one dataset.
type gridRow struct {
	engine.DatasetStatus
	// Cells are for deleted, purged and verified.
	Cells [3]cell
	// Mapped is false once the dataset has left the map. Step is the work going on in it.
	Mapped bool
	Step   *site.Step
	// Late is set if it waits until after the deadline.
	Late bool
}

type cell struct {
	Column string
	Mark   mark
	Text   string
	Detail string
}

// mark is a cell's class. Only done says that anything is gone.
type mark string

const (
	ahead   mark = "ahead"
	waits   mark = "waits"
	stopped mark = "stopped"
	done    mark = "done"
	kept    mark = "kept"  // there is nothing to do, and nothing has gone
	stale   mark = "stale" // it was done, and they have been found since
)

// grid puts first the datasets that have obstacles.
func (v *visit) grid(s engine.Status) []gridRow {
	var obstructed, others []gridRow
	steps := v.site.Steps()
	for _, d := range s.Datasets {
		row := gridRow{DatasetStatus: d, Cells: cellsOf(s, d), Late: running(s) && d.State == engine.Waiting && d.Due.After(s.Deadline)}
		_, row.Mapped = v.dataset(d.Dataset)
		if at := slices.IndexFunc(steps, func(step site.Step) bool { return step.Dataset == d.Dataset }); at >= 0 && s.Open {
			row.Step = &steps[at]
		}
		if len(d.Obstacles) > 0 {
			obstructed = append(obstructed, row)
		} else {
			others = append(others, row)
		}
	}
	return append(obstructed, others...)
}

// running reports whether a request's clock is.
func running(s engine.Status) bool { return s.Open && !s.Reopened }

// outdated reports whether the person has been found again since an attempt. The ledger does not say in which dataset.
func outdated(s engine.Status, d engine.DatasetStatus) bool {
	return s.State == engine.Superseded || d.Started.Before(s.Superseded)
}

// Untested is what its verification could not test.
func (r gridRow) Untested() []format.Place {
	if r.Phase != ledger.Verified || r.Coverage == nil {
		return nil
	}
	return r.Coverage.Unchecked
}

var phases = []ledger.Phase{ledger.Pending, ledger.Deleted, ledger.Purged, ledger.Verified}

// cellsOf goes by the phase, since an attempt that was sent back keeps its earlier times.
func cellsOf(s engine.Status, d engine.DatasetStatus) [3]cell {
	cells := [3]cell{changeOf(d), {"Purged", done, "Purged", when(d.Purged)}, verdictOf(d)}
	reached := max(0, slices.Index(phases, d.Phase))
	switch {
	case d.Coverage != nil && slices.Contains(d.Coverage.Checked, engine.ByResolution) && reached == len(cells):
		return [3]cell{{"Deleted", kept, "Nothing to seek", ""}, {"Purged", kept, "Not needed", ""}, {"Verified", kept, "Not read", "They have no key here"}}
	case d.Retained != nil && d.Retained.Rows == 0:
		cells[1] = cell{"Purged", kept, "History retained", ""}
	case d.Purged.IsZero() || d.Retained != nil && d.Anonymized == 0:
		cells[1] = cell{"Purged", kept, "Not purged", ""}
	}
	if len(d.Obstacles) > 0 {
		reached = min(reached, len(cells)-1)
	}
	for i := range cells {
		switch c := &cells[i]; {
		case i == reached:
			c.Mark, c.Text, c.Detail = holdupOf(s, d)
		case i > reached:
			c.Mark, c.Text, c.Detail = ahead, notYet(s), ""
		case c.Mark == done && outdated(s, d):
			if c.Mark = stale; i == len(cells)-1 {
				c.Text = "Out of date"
			}
		}
	}
	if reached == 0 && d.Rows+d.Unconfirmed > 0 {
		cells[0].Detail = number(d.Rows) + " removed so far"
		if d.Unconfirmed > 0 {
			cells[0].Detail += ", and perhaps " + number(d.Unconfirmed) + " more"
		}
	}
	return cells
}

// changeOf never words rows that stay as deleted.
func changeOf(d engine.DatasetStatus) cell {
	c := cell{"Deleted", done, "No rows found", when(d.Deleted)}
	switch {
	case d.Keys > 0:
		c.Text = "Key destroyed"
	case d.Action == ledger.DestroyKey:
		c.Text = "No key found"
	case d.Anonymized > 0:
		c.Mark, c.Text = kept, count(d.Anonymized, "row")+" anonymized"
	case d.Retained != nil && d.Retained.Rows > 0:
		c.Mark, c.Text = kept, count(d.Retained.Rows, "row")+" retained"
	case d.Rows > 0:
		c.Text = count(d.Rows, "row") + " removed"
	}
	return c
}

func verdictOf(d engine.DatasetStatus) cell {
	if d.Retained != nil {
		return cell{"Verified", kept, "Retained", "Until " + day(d.Retained.Until)}
	}
	return cell{"Verified", done, "No trace found", when(d.Verified)}
}

// holdupOf says why the next step has not been taken.
func holdupOf(s engine.Status, d engine.DatasetStatus) (m mark, text, detail string) {
	switch {
	case !s.Open:
		return ahead, notYet(s), ""
	case d.State == engine.Blocked:
		return stopped, "Blocked", ""
	case d.State == engine.Failed:
		return stopped, "Failed", "To be tried again"
	case d.State == engine.Waiting && !d.Due.IsZero():
		return waits, "Waiting", "Until " + shortMoment(d.Due)
	case d.State == engine.Waiting:
		return waits, "Waiting", ""
	default:
		return ahead, "Queued", ""
	}
}

func notYet(s engine.Status) string {
	if s.Open {
		return "Not yet"
	}
	return "Not done"
}

// shortMoment leaves the year to the timeline.
func shortMoment(t time.Time) string { return t.UTC().Format("2 Jan, 15:04") }

func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return shortMoment(t)
}
