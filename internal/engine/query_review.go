package engine

import (
	"fmt"
	"slices"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// review is what a look shows of the files in which queries last saw their rows.
type review struct {
	*look
	// live has what readers see, by its digest and by that of its location.
	live, at map[ledger.Digest]*sight
	// marks are those that each query would have now, and arrived counts its later rows that are live.
	marks   map[match.Subject][]ledger.Mark
	arrived store.Counts
}

func (l *look) review() *review {
	r := &review{look: l, live: map[ledger.Digest]*sight{}, at: map[ledger.Digest]*sight{}, marks: map[match.Subject][]ledger.Mark{}, arrived: store.Counts{}}
	for _, s := range l.sights {
		if !s.live {
			continue
		}
		for subject, rows := range s.later {
			r.arrived[subject] += rows
		}
		if s.Keyed { // such a row cannot move
			continue
		}
		unit, location := l.coverage.digest(s.Unit), l.coverage.location(s.Location)
		r.live[unit], r.at[location] = s, s
		for subject, rows := range s.rows {
			r.marks[subject] = append(r.marks[subject], ledger.Mark{Unit: unit, Location: location, Rows: rows})
		}
		for _, inventory := range l.coverage.inventories {
			if l.coverage.isReplacement(inventory, s.Unit) {
				l.coverage.replaced(inventory, s.Unit)
			}
		}
	}
	return r
}

// mixed returns an obstacle for each query whose rows somebody else has moved, if there are matching
// rows in files that came later. Those may be the ones that moved, or new ones, or both.
func (r *review) mixed() (obstacles []store.Obstacle) {
	for subject, q := range r.each {
		lost := func(m ledger.Mark) bool { return !r.accountsFor(subject, m) }
		q.Later, q.Mixed = r.arrived[subject], r.later[subject] > 0 && slices.ContainsFunc(q.Marks, lost)
		if r.noteGaps(subject, q); q.Mixed {
			obstacles = append(obstacles, store.Obstacle{
				Cause:    "another writer has moved rows that it was to remove, as a compaction does, and they cannot be told from matching rows that came later",
				Remedy:   fmt.Sprintf("`expunge query decide %s --include-later` removes all that match now, and --leave-later leaves them", q.ID),
				Subjects: []match.Subject{subject},
			})
		}
	}
	return obstacles
}

func (r *review) accountsFor(subject match.Subject, m ledger.Mark) bool {
	inventory, there := r.coverage.inventories[r.queries[subject].Batch], r.at[m.Location]
	if s := r.live[m.Unit]; s != nil {
		return s.rows[subject] >= m.Rows
	}
	// A compaction that read a plain file before we replaced it would bring its rows back, and remove ours.
	if m.Rows == 0 || inventory == nil {
		return there != nil
	}
	if _, begun := inventory.Replacing[m.Location]; begun && there != nil && there.later[subject] == 0 {
		return true
	}
	return r.hasHeir(inventory, m.Unit)
}

func (r *review) hasHeir(inventory *ledger.Inventory, unit ledger.Digest) bool {
	return slices.ContainsFunc(inventory.Heirs[unit], func(heir ledger.Digest) bool {
		return heir == ledger.Digest{} || r.live[heir] != nil || r.hasHeir(inventory, heir)
	})
}

// remark has each query remember where its rows are now.
func (r *review) remark() {
	for subject, q := range r.each {
		q.Marks = append(slices.DeleteFunc(q.Marks, func(m ledger.Mark) bool { return m.Rows > 0 || r.at[m.Location] == nil }), r.marks[subject]...)
	}
}

// unready returns what keeps queries from being scheduled. What one covers is fixed by a reading
// with no gaps, since a file that is repaired afterwards would pass for a later one.
func (l *look) unready(findings *store.Findings, force bool) (obstacles []store.Obstacle) {
	isNew := func(subject match.Subject) bool { return l.queries[subject] != nil && l.queries[subject].Batch == 0 }
	var waiting, unforced []match.Subject
	counts, _ := liveRows(findings)
	var rows, distinct int64
	for subject, q := range l.each {
		if !isNew(subject) {
			continue
		}
		if waiting = append(waiting, subject); force || q.Forced || counts[subject] == 0 {
			continue
		}
		if isMost(counts[subject], findings.Rows) {
			obstacles = append(obstacles, guardStop("it matches", counts[subject], findings.Rows, subject))
		}
		unforced, rows = append(unforced, subject), rows+counts[subject]
	}
	for _, s := range l.sights {
		distinct += s.distinct[0]
	}
	if rows = min(rows, distinct); obstacles == nil && isMost(rows, findings.Rows) {
		obstacles = append(obstacles, guardStop("its batch matches", rows, findings.Rows, unforced...))
	}
	for _, obstacle := range findings.Obstacles {
		if obstacle.Subjects == nil {
			obstacle.Subjects = waiting
		}
		if obstacle.Subjects = slices.DeleteFunc(slices.Clone(obstacle.Subjects), func(s match.Subject) bool { return !isNew(s) }); len(obstacle.Subjects) > 0 {
			obstacles = append(obstacles, obstacle)
		}
	}
	return obstacles
}

func guardStop(who string, rows, of int64, subjects ...match.Subject) store.Obstacle {
	return store.Obstacle{
		Cause:    guardCause + who + " " + mostOf(rows, of),
		Remedy:   "look at the rows with `expunge query preview`; if they should go, run again with --force",
		Subjects: subjects,
	}
}
