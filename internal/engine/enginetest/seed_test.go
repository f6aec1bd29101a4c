package enginetest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

// seeded has no Open, so it fails if anything turns out to be due.
func seeded(t testing.TB, closed, open int) *engine.Engine {
	now := time.Date(2026, time.June, 1, 9, 0, 0, 0, time.UTC)
	m := &datamap.Map{State: t.TempDir(), Database: postgres.ForLedger(t), Secrets: t.TempDir(), BatchEvery: day, Kinds: map[string]match.Kind{"id": {Name: "id", Type: match.Integer}}}
	m.Alerts.DueWithin, m.Evidence.Retention = 7*day, 1000*day
	for _, name := range []string{"users", "orders", "events"} {
		d := datamap.Dataset{Name: name, Approved: true, PurgeAfter: 7 * day}
		d.Keys = []format.Key{{Kind: "id"}}
		m.Datasets = append(m.Datasets, d)
	}
	e := &engine.Engine{Map: m, Watcher: unwatched{}, Now: func() time.Time { return now }}
	t.Cleanup(func() { e.Close() })
	if err := Seed(t.Context(), e, closed, open); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestASeededLedgerChecksAndHasNothingDue(t *testing.T) {
	e := seeded(t, 240, 100)
	l, _ := e.Ledger(t.Context())
	if summary, err := l.Check(t.Context()); err != nil || summary.Requests != 340 || summary.Certificates != 240 {
		t.Fatal(summary, err)
	}
	if outcome, err := e.Run(t.Context(), engine.RunOptions{DueOnly: true}); err != nil || len(outcome.Requests) > 0 {
		t.Fatal(outcome, err)
	}
	if counts, err := e.Counts(t.Context()); err != nil || counts.Open != 100 || counts.Total != 340 || counts.Behind {
		t.Fatal(counts, err)
	}
}

func BenchmarkALedgerOf100000(b *testing.B) {
	for _, open := range []int{1_000, 100_000} {
		b.Run(fmt.Sprintf("open=%d", open), func(b *testing.B) {
			started := time.Now()
			e := seeded(b, 100_000-open, open)
			b.Log("seeded in", time.Since(started))
			page := func(options engine.PageOptions) func(context.Context) (any, error) {
				return func(ctx context.Context) (any, error) { return e.RequestPage(ctx, options) }
			}
			deep, err := e.RequestPage(b.Context(), engine.PageOptions{State: "open", Limit: 500})
			if err != nil {
				b.Fatal(err)
			}
			for _, c := range []struct {
				name string
				call func(context.Context) (any, error)
			}{
				{"page", page(engine.PageOptions{})},
				{"later page", page(engine.PageOptions{After: deep.Next})},
				{"page of states", page(engine.PageOptions{State: "blocked,waiting,closed"})},
				{"page of a case", page(engine.PageOptions{State: "waiting,closed", Case: "CASE-050005"})},
				{"counts", func(ctx context.Context) (any, error) { return e.Counts(ctx) }},
				{"residuals", func(ctx context.Context) (any, error) { return e.Residuals(ctx, 0) }},
				{"statistics", func(ctx context.Context) (any, error) { return e.Statistics(ctx, 0) }},
				{"idle run", func(ctx context.Context) (any, error) { return e.Run(ctx, engine.RunOptions{DueOnly: true}) }},
				{"alerts", func(ctx context.Context) (any, error) { return e.Alert(ctx) }},
			} {
				b.Run(c.name, func(b *testing.B) {
					for b.Loop() {
						if _, err := c.call(b.Context()); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		})
	}
}
