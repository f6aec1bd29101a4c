package engine

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

// bucketHours are stored in figures by their positions.
var bucketHours = []int{1, 6, 24, 3 * 24, 7 * 24, 10 * 24, 14 * 24, 21 * 24, 28 * 24, 31 * 24, 45 * 24, 92 * 24}

// absenceFigures leaves out drills, which would flatter them.
func absenceFigures(r *ledger.Request) []ledger.Figure {
	closed := r.Docket.FirstClosed
	if closed.IsZero() && r.Status == ledger.Closed { // before there were dockets
		closed = r.Ended
	}
	if closed.IsZero() || r.Docket.Synthetic {
		return nil
	}
	took := max(0, closed.Sub(r.Received))
	bucket, _ := slices.BinarySearch(bucketHours, int(math.Ceil(took.Hours())))
	return []ledger.Figure{
		{Series: ledger.Absences, Moment: ledger.Day(closed), Label: strconv.Itoa(bucket), Things: 1, Amount: took.Milliseconds()},
		{Series: ledger.Allowances, Moment: ledger.Day(closed), Label: lateness[closed.After(r.Deadline)], Things: 1, Amount: r.Deadline.Sub(r.Received).Milliseconds()},
	}
}

var lateness = map[bool]string{false: "in time", true: "late"}

// recordRewrites counts the tasks that were committed. A failure is left to the pass's next write, which matters more.
func (p *pass) recordRewrites(ctx context.Context, plan *store.Plan, results []store.Result) {
	work := ledger.Figure{Series: ledger.Rewrites, Moment: p.leased}
	for i, task := range plan.Tasks {
		if results[i] != nil {
			work.Things, work.Amount = work.Things+1, work.Amount+task.Bytes
		}
	}
	_ = p.update(ctx, func(tx *ledger.Tx) error { return tx.AddFigure(work) })
}
