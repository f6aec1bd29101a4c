package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/match"
)

type queuePage struct {
	Tabs     []queueTab
	Requests []queued
	// Searched is set if the requests are a search's. Next and First are the paths of other pages.
	Searched    bool
	Next, First string
	Counts      *engine.Counts
	Kinds       []string
}

type queueTab struct {
	State    string
	Requests int64
	Current  bool
}

// queued is a request with its clock.
type queued struct {
	engine.Status
	// Left is empty once the clock has stopped.
	Left, Urgency string
	// Settled counts the datasets that are verified, or retained.
	Settled int
}

func (v *visit) queued(s engine.Status) queued {
	q := queued{Status: s}
	for _, d := range s.Datasets {
		if (d.State == engine.Verified || d.State == engine.Retained) && !outdated(s, d) {
			q.Settled++
		}
	}
	const wholeDay = 24 * time.Hour
	now := v.site.Now()
	days := int64(s.Deadline.Truncate(wholeDay).Sub(now.Truncate(wholeDay)) / wholeDay)
	switch {
	case s.Overdue:
		q.Left, q.Urgency = count(max(1, -days), "day")+" overdue", "bad"
	case !running(s):
	case days == 0:
		q.Left, q.Urgency = "Due today", "bad"
	case s.Deadline.Sub(now) < v.call.Map.Alerts.DueWithin:
		q.Left, q.Urgency = count(days, "day")+" left", "warn"
	default:
		q.Left = count(days, "day") + " left"
	}
	return q
}

func (v *visit) queue(statuses []engine.Status) (rows []queued) {
	for _, s := range statuses {
		rows = append(rows, v.queued(s))
	}
	return rows
}

func (v *visit) kinds() []string { return slices.Sorted(maps.Keys(v.call.Map.Kinds)) }

func showQueue(v *visit) error {
	query := v.r.URL.Query()
	state, after := cmp.Or(query.Get("state"), "open"), query.Get("after")
	found, err := v.call.RequestPage(v.r.Context(), engine.PageOptions{State: state, After: after})
	if err != nil {
		return err
	}
	first := "/requests?state=" + url.QueryEscape(state)
	page, source := queuePage{Requests: v.queue(found.Requests)}, first
	if after != "" {
		page.First, source = first, first+"&after="+url.QueryEscape(after)
	}
	if found.Next != "" {
		page.Next = first + "&after=" + url.QueryEscape(found.Next)
	}
	return v.renderQueue(page, state, source)
}

func (v *visit) renderQueue(page queuePage, state, source string) (err error) {
	if page.Counts, err = v.call.Counts(v.r.Context()); err != nil {
		return err
	}
	page.Kinds, page.Tabs = v.kinds(), []queueTab{{"open", page.Counts.Open, state == "open"}}
	for _, c := range page.Counts.States {
		if current := string(c.State) == state; current || c.Requests > 0 && (c.Open || c.State == engine.Superseded) {
			page.Tabs = append(page.Tabs, queueTab{string(c.State), c.Requests, current})
		}
	}
	page.Tabs = append(page.Tabs, queueTab{"ended", page.Counts.Total - page.Counts.Open, state == "ended"})
	return v.render(view{Template: "queue", Title: "Requests", Section: "/requests", Source: source, Page: page})
}

// findByCase is a post, since somebody will type an address where a reference belongs.
func findByCase(v *visit) error {
	reference := v.text("case")
	if reference == "" {
		return mistakef("", "give a case reference or a request's id")
	}
	if strings.HasPrefix(reference, "req_") {
		if s, _, err := v.call.Request(v.r.Context(), reference); err == nil {
			return v.done(requestPath(s.ID), "")
		}
	}
	found, err := v.call.RequestPage(v.r.Context(), engine.PageOptions{Case: reference})
	if err != nil {
		return err
	}
	return v.renderQueue(queuePage{Requests: v.queue(found.Requests), Searched: true}, "", "")
}

func findByIdentifier(v *visit) error {
	id, err := v.identifier(v.Value("kind"), "", v.Value("identifier"))
	if err != nil {
		return err
	}
	found, err := v.call.RequestsOf(v.r.Context(), []match.Identifier{id})
	if err != nil {
		return err
	}
	return v.renderQueue(queuePage{Requests: v.queue(found), Searched: true}, "", "")
}
