package api_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/server/api"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
)

func TestARequestFromIntakeToCertificateNeedsTwoPeople(t *testing.T) {
	w := newWorld(t, "requests: {approval: second_person}")
	w.tokens["both"] = w.Issue(access.Token, "Operator", access.Operator, access.Approver)
	const request = `{"identifiers": ["user_id=2"], "case": "<b>&"}`
	first := w.call(access.Operator, 200, "POST /requests", request, "Idempotency-Key", "k")
	equal(t, w.call(access.Operator, 200, "POST /requests", request, "Idempotency-Key", "k"), first)
	equal(t, first.at("requests", 0, "state"), "unapproved")
	id := first.at("requests", 0, "id")
	approval := fmt.Sprintf(`{"requests": [%q]}`, id)

	w.call(access.Operator, 403, "POST /requests/approve", approval)
	contains(t, w.call("both", 422, "POST /requests/approve", approval), "somebody other than")
	w.call("both", 400, "POST /requests/approve", `{"actor": "another", `+approval[1:])
	contains(t, w.command("both", 2, nil, "request", "approve", id, "--actor", "another"), "the name of your token")
	w.call(access.Operator, 200, "POST /erase", `{"identifiers": ["user_id=2"], "confirm": "yes"}`)
	contains(t, w.read("lake/people.csv"), "two@")

	w.call(access.Approver, 403, "POST /requests/approve", `{"force": true, `+approval[1:])
	w.call(access.Approver, 200, "POST /requests/approve", approval)
	equal(t, w.call(access.Operator, 200, "POST /run", `{"now": true}`).at("requests", 0, "state"), "closed")
	equal(t, w.read("lake/people.csv"), "user_id,email\n1,one@example.com\n3,three@example.com\n")
	w.write("certificate.json", w.call(access.Viewer, 200, "GET /requests/"+id+"/certificate", "").at("certificate"))
	key := w.call(access.Viewer, 200, "GET /key", "").at("public_key")
	contains(t, w.command(access.Viewer, 0, nil, "certificate", "verify", w.path("certificate.json"), "--key", key), "valid", "<b>&", "by approver")
}

func TestIntakeReadsNoDataset(t *testing.T) {
	w := newWorld(t, "")
	check(t, os.RemoveAll(w.path("lake")))
	answer := w.call(access.Operator, 200, "POST /requests", `{"identifiers": ["user_id=2"]}`)
	equal(t, answer.at("requests", 0, "state"), "queued")
	equal(t, answer.at("requests", 0, "suppressed_at"), "")
}

func TestBadInputIsRefusedAndNeverRepeated(t *testing.T) {
	w := newWorld(t, "")
	var bomb bytes.Buffer
	zipper := gzip.NewWriter(&bomb)
	_, err := zipper.Write(make([]byte, 2<<20))
	check(t, err, zipper.Close())
	const filter = `{"dataset": "people", "confirm": "yes", "now": true, "filters": ["user_id == 1"], `
	for _, c := range []struct {
		status              int
		pattern, body, want string
	}{
		{400, "POST /requests", `{"identifiers": [sentinel]}`, "not JSON"},
		{400, "POST /requests", `{"identifiers": "user_id=sentinel"}`, "identifiers has the wrong type"},
		{400, "POST /requests", `{"identifiers": ["email=sentinel` + "\xff" + `@example.com"]}`, "UTF-8"},
		{400, "POST /requests", `{"identifiers": ["user_id=1"], "identifiers": ["user_id=2"]}`, "each name once"},
		{400, "POST /requests", `{"sentinel@example.com": 1}`, "not a field"},
		{400, "POST /requests?email=sentinel", `{"identifiers": ["user_id=1"]}`, "go in the body"},
		{422, "POST /requests", `{"identifiers": ["user_id=sentinel"]}`, "cannot be used"},
		{422, "POST /requests", `{"identifiers": ["sentinel"]}`, "KIND=VALUE"},
		{422, "POST /requests", `null`, "say whom"},
		{422, "POST /requests", `{"file": ""}`, "no header"},
		{413, "POST /requests", strings.Repeat(" ", 2<<20), "1.0 MiB"},
		{422, "POST /requests/verify", `{"how": "by post"}`, "one or more"},
		{404, "GET /requests/sentinel", "", "no request"},
		{404, "GET /requests?after=sentinel", "", "no request"},
		{400, "GET /requests?limit=sentinel", "", "limit"},
		{422, "GET /requests?limit=501", "", "500"},
		{400, "POST /queries", filter + `"max_time_stamp": "2020-01-01T00:00:00Z"}`, "max_time_stamp is not a field"},
		{422, "POST /queries", filter + `"max_timestamp": ""}`, "a date and a time"},
		{422, "POST /queries", `{"dataset": "people", "confirm": "yes"}`, "one or more filters"},
		{422, "POST /queries/preview", `{"dataset": "people", "filters": ["user_id == 1", "email == 'sentinel' and"]}`, `"index":1`},
		{409, "POST /queries", `{"dataset": "people", "filters": ["user_id > 0"], "confirm": "yes"}`, `"rows_matched":3`},
	} {
		answer := w.call(access.Operator, c.status, c.pattern, c.body)
		if contains(t, answer, c.want); strings.Contains(string(answer), "sentinel") {
			t.Errorf("%s repeats its input: %s", c.pattern, answer)
		}
	}
	w.call(access.Operator, 413, "POST /requests", bomb.String(), "Content-Encoding", "gzip")
	equal(t, strings.Contains(w.Logged(), "sentinel"), false)
	equal(t, w.call(access.Viewer, 200, "GET /requests", "").at("requests"), "[]")
	equal(t, w.call(access.Viewer, 200, "GET /queries", "").at("queries"), "[]")
}

func TestAConfirmationIsOfWhatWasShown(t *testing.T) {
	w := newWorld(t, "")
	erase := func(status int, confirm string) reply {
		return w.call(access.Operator, status, "POST /erase", fmt.Sprintf(`{"identifiers": ["user_id=2"], "confirm": %q}`, confirm))
	}
	shown := erase(428, "")
	equal(t, shown.at("review", "plan", "rows"), "1")
	w.call(access.Operator, 428, "POST /erase", fmt.Sprintf(`{"identifiers": ["user_id=3"], "confirm": %q}`, shown.at("confirm")))
	w.write("lake/more.csv", "user_id,email\n2,two@example.com\n")
	again := erase(428, shown.at("confirm"))
	equal(t, again.at("review", "plan", "rows"), "2")
	equal(t, w.call(access.Viewer, 200, "GET /requests", "").at("requests"), "[]")
	equal(t, erase(200, again.at("confirm")).at("requests", 0, "rows_removed"), "2")
}

func TestPagesMissNobodyWhileRequestsChange(t *testing.T) {
	w := newWorld(t, "")
	file := "user_id,case\n"
	for i := range 620 {
		file += fmt.Sprintf("%d,c%d\n", 1000+i, i)
	}
	w.command(access.Operator, 0, strings.NewReader(file), "request", "add", "--unverified", "--from", "-")
	first := w.call(access.Viewer, 200, "GET /requests?open=true&limit=2", "")
	w.call(access.Operator, 200, "POST /requests/"+first.at("next")+"/cancel", "")
	equal(t, w.call(access.Viewer, 200, "GET /requests?open=true&after="+first.at("next"), "").at("requests", 0, "case"), "c2")
	equal(t, w.call(access.Viewer, 200, "GET /queue?state=ended", "").at("requests", 0, "case"), "c1")

	served := w.command(access.Viewer, 0, nil, "request", "list", "--json")
	equal(t, reply(served).at("requests", 619, "case"), "c619")
	equal(t, served == w.command(access.Viewer, 0, nil, "request", "list", "--json", "--server=", "--config", w.MapFile), true)
}

func TestQueriesAndHoldsComeInPages(t *testing.T) {
	w := newWorld(t, "")
	created := w.call(access.Operator, 200, "POST /queries", `{"dataset": "people", "filters": ["user_id == 7", "user_id == 8", "user_id == 9"], "confirm": "yes"}`)
	id := func(i int) string { return created.at("queries", i, "id") }
	w.call(access.Operator, 200, "POST /queries/"+id(1)+"/cancel", "")
	equal(t, w.call(access.Viewer, 200, "GET /queries?status=queued&limit=1", "").at("next"), id(0))
	last := w.call(access.Viewer, 200, "GET /queries?status=queued&dataset=people&limit=1&after="+id(0), "")
	equal(t, last.at("queries", 0, "id")+last.at("next"), id(2))
	equal(t, w.call(access.Viewer, 200, "GET /queries?dataset=other", "").at("queries"), "[]")

	for _, basis := range []string{"first", "second"} {
		w.call(access.Operator, 200, "POST /holds", fmt.Sprintf(`{"dataset": "people", "basis": %q, "until": "2200-01-01"}`, basis))
	}
	next := w.call(access.Viewer, 200, "GET /holds?limit=1", "").at("next")
	equal(t, w.call(access.Viewer, 200, "GET /holds?after="+next, "").at("holds", 0, "basis"), "second")
}

func TestWorkOutlivesItsConnection(t *testing.T) {
	w := newWorld(t, `drill: {person: {user_id: "99########"}, plant: [sh, -c, 'echo $DRILL_USER_ID,x@example.com >> lake/people.csv; touch planted; until [ -e gone ]; do sleep 0.05; done'], backfill: "true"}`)
	ctx, hangUp := context.WithCancel(t.Context())
	request, err := http.NewRequestWithContext(ctx, "POST", w.URL+"/api/v1/drill", strings.NewReader(`{"confirm": "yes"}`))
	check(t, err)
	request.SetBasicAuth("", w.tokens[access.Operator])
	served, dropped := w.Config.Handler, make(chan struct{})
	w.replace(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.replace(nil)
		context.AfterFunc(r.Context(), func() { close(dropped) })
		served.ServeHTTP(out, r)
	}))
	go func() {
		if response, err := w.Client().Do(request); err == nil {
			response.Body.Close()
		}
	}()
	sitetest.Eventually(t, "the planting", func() bool { _, err := os.Stat(w.path("planted")); return err == nil })
	hangUp()
	<-dropped
	w.write("gone", "")
	sitetest.Eventually(t, "the drill's end", func() bool {
		return w.call(access.Viewer, 200, "GET /suppression", "").at("drills", 0, "passed") == "true"
	})
	equal(t, strings.Contains(w.read("lake/people.csv"), "x@"), false)
}

func TestARecipientAnswersOnlyForItself(t *testing.T) {
	w := newWorld(t, `recipients:
  paper: {description: files, received: contracts, identifiers: [user_id], owner: records@example.com, manual: Shred it.}
  tape: {description: tapes, received: contracts, identifiers: [user_id], owner: records@example.com, manual: Wipe it.}`)
	w.tokens["paper"] = w.call(access.Admin, 200, "POST /tokens", `{"name": "recipient:paper", "roles": ["pipeline"]}`).at("secret")
	id := w.call(access.Operator, 200, "POST /erase", `{"identifiers": ["user_id=2"], "confirm": "yes"}`).at("requests", 0, "id")
	acknowledge := "POST /requests/" + id + "/acknowledge"
	w.call("paper", 403, acknowledge, `{"recipient": "tape"}`)
	w.call(access.Pipeline, 403, acknowledge, `{"recipient": "paper"}`)
	w.call("paper", 403, "GET /gate/config", "")
	equal(t, w.call("paper", 200, acknowledge, `{"recipient": "paper", "note": "box 7"}`).at("by"), "recipient:paper")
	equal(t, w.call(access.Viewer, 200, "GET /tasks", "").at("awaited", 0, "recipient"), "tape")
	contains(t, w.command(access.Operator, 0, nil, "task", "show", id, "tape"), "user_id  2")
	w.command(access.Operator, 0, nil, "recipient", "waive", id, "tape", "--reason", "it was lost")
	contains(t, w.command(access.Operator, 0, nil, "run"), "closed")
}

func TestTheDocumentDescribesEveryRoute(t *testing.T) {
	w := newWorld(t, "")
	document := w.call(access.Viewer, 200, "GET /openapi.json", "")
	for _, route := range api.Routes(w.Site.Site) {
		method, path, _ := strings.Cut(route.Pattern, " /api/v1")
		described := reply(document.at("paths", path, strings.ToLower(method)))
		for i := 0; i < len(route.Roles) && path != "/openapi.json"; i++ {
			equal(t, described.at("security", i, "token", 0), string(route.Roles[i]))
		}
		equal(t, strings.Contains(string(described), "Idempotency-Key"), route.Action != "" && !route.Secret)
	}
}
