package browser_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
)

const (
	plan, accept    = "/requests/plan", "/requests/new"
	preview, create = "/datasets/people/preview", "/datasets/people/deletions"
)

// small has one dataset, people, with the user_ids 1 to 3.
func small(t *testing.T, settings string) (*estate, user) {
	e := serve(t, sitetest.Small(t, settings))
	return e, e.user("officer", access.Operator)
}

func (e *estate) addFile(name, rows string) {
	write(e.t, filepath.Join(e.dir, "lake", name), "user_id,email\n"+rows)
}

func (e *estate) editMap(old, with string) {
	write(e.t, e.MapFile, strings.Replace(read(e.t, e.MapFile), old, with, 1))
}

func (u user) runBatch() {
	u.post("/requests/run").is(http.StatusOK)
	u.awaitJobs()
}

func TestOnlyWhatWasShownIsCreated(t *testing.T) {
	for name, form := range map[string]struct{ show, create, field, shown, other string }{
		"request": {plan, accept, "id.user_id", "1", "2"},
		"query":   {preview, create, "filter", "user_id == 1", "user_id == 2"},
	} {
		t.Run(name, func(t *testing.T) {
			e, u := small(t, "")
			e.addFile("others.csv", strings.Repeat("9,\n", 10))
			sealOf := func() string { return u.post(form.show, form.field, form.shown).seal() }
			refused := func(by user, value, seal string) {
				t.Helper()
				by.post(form.create, form.field, value, "seal", seal).is(http.StatusConflict).says("has changed since")
			}
			seal := sealOf()
			refused(u, form.shown, "")
			refused(u, form.other, seal)
			refused(e.user("colleague", access.Operator), form.shown, seal)
			e.addFile("later.csv", "1,\n")
			refused(u, form.shown, seal)
			seal = sealOf()
			e.editMap("writer_grace: 0s", "writer_grace: 0s\npurge_after: 1d")
			refused(u, form.shown, seal)
			u.get("/requests").says("No requests yet")
			u.get(create).says("No deletion by query")

			u.post(form.create, form.field, form.shown, "seal", sealOf()).is(http.StatusOK).says("Queued")
			u.runBatch()
			if left := read(t, filepath.Join(e.dir, "lake/people.csv")); left != "user_id,email\n2,two@example.com\n3,three@example.com\n" {
				t.Errorf("the file is now %q", left)
			}
		})
	}
}

func TestTheGuardIsPassedOnlyOnPurpose(t *testing.T) {
	e, u := small(t, "")
	e.addFile("many.csv", strings.Repeat("1,\n", 1500))
	for _, form := range [][4]string{{plan, accept, "id.user_id", "1"}, {preview, create, "filter", "user_id == 1"}} {
		seal := u.post(form[0], form[2], form[3]).says("over-deletion guard").seal()
		u.post(form[1], form[2], form[3], "seal", seal).is(http.StatusConflict).says("Nothing was")
		u.post(form[1], form[2], form[3], "seal", seal, "force", "on").is(http.StatusOK).says("Queued")
	}

	// A box that was never shown forces nothing later.
	request := u.agree(plan, accept, "id.user_id", "2", "force", "on").path
	other := u.agree(plan, accept, "id.user_id", "3").path
	e.addFile("more.csv", strings.Repeat("2,\n3,\n", 1400))
	u.runBatch()
	u.get(request).says("Blocked", "Pass the over-deletion guard")
	u.post(request+"/plan").says("1,401", "Look at the matching rows")
	u.post(request+"/run", "force", "on").is(http.StatusOK)
	u.awaitJobs()
	u.get(request).says("Closed, and certified", "1,401 rows removed")
	u.get(other).says("Blocked", "Pass the over-deletion guard")
}

func TestNoPageSaysGoneBeforeTheLedgerDoes(t *testing.T) {
	gone := []string{"No trace", `class="mark done"`, "certified", `/certificate"`}
	e, u := small(t, "")
	request := u.agree(plan, accept, "id.user_id", "1").lacks(gone...).path

	broken := filepath.Join(e.dir, "lake/broken.parquet")
	write(t, broken, "PAR1, and cut short")
	u.runBatch()
	u.get(request).says("Blocked", "broken.parquet", "What to do").lacks("No trace", "certified")
	u.get("/").says("Blocked: 1 request")

	write(t, broken, "")
	u.runBatch()
	u.get(request).says("1 row removed", "No trace", "Closed, and certified")
	u.get(request + "/certificate.json").says(`"statement"`)

	e.addFile("backfill.csv", "1,one@example.com\n")
	u.post("/safeguards/sweep")
	e.awaitJobs()
	u.get("/safeguards").says("1 person found").lacks("Nobody found")
	u.get(request).says("They have been found again").lacks(`class="mark done"`, "Closed, and certified")
	u.get(request + "/certificate").says("Superseded")
	u.get("/requests?state=superseded").says("0 of 1")

	// A new dataset reopens the request, which does not make the old finding true again.
	e.editMap("datasets: {", "datasets: {late: {location: ./late, keys: {user_id: user_id}}, ")
	write(t, filepath.Join(e.dir, "late/broken.parquet"), "PAR1, and cut short")
	u.runBatch()
	u.get(request).says("Blocked", "They were found again", "Out of date").lacks("No trace")
}

func TestARequestShowsTheWorkGoingOn(t *testing.T) {
	e, u := small(t, "")
	request := u.agree(plan, accept, "id.user_id", "1").path
	finish := e.holdBatch("people")
	if done := u.get(request).says("Run in progress", "Rewriting people").attribute(`max="100" value="(\d+)"`); done != "40" {
		t.Errorf("the bar stands at %s", done)
	}
	finish(errors.New("the disk is full"))
	u.get(request).says("The last run did not finish", "the disk is full").lacks("<progress")
}

func TestHeldRowsAreShownAsRetained(t *testing.T) {
	e, u := small(t, "")
	until := e.Now().AddDate(0, 2, 0).Format(time.DateOnly)
	u.post("/holds", "kind", "user_id", "identifier", "x", "basis", "claim", "until", until).is(http.StatusUnprocessableEntity).says("not a whole number")
	held := u.post("/holds", "kind", "user_id", "identifier", "1", "basis", "pending claim", "until", until).is(http.StatusOK).says("pending claim", "A person")
	request := u.agree(plan, accept, "id.user_id", "1").path
	u.runBatch()
	u.get(request).says("1 row retained", "What remains", "pending claim").lacks("No trace", `class="mark done"`)
	u.get("/holds").says("Retained")

	hold := "/holds/" + regexp.MustCompile(`hold_\w+`).FindString(held.html)
	u.post(hold+"/extend", "later", e.today()).is(http.StatusUnprocessableEntity).says("already lasts as long")
	u.post(hold+"/release", "reason", "settled").says("No hold is in force", "Released: settled")
	u.runBatch()
	u.get(request).says("1 row removed", "No trace").lacks("What remains")
}

func TestARequestIsHandledByItsForms(t *testing.T) {
	_, u := small(t, "recipients: {archive: {received: contracts, identifiers: [email], owner: records, manual: Shred the folder.}}")
	request := u.post("/requests/receive", "id.email", "one@example.com", "case", "DSR-1").says("Their identity must be verified").path
	u.post("/requests/receive", "id.email", "ONE@example.com").says("DSR-1")
	u.post(request+"/verify", "how", "mail from one@example.com").is(http.StatusUnprocessableEntity).says("reword it")
	u.post(request+"/verify", "how", "signed in").says("It is accepted")
	u.post(request+"/extend", "delay", "archives", "told", u.today()).says("Extended from").lacks("Extend the deadline")
	u.runBatch()
	u.get(request).lacks("one@example.com").says("Record an answer or a waiver for archive")
	u.post(request+"/recipients/archive/task").says("Shred the folder", "one@example.com")
	u.post(request + "/recipients/archive/acknowledge").says("It says that it has erased them")
	u.runBatch()
	u.get(request + "/reply").says("DSR-1")
	u.post("/requests/find", "kind", "email", "identifier", "one@example.com").says("DSR-1", "Closed")
	u.post("/requests/case", "case", "DSR-1").says("Found 1")

	refused := u.post("/requests/receive", "id.user_id", "2").path
	u.post(refused+"/refuse", "refusal", "legal claim").says("Nothing was deleted", "legal claim")
	u.post(refused + "/cancel").is(http.StatusUnprocessableEntity).says("has ended")
	u.post(u.agree(plan, accept, "id.user_id", "3").path + "/cancel").says("This request suppresses nobody")
}

func TestASharedIdentifierIsAQuestion(t *testing.T) {
	e, u := small(t, "person: user_id")
	e.editMap("email: email}", "email: email}, links: [user_id -> email]")
	e.addFile("household.csv", "4,one@example.com\n")
	u.post(plan, "id.user_id", "1").says("Nothing is sought yet", "The email that was found")
	request := u.agree(plan, accept, "id.user_id", "1").says("Is the email that was found theirs alone?").path
	u.post(request+"/decide", "question", "1").is(http.StatusUnprocessableEntity)
	u.post(request+"/decide", "question", "1", "decision", "skip").is(http.StatusOK).lacks("theirs alone?")
	u.runBatch()
	u.get(request).says("1 row removed")
}

func TestAQueryIsFollowedToItsEnd(t *testing.T) {
	_, u := small(t, "")
	u.post(preview, "filter", "user_id == 3", "columns", "nowhere").is(http.StatusUnprocessableEntity).says("no column nowhere", "three@example.com")
	u.post(preview, "filter", "user_id == 3", "latest", "soon").is(http.StatusUnprocessableEntity).says("needs a date and a time")
	oldest := u.agree(preview, create, "filter", "user_id == 3", "standing", "on").says("Standing").path
	for range 25 {
		u.agree(preview, create, "filter", "user_id == 2")
	}
	id := strings.TrimPrefix(oldest, "/queries/")
	u.get(u.get(create).lacks(id).next()).says(id).lacks(`rel="next"`)

	u.post(oldest + "/run")
	u.awaitJobs()
	u.get(oldest).says("Deleted, purged and verified", "Rows removed 1 of 1", "Its values are sealed")
	u.post(oldest + "/cancel").is(http.StatusUnprocessableEntity).says("can no longer be canceled")
	u.post(oldest + "/lift").says("Its values are destroyed")
	u.post(preview, "filter", "user_id > 0").says("2 of 2 rows match")
}

func TestLongListsHaveMorePages(t *testing.T) {
	e, u := small(t, "")
	for n := range 60 {
		u.post("/requests/receive", "id.user_id", strconv.Itoa(100+n), "case", fmt.Sprint("DSR-", n, "."), "received", e.Now().AddDate(0, 0, -n).Format(time.DateOnly))
	}
	u.get(u.get("/requests").says("DSR-59.", "days overdue").lacks("DSR-0.").next()).says("DSR-0.", "days left").lacks("DSR-59.", `rel="next"`)
	u.get(u.get("/audit").next()).says("Credential issued").lacks(`rel="next"`)
	u.get("/audit/evidence?format=csv&from=2000-01-01&to=" + e.today()).says("DSR-59.")
	u.get("/audit/evidence?from=2000-01-02&to=2000-01-01").is(http.StatusUnprocessableEntity).says("swap the dates")
}

func TestOnlyOperatorsSeeRowsAndIdentifiers(t *testing.T) {
	e, u := small(t, "requests: {approval: second_person}")
	request := u.agree(plan, accept, "id.email", "two@example.com").path
	query := u.agree(preview, create, "filter", `email == "two@example.com"`).path
	u.post(request + "/plan").says("two@example.com")

	other := e.user("counsel", access.Viewer, access.Approver, access.Admin)
	other.post(request + "/plan").is(http.StatusOK).says("1 row to remove").lacks("two@")
	for _, path := range []string{"/", "/requests", request, request + "/reply", query, create, "/datasets/people", "/map", "/holds", "/safeguards", "/audit", "/audit/log.csv", "/tokens"} {
		other.get(path).is(http.StatusOK).lacks("two@", `name="filter"`, `name="identifier"`)
	}
	other.post(preview, "filter", "user_id > 0").is(http.StatusForbidden).lacks("@example")
	u.post(preview + "?filter=user_id+>+0").is(http.StatusUnprocessableEntity).lacks("@example")
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `"><i>`
	e, _ := small(t, "")
	e.addFile("odd.csv", "7,<i>`<i>`\n")
	u := e.user("=1+1"+markup, access.Operator, access.Admin)
	request := u.agree(plan, accept, "id.user_id", "1", "case", "case"+markup, "how", "how"+markup).says("case"+markup, "how"+markup).lacks("<i>").path
	u.post(preview, "filter", "user_id == 7").says("<i>`<i>`").lacks(`<td title="<`, "><i>`")
	for _, refused := range []page{u.post(preview, "filter", "</textarea><i> =="), u.post(preview, "filter", "`<i>` == 1"), u.post(plan, "id.email", markup)} {
		if refused.is(http.StatusUnprocessableEntity); strings.Contains(refused.html, "<i>") {
			t.Errorf("%s has the user's markup", refused.path)
		}
	}
	u.runBatch()
	for _, path := range []string{"/requests?state=ended", request, request + "/certificate", request + "/reply", "/audit", "/tokens"} {
		if p := u.get(path).says(markup); strings.Contains(p.html, "<i>") {
			t.Errorf("%s has the user's markup", path)
		}
	}

	rows, err := csv.NewReader(strings.NewReader(u.get("/audit/log.csv").html)).ReadAll()
	check(t, err)
	if newest, oldest := rows[1], rows[len(rows)-1]; newest[3] != "'=1+1"+markup || oldest[0] != "0" || newest[0] != strconv.Itoa(len(rows)-2) {
		t.Errorf("the log's export runs from %q to %q", newest, oldest)
	}
}

func TestAnAdminApprovesOnlyTheKeysThatWereShown(t *testing.T) {
	e, _ := small(t, "")
	admin := e.user("steward", access.Admin)
	e.editMap("keys: {user_id: user_id, ", "approved: false, keys: {")
	seal := admin.get("/datasets/people").says("only a guess").seal()
	e.editMap("keys: {", "keys: {user_id: user_id, ")
	again := admin.post("/datasets/people/approve", "seal", seal).is(http.StatusUnprocessableEntity).says("nothing was approved")
	admin.post("/datasets/people/approve", "seal", again.seal()).is(http.StatusOK).lacks("only a guess")
}

func TestATokenIsShownOnceAndCanBeRevoked(t *testing.T) {
	e, _ := small(t, "")
	admin := e.user("steward", access.Admin)
	admin.post("/tokens", "holder", "reader", "lifetime", "90").is(http.StatusUnprocessableEntity).says("one or more of the roles")
	made := admin.post("/tokens", "holder", "reader", "role", "viewer", "lifetime", "90")
	reader := user{e, regexp.MustCompile(`expunge_token_\w+`).FindString(made.html)}
	reader.get("/audit").is(http.StatusOK)
	admin.get("/tokens").lacks(reader.token)
	admin.post(regexp.MustCompile(`/tokens/\w+/revoke`).FindString(made.html)).is(http.StatusOK)
	reader.get("/audit").is(http.StatusUnauthorized)

	e.editMap("version: 1", "version: one")
	admin.get("/requests").is(http.StatusInternalServerError).says("version: 1")
	admin.get("/tokens").is(http.StatusOK)
}

func TestTheGraphKeepsDatasetsApart(t *testing.T) {
	e, u := small(t, "")
	var datasets strings.Builder
	upstreams := map[string]string{"a": "people", "b": "people", "c": "a, b", "d": "c, people", "e": "", "f": "e", "loose": ""}
	for name, upstream := range upstreams {
		fmt.Fprintf(&datasets, "%s: {location: ./%[1]s, keys: {user_id: user_id}, upstream: [%s]}, ", name, upstream)
	}
	e.editMap("datasets: {", "datasets: {"+datasets.String())
	type place struct{ x, y int }
	places := map[string]place{}
	drawn, _, _ := strings.Cut(u.get("/map").is(http.StatusOK).html, `class="tiles"`)
	for _, node := range regexp.MustCompile(`translate\((\d+) (\d+)\)"><title>(\w+)`).FindAllStringSubmatch(drawn, -1) {
		x, _ := strconv.Atoi(node[1])
		y, _ := strconv.Atoi(node[2])
		for name, other := range places {
			if other.x == x && max(y-other.y, other.y-y) < 48 {
				t.Errorf("%s overlaps %s", node[3], name)
			}
		}
		places[node[3]] = place{x, y}
	}
	if len(places) != 7 {
		t.Fatalf("the graph has %v", places)
	}
	for name, upstream := range upstreams {
		for source := range strings.SplitSeq(upstream, ", ") {
			if source != "" && places[source].x >= places[name].x {
				t.Errorf("%s is not to the left of %s", source, name)
			}
		}
	}
}
