package browser_test

import (
	"cmp"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/engine/enginetest"
)

var (
	closedRequests = flag.Int("closed", 90_000, "how many closed requests the benchmark's ledger has")
	openRequests   = flag.Int("open", 10_000, "how many open requests the benchmark's ledger has")
	kept           = flag.String("keep", "", "keep the benchmark's estate in this `folder`, or use the one that is there")
)

// large takes minutes to seed.
func large(b *testing.B) *estate {
	dir := cmp.Or(*kept, b.TempDir())
	if _, err := os.Stat(filepath.Join(dir, datamap.FileName)); err == nil {
		return serve(b, filepath.Join(dir, datamap.FileName))
	}
	e := serve(b, shop(b, dir, fullMap))
	check(b, enginetest.Seed(b.Context(), e.engine().Engine, *closedRequests, *openRequests))
	seedCharts(e)
	return e
}

// processorTime, unlike the clock, does not count waiting for a machine that is busy.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPages fetches each page over loopback, signed in, from the demo's map and a large ledger.
// The worst of a page's fetches counts its first, for which nothing is warm.
func BenchmarkPages(b *testing.B) {
	e := large(b)
	call := e.engine()
	counts, err := call.Counts(b.Context())
	check(b, err)
	u := e.user("officer", access.Operator, access.Admin)
	first := func(state string) *engine.Page {
		found, err := call.RequestPage(b.Context(), engine.PageOptions{State: state})
		check(b, err)
		return found
	}
	closed := "/requests/" + first("closed").Requests[0].ID
	pages := [][2]string{
		{"overview", "/"}, {"queue", "/requests"}, {"queue_next", "/requests?after=" + first("open").Next}, {"queue_waiting", "/requests?state=waiting"}, {"queue_ended", "/requests?state=ended"},
		{"request_open", "/requests/" + first("waiting").Requests[0].ID}, {"request_closed", closed}, {"certificate", closed + "/certificate"}, {"reply", closed + "/reply"},
		{"new_request", "/requests/new"}, {"map", "/map"}, {"dataset", "/datasets/events"}, {"deletions", "/datasets/events/deletions"},
		{"query", u.agree("/datasets/events/preview", "/datasets/events/deletions", "filter", "user_id == 70001").path},
		{"safeguards", "/safeguards"}, {"holds", "/holds"}, {"audit", "/audit"}, {"audit_older", "/audit?before=1000"}, {"tokens", "/tokens"}, {"sign_in", "/signin"},
	}
	measure := func(name string, fetch func() page) {
		b.Run(name, func(b *testing.B) {
			var took []time.Duration
			before := processorTime(b)
			for b.Loop() {
				started := time.Now()
				if answer := fetch(); answer.status != http.StatusOK {
					b.Fatal(answer.text())
				}
				took = append(took, time.Since(started))
			}
			b.ReportMetric(slices.Max(took).Seconds()*1000, "worst-ms")
			b.ReportMetric((processorTime(b)-before).Seconds()*1000/float64(len(took)), "cpu-ms/op")
			b.ReportMetric(float64(counts.Total), "requests")
		})
	}
	for _, p := range pages {
		measure(p[0], func() page { return u.get(p[1]) })
	}
	measure("find_case", func() page { return u.post("/requests/case", "case", "CASE-000500") })
	measure("find_identifier", func() page { return u.post("/requests/find", "kind", "user_id", "identifier", "900000000500") })
}
