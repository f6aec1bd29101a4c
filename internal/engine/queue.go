package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/ledger"
)

var (
	openStates = []State{Unverified, Unapproved, Grace, Queued, Waiting, Blocked, Failed}
	// RequestStates are all that a request can have, the open ones first.
	RequestStates = slices.Concat(openStates, []State{Closed, Superseded, Cancelled, Refused, Merged})
)

const (
	defaultPage = 50
	maxPage     = 500
)

// PageOptions choose a page of requests.
type PageOptions struct {
	// State is empty for all, "open", "ended", or states with commas between them.
	State string
	Case  string
	// After is the Next of the page before. Limit is 50 unless it is set.
	After string
	Limit int
}

// Page has running requests by deadline, then reopened ones, then those that have ended, from the newest.
type Page struct {
	Requests []Status `json:"requests"`
	Next     string   `json:"next,omitempty"`
}

// RequestPage takes the same time for any size of ledger. Each status is as of now. Which requests
// have a state can lag behind a large batch, until CatchUp.
func (e *Engine) RequestPage(ctx context.Context, options PageOptions) (*Page, error) {
	filter, err := options.filter()
	if err != nil {
		return nil, err
	}
	if _, err := e.renew(ctx, renewedForPage); err != nil {
		return nil, err
	}
	page := &Page{}
	err = e.view(ctx, func(tx *ledger.Tx) error {
		requests, next, err := tx.Queue(filter)
		page.Requests, page.Next = e.statuses(requests), next
		return err
	})
	if errors.Is(err, ledger.ErrCursor) {
		return nil, refusef("that is not a cursor that a page gave; start again from the first page")
	}
	return page, err
}

func (o PageOptions) filter() (ledger.QueueFilter, error) {
	filter := ledger.QueueFilter{Open: o.State == "open", Ended: o.State == "ended", Case: o.Case, After: o.After, Limit: cmp.Or(o.Limit, defaultPage)}
	if o.State != "" && !filter.Open && !filter.Ended {
		filter.States = slices.Compact(slices.Sorted(strings.SplitSeq(o.State, ",")))
	}
	switch {
	case slices.ContainsFunc(filter.States, func(state string) bool { return !slices.Contains(RequestStates, State(state)) }):
		return filter, refusef("there is no such state; choose open, ended, or from %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(RequestStates), "[]"), " ", ", "))
	case filter.Limit < 1 || filter.Limit > maxPage:
		return filter, refusef("a page has from 1 to %d requests; ask for that many, and follow its cursor for more", maxPage)
	case !oneLine(o.Case, maxCaseBytes):
		return filter, refusef("a case reference is one line of at most %d bytes; shorten it", maxCaseBytes)
	}
	return filter, nil
}

// Counts are of the requests. Those that are due soon are so by the map's alerts.
type Counts struct {
	States  []StateCount `json:"states"`
	Total   int64        `json:"total"`
	Open    int64        `json:"open"`
	Overdue int64        `json:"overdue"`
	DueSoon int64        `json:"due_soon"`
	// Behind is set while a large batch, or a change to the map, is still being counted in.
	Behind bool `json:"behind,omitempty"`
}

// StateCount is of the requests in one state.
type StateCount struct {
	State State `json:"state"`
	Open  bool  `json:"open"`
	ledger.QueueCount
}

// Counts has every one of RequestStates.
func (e *Engine) Counts(ctx context.Context) (*Counts, error) {
	done, err := e.renew(ctx, renewedForPage)
	if err != nil {
		return nil, err
	}
	counts, now := &Counts{Behind: done.behind}, e.now()
	return counts, e.view(ctx, func(tx *ledger.Tx) error {
		for _, state := range RequestStates {
			count, err := tx.CountState(string(state), now, now.Add(e.Map.Alerts.DueWithin))
			if err != nil {
				return err
			}
			open := slices.Contains(openStates, state)
			counts.States = append(counts.States, StateCount{state, open, count})
			counts.Total, counts.Overdue, counts.DueSoon = counts.Total+count.Requests, counts.Overdue+count.Overdue, counts.DueSoon+count.DueSoon
			if open {
				counts.Open += count.Requests
			}
		}
		return nil
	})
}
