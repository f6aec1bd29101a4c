package engine

import (
	"strings"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/testenv/daemon"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

func TestABackupLeavesTheCertificateWhenItExpires(t *testing.T) {
	w := newWorld(t, 1, 2)
	w.grow("other", 1)
	w.Map.Backups = []datamap.Backup{{Name: "nightly", Retention: 35 * day}, {Name: "hourly", Covers: datamap.Sources{"other"}, Retention: 10 * day}}
	w.erase(Options{}, "2")
	w.runAfter(7 * day)
	id := w.want(ids{1}, nil, Closed)[0].ID
	first := w.certificate(id)
	// t was purged on 7 February. other was clean from the first, however often it was read since.
	if b := first.Backups; len(b) != 2 || b[0].Until.Format(time.DateOnly) != "2026-03-14" || b[1].Until.Format(time.DateOnly) != "2026-02-10" {
		t.Fatalf("certified %+v", b)
	}
	if r, _ := w.request(t.Context(), id); r.Identifiers != nil {
		t.Error("the identifiers are kept for a backup's sake")
	}
	w.runAfter(35*day - time.Second)
	if b := w.certificate(id).Backups; len(b) != 1 || !b[0].Until.Equal(first.Backups[0].Until) {
		t.Errorf("certified %+v", b)
	}
	w.runAfter(time.Second)
	w.want(ids{1}, nil, Closed)
	last := w.certificate(id)
	if len(last.Backups) > 0 || strings.Contains(last.Statement, "backup") || !last.FirstClosed.Equal(first.Closed) {
		t.Errorf("certified %+v", last)
	}
	if w.runAfter(day); !w.certificate(id).Closed.Equal(last.Closed) {
		t.Error("it is issued again for nothing")
	}
}

func TestAModelIsListedUntilTheMapSaysThatItWasRetrained(t *testing.T) {
	w := newWorld(t, 1, 2)
	w.Map.CannotErase = []datamap.Unerasable{{Name: "churn", RetrainOn: w.clock.Add(60 * day), Retrained: w.clock.Add(-day)}}
	w.erase(Options{PurgeNow: true}, "2")
	w.runAfter(61 * day)
	id := w.want(ids{1}, nil, Closed)[0].ID
	if u := w.certificate(id).CannotErase; len(u) != 1 || !u[0].RetrainOn.IsZero() || w.alerted("retraining") == "" {
		t.Errorf("certified %+v", u)
	}
	w.Map.CannotErase[0].Retrained = w.clock
	if w.runAfter(day); len(w.certificate(id).CannotErase) > 0 || w.alerted("retraining") != "" {
		t.Errorf("certified %+v", w.certificate(id))
	}
}

func TestEvidenceExpiresAndSuppressionStays(t *testing.T) {
	w := newWorld(t, 1, 2)
	v, _ := w.vendor("crm", "")
	w.Map.Evidence.Retention, w.Actor = 100*day, "wordy name"
	plan, err := w.Engine.Plan(t.Context(), []Intake{{Identifiers: []match.Identifier{{Kind: "id", Value: "2"}}, Case: "wordy case"}}, Options{PurgeNow: true})
	w.check(err)
	outcome, err := w.Erase(t.Context(), plan)
	w.check(err)
	id := outcome.Requests[0].ID
	w.acknowledge(Answer{Request: id, Recipient: "crm", Note: "wordy note"})
	stored := func() bool {
		dir := w.Map.State
		if w.Map.Database != "" {
			// PostgreSQL keeps dead rows until its tables are written anew, as the manual says.
			db := w.database()
			_, err := db.Exec("VACUUM FULL")
			w.check(err)
			dir, err = postgres.Folder(db)
			w.check(err)
		}
		return daemon.FilesWith(t, dir, "wordy") != nil
	}
	w.runAfter(0)
	if w.runAfter(99 * day); !stored() || w.certificate(id).Case == "" {
		t.Error("it has expired early")
	}
	w.runAfter(day)
	_, _, err = w.Certificate(t.Context(), id)
	if s := w.want(ids{1}, nil, Closed)[0]; err == nil || !strings.Contains(err.Error(), "expired") || s.Expired.IsZero() || len(s.Datasets) > 0 || stored() || w.listed() != 1 {
		t.Errorf("it is %+v (%v), and its free text is stored: %t", s, err, stored())
	}

	w.live = append(w.live, 2)
	_, err = w.Sweep(t.Context(), SweepOptions{Repair: true})
	w.check(err)
	if _, err := w.Cancel(t.Context(), id); err == nil {
		t.Error("its suppression can be withdrawn")
	}
	w.runAfter(7 * day)
	if w.want(ids{1}, nil, Closed); !strings.Contains(strings.Join(w.certificate(id).Limits, ""), "Earlier evidence expired") {
		t.Errorf("certified %+v", w.certificate(id))
	}

	w.runAfter(100 * day)
	added, _ := w.grow("added", 2, 3)
	w.runAfter(day)
	if w.want(ids{1}, nil, Closed); len(added.live) != 1 || w.certificate(id).Scope.Checked != 2 {
		t.Errorf("the new dataset has %v", added.live)
	}
	w.wantCalls(v, 1, 1)
}
