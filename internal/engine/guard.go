package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

const guardCause = "stopped by the over-deletion guard: "

// IsGuard reports whether an obstacle is one that force passes.
func IsGuard(o store.Obstacle) bool { return strings.HasPrefix(o.Cause, guardCause) }

// trip is the over-deletion guard stopping one person, or the rest of a batch together.
type trip struct {
	subjects []match.Subject
	batch    bool
	// amount completes "… matches".
	amount string
}

// checkGuard measures a dataset's live hits against the limits. Forced subjects do not count.
func checkGuard(guard datamap.Guard, findings *store.Findings, forced func(match.Subject) bool) (trips []trip) {
	tooLarge := func(rows int64) bool { return rows > guard.ShareRows && rows*100 > findings.Rows*guard.Percent }
	share := func(rows int64) string {
		return fmt.Sprintf("%s of its %s rows, more than %d%%", humanize.Comma(rows), humanize.Comma(findings.Rows), guard.Percent)
	}
	counts, distinctRows := liveRows(findings)
	var rest []match.Subject
	var restRows int64
	for _, subject := range slices.Sorted(maps.Keys(counts)) {
		switch rows := counts[subject]; {
		case forced(subject) || rows == 0:
		case rows > guard.PersonRows:
			amount := fmt.Sprintf("%s rows, more than the limit of %s", humanize.Comma(rows), humanize.Comma(guard.PersonRows))
			trips = append(trips, trip{subjects: []match.Subject{subject}, amount: amount})
		case tooLarge(rows):
			trips = append(trips, trip{subjects: []match.Subject{subject}, amount: share(rows)})
		default:
			rest, restRows = append(rest, subject), restRows+rows
		}
	}
	if restRows = min(restRows, distinctRows); tooLarge(restRows) {
		trips = append(trips, trip{subjects: rest, batch: true, amount: share(restRows)})
	}
	return trips
}

// liveRows counts the rows that queries see: for each person, and for all of them together.
func liveRows(findings *store.Findings) (counts store.Counts, distinct int64) {
	counts = store.Counts{}
	for _, hit := range findings.Hits {
		if !hit.Live {
			continue
		}
		distinct += hit.Rows
		for subject, rows := range hit.Subjects {
			counts[subject] += rows
		}
	}
	return counts, distinct
}

func (t trip) obstacle() store.Obstacle {
	who := "they match "
	if t.batch {
		who = "their batch matches "
	}
	return store.Obstacle{
		Cause:    guardCause + who + t.amount,
		Remedy:   "look at the rows with `expunge plan --sample`; if they are all theirs, run again with --force",
		Subjects: t.subjects,
	}
}
