package browser_test

import (
	"flag"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/demo"
	"github.com/expunge-dev/expunge/internal/engine/enginetest"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
)

var shots = flag.String("shots", "", "take screenshots of every page into this `folder`")

var sections = map[string]string{"overview": "/", "queue": "/requests", "intake": "/requests/new", "map": "/map", "safeguards": "/safeguards", "holds": "/holds", "audit": "/audit", "tokens": "/tokens"}

func (b *browser) shoot(name string) {
	b.t.Helper()
	save := func(size string) {
		run(b, chromedp.Evaluate[bool](`scrollTo(0, 0), true`))
		b.settle()
		write(b.t, filepath.Join(*shots, name+"-"+size+".png"), string(run(b, chromedp.FullScreenshot(100))))
	}
	save("wide")
	b.fitsPhone(func() { save("narrow") })
}

func (b *browser) shootAll(prefix string, paths map[string]string) {
	b.t.Helper()
	for name, path := range paths {
		b.open(path)
		b.shoot(prefix + name)
	}
}

func (b *browser) prefer(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	check(b.t, err)
}

func TestScreenshotsOfAnEmptyLedger(t *testing.T) {
	if *shots == "" {
		t.Skip("-shots names no folder")
	}
	e := serve(t, sitetest.Small(t, ""))
	b := openBrowser(t, e.url)
	b.shootAll("", map[string]string{"signin": "/signin"})
	b.open(e.link("officer", access.Operator, access.Admin))
	b.shoot("signin-link")
	b.press("Continue")
	b.shootAll("empty-", sections)
	b.shootAll("empty-", map[string]string{"deletions": "/datasets/people/deletions", "missing": "/requests/req_none"})

	request := e.user("officer", access.Operator).agree(plan, accept, "id.user_id", "1").path
	finish := e.holdBatch("people")
	b.open(request)
	b.toggle("Extend the deadline")
	b.shoot("request-running")
	finish(nil)
	b.open("/holds")
	b.toggle("Place a hold")
	b.shoot("holds-form")
}

const fullMap = `gates:
  events-ingest: {dataset: events}
  tickets-import: {dataset: tickets}
backups:
  nightly: {retention: 35d, restored_by: the platform on-call, beyond_use: they are used only to recover from a disaster, owner: platform}
drill: {person: {user_id: "99########"}, plant: [sh, -c, 'echo "{\"user_id\": $DRILL_USER_ID}" > lake/recommendations/drill.jsonl'], backfill: ["true"]}
`

// troubles are datasets that hold a request open, or lie out of reach, and a recipient.
const troubles = `  sessions: {location: ./lake/sessions, keys: {user_id: user_id}, upstream: [events], owner: analytics}
  segments: {location: ./lake/segments, keys: {user_id: user_id}, upstream: [sessions, orders], owner: analytics, approved: false}
  daily_totals: {location: ./lake/totals, anonymous: daily counts by country, upstream: [sessions]}
  warehouse: {lineage: bigquery/shop.users, upstream: [customers, segments], owner: sales, residual: {why: rebuilt nightly, for: 2d}}
recipients:
  paper_files: {received: signed contracts, identifiers: [email], owner: records, manual: Shred the customer's folder.}
`

func TestScreenshotsOfAFullLedger(t *testing.T) {
	if *shots == "" {
		t.Skip("-shots names no folder")
	}
	e := serve(t, shop(t, t.TempDir(), fullMap))
	check(t, enginetest.Seed(t.Context(), e.engine().Engine, 400, 12))
	seedCharts(e)
	u, b := e.user("privacy-office", access.Operator), openBrowser(t, e.url)
	enter := func(customer int64, reference string, daysAgo int) string {
		return u.agree("/requests/plan", "/requests/new", "id.email", strings.TrimPrefix(demo.Person(customer), "email="), "case", reference,
			"how", "Confirmed from the signed-in account", "received", time.Now().AddDate(0, 0, -daysAgo).Format(time.DateOnly)).path
	}
	start := func(path string, fields ...string) {
		u.post(path, fields...).is(http.StatusOK)
		e.awaitJobs()
	}
	b.open(e.link("privacy-office", access.Operator, access.Admin))
	b.press("Continue")

	closed := enter(demo.Erased, "DSR-1042", 3)
	finished := u.agree("/datasets/events/preview", "/datasets/events/deletions", "filter", `page == "/products/7"`).path
	start("/requests/run", "purge_now", "on")
	waiting := enter(demo.Erased+5, "DSR-1047", 2)
	start("/requests/run")
	b.shootAll("", map[string]string{"request-closed": closed, "request-waiting": waiting, "certificate": closed + "/certificate", "reply": closed + "/reply", "query-done": finished})
	start("/safeguards/sweep")
	start("/safeguards/drill")
	check(t, demo.Backfill(e.dir))
	start("/safeguards/sweep")

	unverified := u.post("/requests/receive", "id.user_id", "70200", "case", "DSR-1051", "received", time.Now().AddDate(0, 0, -34).Format(time.DateOnly)).path
	b.shootAll("", map[string]string{"request-returned": closed, "request-unverified": unverified, "overview": "/", "queue": "/requests"})
	b.prefer("dark")
	b.shootAll("dark-", map[string]string{"overview": "/", "request": waiting})
	b.prefer("light")

	b.open("/requests/new")
	b.fill("email", "customer70100@example.com")
	b.press("Show the plan")
	b.toggle("Look at the matching rows")
	b.shoot("intake-plan")
	queued := u.agree("/datasets/events/preview", "/datasets/events/deletions", "filter", `action == "search" and user_id in (70001, 70002)`, "standing", "on").path
	b.shootAll("", map[string]string{"query-queued": queued, "dataset": "/datasets/events", "deletions": "/datasets/events/deletions"})
	b.open("/datasets/events/deletions")
	b.fill("Delete the rows where", `action == "cart" and user_id == "70001"`)
	b.press("Preview")
	b.shoot("deletions-fault")
	b.fill("Delete the rows where", `action == "cart" and user_id == 70001`)
	b.press("Preview")
	b.shoot("deletions-preview")

	write(t, filepath.Join(e.dir, "lake/sessions/part-0.parquet"), "PAR1, and cut short")
	write(t, filepath.Join(e.dir, "lake/segments/part-0.csv"), "user_id,segment\n70050,frequent\n")
	write(t, e.MapFile, strings.Replace(read(t, e.MapFile), "gates:\n", troubles+"gates:\n", 1))
	blocked := enter(demo.Erased+8, "DSR-1050", 26)
	start("/requests/run")
	u.post("/holds", "dataset", "orders", "basis", "Tax audit", "until", time.Now().AddDate(0, 3, 0).Format(time.DateOnly)).is(http.StatusOK)
	b.shootAll("full-", sections)
	b.shootAll("", map[string]string{"request-blocked": blocked, "request-reopened": closed, "dataset-proposed": "/datasets/segments"})
}

// seedCharts makes up a month of a gate's reports, and of batches.
func seedCharts(e *estate) {
	random := rand.New(rand.NewPCG(1, 2))
	check(e.t, e.Ledger.Update(e.t.Context(), func(tx *ledger.Tx) error {
		for daysAgo := 29; daysAgo >= 0; daysAgo-- {
			at := e.Now().AddDate(0, 0, -daysAgo)
			counts := source.Counts{Seen: 2_000_000 + random.Int64N(500_000), Dropped: 150 + random.Int64N(200)}
			if err := tx.ReportGate(source.Report{Gate: "events-ingest", Counts: counts}, at); err != nil {
				return err
			}
			if err := tx.AddFigure(ledger.Figure{Series: ledger.Rewrites, Moment: at, Things: 40, Amount: 1e9 + random.Int64N(4e9)}); err != nil {
				return err
			}
		}
		return nil
	}))
}
