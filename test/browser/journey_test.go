package browser_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/demo"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/people"
)

func TestFromTheKeyboard(t *testing.T) {
	e := serve(t, shop(t, t.TempDir(), "requests: {approval: second_person}\n"))
	b := openBrowser(t, e.url)
	officer := e.Issue(access.Token, "officer", access.Operator)
	signIn := func() {
		b.fill("Token", officer)
		b.leaveBy(chromedp.KeyEvent(kb.Enter))
	}

	b.open("/requests")
	b.sees("Sign in")
	signIn()
	b.sees("Overview", "No request has closed")
	b.fitsPhone()

	request := enterRequest(b)

	b.press("Sign out")
	b.sees("You are signed out")
	link := e.link("counsel", access.Approver)
	b.open(link)
	b.open(link) // as a mail scanner would have
	b.press("Continue")
	b.press("Awaiting approval: 1 request")
	b.press("DSR-1042")
	b.press("Show the plan")
	if b.sees("rows to remove"); strings.Contains(run(b, chromedp.OuterHTML("html")), "customer7") {
		t.Error("the approver was sent a row")
	}
	b.press("Approve")
	b.sees("It is accepted")
	b.press("Sign out")
	b.open(link)
	b.press("Continue")
	b.sees("unknown, used, expired or revoked")

	signIn()
	b.open(request)
	b.toggle("Run a batch now")
	b.toggle("Purge history without waiting")
	b.press("Run the batch")
	b.awaits("Closed, and certified")
	b.sees("No trace", "anonymized", "Approved", "counsel")
	b.fitsPhone()
	b.press("Certificate")
	b.sees("Certificate of erasure", "DSR-1042", "found no trace of this person")
	if run(b, chromedp.Evaluate[string](`getComputedStyle(document.querySelector(".totals")).display`)) != "flex" {
		t.Error("the certificate has lost its style sheet")
	}
	checkErased(t, e)

	b.open("/")
	deleteByQuery(b)
	queries, err := e.engine().Queries(t.Context())
	if check(t, err); len(queries) != 1 || queries[0].Status != ledger.QueryCanceled || !queries[0].Bounded {
		t.Errorf("the ledger has the queries %+v", queries)
	}
	if logged := e.Logged(); strings.Contains(logged, "customer7") || strings.Contains(logged, "purchase") {
		t.Errorf("the server's log has an identifier or a filter:\n%s", logged)
	}
}

func enterRequest(b *browser) (path string) {
	b.press("New request")
	b.fill("email", "not an address")
	b.fill("Case reference", "DSR-1042")
	b.press("Show the plan")
	if b.sees("it is not an email address"); b.focus() != "email" {
		b.t.Errorf("the focus is on %q, and not on the field at fault", b.focus())
	}
	b.fill("email", strings.TrimPrefix(demo.Person(demo.Erased), "email="))
	b.press("Show the plan")
	b.toggle("Look at the matching rows")
	b.sees("rows to remove", "exports/audience", "customer70042@example.com")
	b.fitsPhone()
	b.press("Submit for approval")
	b.sees("The request is recorded", "It needs a second person")
	return b.path()
}

func checkErased(t *testing.T, e *estate) {
	call := e.engine()
	identifiers, err := people.FromArguments([]string{demo.Person(demo.Erased), "user_id=70042"}, call.Map.Kinds)
	check(t, err)
	report, err := call.Find(t.Context(), []engine.Intake{{Identifiers: identifiers}}, false)
	check(t, err)
	for _, d := range report.Datasets {
		if retained := d.Name == "invoices"; len(d.Hits) > 0 != retained || len(d.Obstacles) > 0 {
			t.Errorf("%s has the hits %v, and the obstacles %v", d.Name, d.Hits, d.Obstacles)
		}
	}
}

func deleteByQuery(b *browser) {
	b.press("Data map")
	b.fitsPhone()
	b.press("events")
	b.press("Deletions")
	b.fill("Delete the rows where", `action == "purchase" and user_id == "70001"`)
	b.leaveBy(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	if b.sees("At character 37", "whole numbers"); run(b, chromedp.Evaluate[int](`document.activeElement.selectionStart`)) != 36 {
		b.t.Error("the caret is not at the fault")
	}
	b.fill("Delete the rows where", `action == "purchase"`)
	b.fill("Not after", "2026-03-01T06:00:00Z")
	b.fill("Columns to preview", "at, page")
	b.press("Preview")
	b.sees("rows match", "at page", "/products/")
	b.fitsPhone()

	b.fill("Delete the rows where", `action == "cart"`)
	b.sees("The form has changed since this preview")
	b.press("Preview again")
	b.press("Create the deletion")
	b.sees("The deletion is created", "Queued", "action == ?")
	b.toggle("Cancel the deletion")
	b.press("Cancel it")
	b.sees("Canceled", "No row had been removed")
}
