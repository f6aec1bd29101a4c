package engine

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// paged returns the case references of all the pages.
func (w *world) paged(options PageOptions) (cases []string) {
	w.Helper()
	for {
		page, err := w.RequestPage(w.Context(), options)
		w.check(err)
		for _, r := range page.Requests {
			cases = append(cases, r.Case)
		}
		if options.After = page.Next; page.Next == "" {
			return cases
		}
	}
}

// queue has two requests that closed a day apart, and four that are open, of which the last is overdue.
func queue(t *testing.T) *world {
	w := newWorld(t, 1, 2, 3, 4, 5, 6, 7, 8)
	w.Map.Alerts.DueWithin = 7 * day
	for _, r := range []struct {
		id, reference string
		age           time.Duration
	}{{"1", "first", 40 * day}, {"2", "second", 2 * day}, {"3", "fresh", 0}, {"4", "twin", 0}, {"5", "soon", 26 * day}, {"6", "late", 35 * day}} {
		in := asking(r.id)
		in.Case, in.Received = r.reference, w.clock.Add(-r.age)
		if r.id > "4" {
			w.receive(in)
		} else if w.vouchFor(in); r.id < "3" {
			w.erase(Options{PurgeNow: true}, r.id)
			w.clock = w.clock.Add(day)
		}
	}
	return w
}

func TestPagesGoByDaysLeft(t *testing.T) {
	w := queue(t)
	for options, want := range map[PageOptions][]string{
		{}:                                      {"late", "soon", "fresh", "twin", "second", "first"},
		{Limit: 1}:                              {"late", "soon", "fresh", "twin", "second", "first"},
		{Limit: 3, State: "open"}:               {"late", "soon", "fresh", "twin"},
		{Limit: 1, State: "ended"}:              {"second", "first"},
		{Limit: 3, State: "closed,unverified"}:  {"late", "soon", "second", "first"},
		{State: "blocked"}:                      nil,
		{Case: "twin"}:                          {"twin"},
		{Case: "twin", State: "closed,waiting"}: nil,
	} {
		if got := w.paged(options); !slices.Equal(got, want) {
			t.Errorf("%+v gave %v", options, got)
		}
	}
	for options, words := range map[PageOptions]string{{State: "done"}: "no such state", {After: "x"}: "not a cursor", {Limit: 501}: "1 to 500", {Limit: -1}: "1 to 500", {Case: "\x00"}: "one line"} {
		_, err := w.RequestPage(t.Context(), options)
		w.wantRefusal(err, words)
	}
	counts, err := w.Counts(t.Context())
	w.check(err)
	if unverified := counts.States[0]; counts.Total != 6 || counts.Open != 4 || counts.Overdue != 1 || counts.DueSoon != 1 || w.clock.Sub(unverified.Oldest) != 35*day {
		t.Errorf("counted %+v", counts)
	}
}

func TestStatisticsCountOnceAndOutliveTheEvidence(t *testing.T) {
	w := queue(t)
	w.check(w.update(t.Context(), func(tx *ledger.Tx) error {
		return tx.ReportGate(source.Report{Gate: "ingest", Counts: source.Counts{Seen: 90, Dropped: 3}}, w.clock)
	}))
	for range 2 {
		s, err := w.Statistics(t.Context(), 0)
		w.check(err)
		want := []AbsenceDay{{on("2026-01-31"), 1, 1, 40 * 86400, 40 * 86400, s.Absence[0].AllowedSeconds}, {on("2026-02-01"), 1, 0, 2 * 86400, 2 * 86400, s.Absence[1].AllowedSeconds}}
		if !slices.Equal(s.Absence, want) || s.Absence[0].AllowedSeconds/86400 < 31 || s.Absence[0].AllowedSeconds/86400 > 32 {
			t.Errorf("absence is %+v", s.Absence)
		}
		if total := s.Totals; total.Closed != 2 || total.Late != 1 || total.DeletedByRequests != 2 || total.ClosedWithin[2].Requests != 0 || total.ClosedWithin[3] != (Bucket{3 * 86400, 1}) {
			t.Errorf("the totals are %+v", total)
		}
		if len(s.Batches) != 2 || s.Batches[1].Tasks != 1 || len(s.Deleted) != 2 || !slices.Equal(s.Gates, []GateDay{{on("2026-02-02"), "ingest", 90, 3}}) {
			t.Errorf("the series are %+v", s)
		}
		w.Map.Evidence.Retention = time.Hour
		w.check(w.update(t.Context(), func(tx *ledger.Tx) error { return w.expire(tx, ledger.All) }))
	}
}

func TestResidualsAreListedUntilTheyGo(t *testing.T) {
	w := newWorld(t, 1, 2, 3, 4)
	w.Map.Datasets = append(w.Map.Datasets, datamap.Dataset{Name: "tapes", Owner: "ops", Residual: &datamap.Term{Why: "offline"}})
	w.lockedUntil = w.clock.Add(10 * day)
	w.erase(Options{PurgeNow: true}, "1", "2")
	tapes := ResidualDay{Kind: "residual", Place: "tapes", Why: "offline", Owner: "ops", Requests: 2}
	for _, want := range [][]ResidualDay{{{on("2026-02-10"), "residual", "t", "it is locked", "", 2}, tapes}, {tapes}} {
		if got, err := w.Residuals(t.Context(), 0); err != nil || !slices.Equal(got, want) {
			t.Errorf("the residuals are %+v (%v)", got, err)
		}
		w.runAfter(10 * day)
	}
}

func TestCountsFollowTheClockAndTheMap(t *testing.T) {
	w := newWorld(t, 1, 2)
	w.Map.Requests.Grace = day
	w.vouchFor(asking("1"))
	for _, step := range []struct {
		change func()
		want   State
	}{
		{func() {}, Grace},
		{func() { w.clock = w.clock.Add(day) }, Queued},
		{func() { w.runAfter(0) }, Waiting},
		{func() { w.grow("later") }, Queued},
	} {
		if step.change(); !maps.Equal(w.counted(), map[State]int64{step.want: 1}) {
			t.Fatalf("counted %v, want %s", w.counted(), step.want)
		}
	}
}

func TestALedgerFromBeforeGlancesIsCountedIn(t *testing.T) {
	w := queue(t)
	want, err := w.Statistics(t.Context(), 0)
	w.check(err)
	counted := w.counted()
	_, err = w.database().Exec(`DROP TABLE glances; DROP TABLE figures; DROP TABLE callbacks; DROP TABLE orders; DROP INDEX requests_by_case;
		DELETE FROM settings WHERE name = 'glances'; DELETE FROM goose_db_version WHERE version_id = 10`)
	w.check(errors.Join(err, w.Close()))
	w.ledger = nil
	// The queue is in order even before the engine has looked at anything.
	w.check(w.view(t.Context(), func(tx *ledger.Tx) error {
		requests, _, err := tx.Queue(ledger.QueueFilter{Limit: 9})
		if len(requests) != 6 || requests[0].Case != "late" || requests[4].Case != "second" {
			t.Errorf("the queue is %+v", requests)
		}
		return err
	}))
	got, err := w.Statistics(t.Context(), 0)
	if w.check(err); !slices.Equal(got.Absence, want.Absence) || !slices.Equal(got.Deleted, want.Deleted) || !maps.Equal(w.counted(), counted) {
		t.Errorf("it has %+v and %v, and had %+v and %v", got, w.counted(), want, counted)
	}
}
