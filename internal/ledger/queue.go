package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The queue has the running requests by deadline, then the reopened, then the ended from the newest.
// A place is a time in milliseconds, which is far smaller than these steps.
const (
	reopenedFrom = 1_000_000_000_000_000
	endedFrom    = 2 * reopenedFrom
	queueEnd     = 3 * reopenedFrom
)

func placeOf(r *Request) int64 {
	switch {
	case r.Status != Open && r.Status != Submitted:
		return queueEnd - toMillis(r.Ended)
	case r.Reopened:
		return reopenedFrom + toMillis(r.Deadline)
	default:
		return toMillis(r.Deadline)
	}
}

// QueueFilter chooses a page of the queue.
type QueueFilter struct {
	// Open and Ended leave out the others. States and Case, if set, are all that is wanted.
	Open, Ended bool
	States      []string
	Case        string
	// After is the cursor that the page before gave.
	After string
	Limit int
}

// ErrCursor reports a cursor that no page gave.
var ErrCursor = errors.New("that is not a cursor")

type position struct{ place, number int64 }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.place, q.place), cmp.Compare(p.number, q.number))
}

// Queue returns a page of requests, and the cursor of the next if there is one.
func (tx *Tx) Queue(filter QueueFilter) (requests []*Request, next string, err error) {
	positions, err := tx.positions(filter)
	if err != nil {
		return nil, "", err
	}
	if len(positions) > filter.Limit {
		positions = positions[:filter.Limit]
		next = fmt.Sprintf("%d.%d", positions[filter.Limit-1].place, positions[filter.Limit-1].number)
	}
	numbers, order := make([]int64, len(positions)), map[int64]int{}
	for i, p := range positions {
		numbers[i], order[p.number] = p.number, i
	}
	requests, err = tx.Requests(byNumber(numbers))
	slices.SortFunc(requests, func(a, b *Request) int { return order[a.number] - order[b.number] })
	return requests, next, err
}

// positions returns those of the page, and more if there are any.
func (tx *Tx) positions(filter QueueFilter) (positions []position, err error) {
	after, before := position{place: -reopenedFrom}, int64(queueEnd+reopenedFrom)
	if filter.After != "" {
		place, number, _ := strings.Cut(filter.After, ".")
		var first, second error
		after.place, first = strconv.ParseInt(place, 10, 64)
		after.number, second = strconv.ParseInt(number, 10, 64)
		if first != nil || second != nil {
			return nil, ErrCursor
		}
	}
	if filter.Open {
		before = endedFrom
	}
	if filter.Ended && after.place < endedFrom {
		after = position{place: endedFrom}
	}
	from, args := "glances WHERE", []any{}
	if filter.Case != "" { // the join has the search start from the few with that reference
		from, args = "requests CROSS JOIN glances WHERE request = number AND reference = ? AND", []any{filter.Case}
	}
	read := func(condition string, more ...any) error {
		var p position
		return tx.each("SELECT place, request FROM "+from+condition+" (place, request) > (?, ?) AND place < ? ORDER BY place, request LIMIT ?",
			slices.Concat(args, more, []any{after.place, after.number, before, filter.Limit + 1}), []any{&p.place, &p.number}, func() error {
				positions = append(positions, p)
				return nil
			})
	}
	if len(filter.States) == 0 {
		err = read("")
	}
	// One search for each state follows the index, where one for them all would sort.
	for _, state := range filter.States {
		err = errors.Join(err, read(" state = ? AND", state))
	}
	slices.SortFunc(positions, position.compare)
	return positions, err
}

// QueueCount is of the requests in one state.
type QueueCount struct {
	Requests int64 `json:"requests"`
	Overdue  int64 `json:"overdue"`
	DueSoon  int64 `json:"due_soon"`
	// Oldest is the earliest receipt, or reopening, of those that have not ended.
	Oldest time.Time `json:"oldest_since,omitzero"`
}

// CountState counts as due soon those whose deadlines are from now until soon.
func (tx *Tx) CountState(state string, now, soon time.Time) (count QueueCount, err error) {
	var later int64
	err = tx.each(`SELECT
		(SELECT count(*) FROM glances WHERE state = ?1 AND place < ?2),
		(SELECT count(*) FROM glances WHERE state = ?1 AND place >= ?2 AND place < ?3),
		(SELECT count(*) FROM glances WHERE state = ?1 AND place >= ?3),
		(SELECT min(since) FROM glances WHERE state = ?1 AND since != 0)`,
		[]any{state, toMillis(now), toMillis(soon)}, []any{&count.Overdue, &count.DueSoon, &later, millis{&count.Oldest}}, func() error { return nil })
	count.Requests = count.Overdue + count.DueSoon + later
	return count, err
}
