package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/regime"
)

// event is an entry of a request's timeline.
type event struct {
	regime.Act
	Title string
	// Class has its tone, or says that it lies ahead. Dated is set if only its day counts.
	Class string
	Dated bool
}

func timeline(s engine.Status, history []engine.DatasetStatus, now time.Time) []event {
	h := s.Handling
	at := func(t time.Time, note string) regime.Act { return regime.Act{At: t, Note: note} }
	events := []event{
		{Act: at(s.Received, label(h.GroundText)), Title: "Received", Dated: true},
		{Act: h.Entered, Title: "Entered"},
		{Act: at(h.Inactive.Notified, "Under the policy "+h.Inactive.Policy), Title: "Warned of inactivity"},
		{Act: h.Verified, Title: "Identity verified"},
		{Act: h.Approved, Title: "Approved"},
		{Act: at(h.GraceUntil, ""), Title: "End of the grace period"},
		{Act: at(s.Accepted, ""), Title: "Suppressed", Class: "info"},
		{Act: h.Extension.Act, Title: "Extended from " + day(h.Extension.FirstDeadline), Class: "warn"},
		{Act: h.Refusal, Title: "Refused"},
		{Act: h.Cancelled, Title: "Cancelled"},
	}
	for _, received := range h.Repeated {
		events = append(events, event{Act: at(received, ""), Title: "Received again", Dated: true})
	}
	events = append(events, milestones(s.Datasets)...)
	events = append(events, setbacks(history)...)
	for _, to := range s.Recipients {
		events = append(events, event{Act: at(to.Told, ""), Title: to.Recipient + " was told"}, event{Act: regime.Act{At: to.Answered, By: to.By}, Title: to.Recipient + " answered"})
	}
	switch {
	case s.State == engine.Closed:
		events = append(events, event{Act: at(s.Ended, ""), Title: "Closed and certified", Class: "good"})
	case s.State == engine.Superseded:
		events = append(events, event{Act: at(s.Ended, ""), Title: "Closed and certified"})
	case s.State == engine.Merged:
		events = append(events, event{Act: at(s.Ended, ""), Title: "Merged"})
	case running(s):
		events = append(events, event{Act: at(s.Deadline, h.Law), Title: "Deadline", Class: "bad", Dated: true})
	}
	events = append(events, event{Act: at(s.Superseded, ""), Title: "Found again", Class: "bad"})

	events = slices.DeleteFunc(events, func(e event) bool { return !e.Done() })
	// Acts of one moment stay in the order above, whichever was stamped first.
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.At.Unix(), b.At.Unix()) })
	for i, e := range events {
		if e.At.After(now) {
			events[i].Class = "ahead"
		}
	}
	return events
}

// milestones has each step once, at the time when the last dataset so far took it.
func milestones(datasets []engine.DatasetStatus) []event {
	var changed, verified event
	var rows, changedIn, verifiedIn int64
	for _, d := range datasets {
		if d.Rows > 0 && !d.Deleted.IsZero() {
			rows, changedIn, changed.At = rows+d.Rows, changedIn+1, latest(changed.At, d.Deleted)
		}
		if d.State == engine.Verified && d.Coverage != nil && !slices.Contains(d.Coverage.Checked, engine.ByResolution) {
			verifiedIn, verified.At = verifiedIn+1, latest(verified.At, d.Verified)
		}
	}
	changed.Title, changed.Class = count(rows, "row")+" removed from "+count(changedIn, "dataset"), "info"
	verified.Title, verified.Class = "Verified in "+count(verifiedIn, "dataset"), "info"
	return []event{changed, verified}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// setbacks has the first of each run of attempts that were blocked, or failed.
func setbacks(history []engine.DatasetStatus) (events []event) {
	last := map[string]engine.State{}
	for _, a := range history {
		if (a.State == engine.Blocked || a.State == engine.Failed) && last[a.Dataset] != a.State {
			events = append(events, event{Act: regime.Act{At: a.Started}, Title: label(a.State) + " in " + a.Dataset, Class: "bad"})
		}
		last[a.Dataset] = a.State
	}
	return events
}
