package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
)

// worry returns what is wrong with a request that has not ended, or "".
type worry func(e *Engine, r *ledger.Request, s Status) string

// worries are the topics of alerts that have a request as their subject.
var worries = map[string]worry{"due_soon": (*Engine).dueSoon, "overdue": (*Engine).overdue, "stalled": (*Engine).stalled, "failed": (*Engine).failing}

func (e *Engine) setRequestAlerts(tx *ledger.Tx) error {
	requests, err := e.worrying(tx)
	if err != nil {
		return err
	}
	statuses := e.statuses(requests)
	for topic, check := range worries {
		messages := map[string]string{}
		for i, r := range requests {
			if trouble := check(e, r, statuses[i]); trouble != "" {
				messages[r.ID] = fmt.Sprintf("%s %s. `expunge request show %[1]s` says what it needs.", r.ID, trouble)
			}
		}
		if err := tx.SetAlerts(topic, messages, e.now()); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) dueSoon(r *ledger.Request, s Status) string {
	if !running(r) || s.Overdue || r.Deadline.Sub(e.now()) >= e.Map.Alerts.DueWithin {
		return ""
	}
	return fmt.Sprintf("is due by %s, and its state is %s", r.Deadline.Format(time.DateOnly), s.State)
}

func (e *Engine) overdue(r *ledger.Request, s Status) string {
	if !s.Overdue {
		return ""
	}
	return fmt.Sprintf("is overdue: it was due by %s, and its state is %s", r.Deadline.Format(time.DateOnly), s.State)
}

func (e *Engine) failing(_ *ledger.Request, s Status) string {
	var places []string
	if len(s.Obstacles) > 0 && s.State == Failed {
		places = append(places, "the systems of record")
	}
	for _, d := range s.Datasets {
		if d.State == Failed {
			places = append(places, d.Dataset)
		}
	}
	if len(places) == 0 {
		return ""
	}
	return "has failed in " + strings.Join(places, ", ") + ", and will be tried again"
}

func (e *Engine) stalled(r *ledger.Request, s Status) string {
	since := e.idleSince(r, s)
	if since.IsZero() || e.Map.Alerts.StalledAfter == 0 || e.now().Sub(since) < e.Map.Alerts.StalledAfter {
		return ""
	}
	return fmt.Sprintf("has not moved since %s, and its state is %s", since.Format(time.DateOnly), s.State)
}

// idleSince returns the time from which a request could have moved on, had somebody acted or a batch run.
func (e *Engine) idleSince(r *ledger.Request, s Status) (since time.Time) {
	h := r.Handling
	switch {
	case s.State == Unverified:
		return h.Entered.At
	case s.State == Unapproved:
		return h.Verified.At
	case r.Status == ledger.Submitted:
		return slices.MaxFunc([]time.Time{h.Verified.At, h.Approved.At, h.GraceUntil}, time.Time.Compare)
	case len(s.Obstacles) > 0:
		return r.Accepted
	}
	for _, d := range s.Datasets {
		switch attempts := r.Attempts[d.Dataset]; {
		case d.State == Waiting:
			since = earliest(since, d.Due)
		case d.State == Queued && !r.Reopened:
			since = earliest(since, r.Accepted.Add(e.Map.BatchEvery))
		case d.State == Blocked || d.State == Failed:
			first := len(attempts) - 1
			for first > 0 && stateOf(attempts[first-1]) != Waiting && len(attempts[first-1].Obstacles) > 0 {
				first--
			}
			since = earliest(since, attempts[first].Started)
		}
	}
	return since
}
