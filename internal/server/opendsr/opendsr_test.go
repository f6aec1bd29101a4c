package opendsr_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
)

const day = 24 * time.Hour

func TestAnErasureFromDiscoveryToCompletion(t *testing.T) {
	t.Parallel()
	l := listen(t)
	c := newController(t, rsaKey, "recipients: {crm: {manual: Delete them., owner: sales, received: orders, identifiers: [user_id]}}", l)
	c.want(c.call("GET", "/opendsr/v2/discovery", ""), http.StatusOK, `"processor_certificate":"https://`+domain+`/opendsr/certificate.pem","supported_identities":[`+
		`{"identity_type":"controller_customer_id","identity_format":"raw"},{"identity_type":"email","identity_format":"raw"}],"supported_subject_request_types":["erasure"]`)

	body := "\uFEFF" + asking(1, "2", l.URL+"/hook?secret=hush")
	answer := c.call("POST", requests, body)
	receipt := c.want(answer, http.StatusCreated, `"controller_id":"privacy-tool"`)
	c.wantSigned(answer.Header(), answer.Body.Bytes())
	unsigned := regexp.MustCompile(`,"processor_signature":"[^"]*"`).ReplaceAll(answer.Body.Bytes(), nil)
	c.check(c.verify(unsigned, receipt["processor_signature"].(string)))
	if c.verify(unsigned, answer.Header().Get("X-OpenDSR-Signature")) == nil {
		t.Error("openssl takes the signature of another body")
	}
	r := c.ledger()[0]
	if receipt["encoded_request"] != base64.StdEncoding.EncodeToString([]byte(body)) || receipt["expected_completion_time"] != r.Deadline.Format(time.RFC3339) ||
		r.Case != id(1) || time.Since(r.Received) < time.Hour || r.Handling.Verified.By != "privacy-tool" {
		t.Errorf("the receipt is %v, for %+v", receipt, r)
	}
	c.wantStatus(1, "pending")
	c.await(l, "pending")

	// The rows are gone, but the request is open until the recipient has answered.
	c.runAfter(30 * day)
	if c.wantStatus(1, "in_progress"); c.has("two@") {
		t.Error("they are still there")
	}
	c.await(l, "pending in_progress")
	c.want(c.call("DELETE", requests+"/"+id(1), ""), http.StatusBadRequest, "only a pending one")
	_, err := c.engine().Acknowledge(t.Context(), engine.Answer{Request: r.ID, Recipient: "crm"})
	c.check(err)
	c.runAfter(0)
	if status := c.wantStatus(1, "completed"); status["results_count"] != 1.0 || !c.has("one@") {
		t.Errorf("the status is %v", status)
	}
	c.await(l, "pending in_progress completed")
	if c.wantSigned(l.headers[2], l.bodies[2]); !strings.Contains(string(l.bodies[2]), `"status_callback_url":"`+l.URL+`/hook?secret=hush"`) {
		t.Errorf("the callback is %s", l.bodies[2])
	}

	if again := c.want(c.call("POST", requests, body), http.StatusCreated, ""); again["received_time"] != receipt["received_time"] || len(c.ledger()) != 1 {
		t.Errorf("a repeat gave %v", again)
	}
	c.check(os.WriteFile(filepath.Join(c.dir, "lake/backfill.csv"), []byte("user_id,email\n2,two@example.com\n"), 0o666))
	_, err = c.engine().Sweep(t.Context(), engine.SweepOptions{})
	c.check(err)
	c.wantStatus(1, "in_progress")
}

func TestARepeatedIDMakesNoSecondRequest(t *testing.T) {
	t.Parallel()
	c := newController(t, ecKey, "")
	var together sync.WaitGroup
	answers := make([]*httptest.ResponseRecorder, 16)
	for i := range answers {
		together.Go(func() { answers[i] = c.call("POST", requests, asking(1, fmt.Sprint(1+i%2))) })
	}
	together.Wait()
	won := 0
	if answers[0].Code != http.StatusCreated {
		won = 1
	}
	for i, answer := range answers {
		if i%2 == won {
			c.want(answer, http.StatusCreated, id(1))
		} else {
			c.want(answer, http.StatusBadRequest, "a different request")
		}
	}
	if len(c.ledger()) != 1 {
		t.Errorf("the ledger has %+v", c.ledger())
	}
	c.want(c.call("GET", "/opendsr/v1/opengdpr_requests/"+strings.ToUpper(id(1)), ""), http.StatusOK, `"api_version":"1.0"`)

	c.token = c.site.Issue(access.Token, "another-tool", access.Operator)
	c.want(c.call("GET", requests+"/"+id(1), ""), http.StatusNotFound, "no request of yours")
	c.want(c.call("DELETE", requests+"/"+id(1), ""), http.StatusNotFound, "no request of yours")
	c.submit(1, "9831") // which the id happens to hold
	c.token = c.site.Issue(access.Token, "reader", access.Viewer)
	c.want(c.call("POST", requests, asking(2, "3")), http.StatusForbidden, `{"error":{"code":403,`)
}

func TestCancellingWithdrawsOnlyWhatNobodyElseAskedFor(t *testing.T) {
	t.Parallel()
	l := listen(t)
	c := newController(t, ecKey, "", l)
	c.submit(1, "1", l.URL)
	c.await(l, "pending")
	c.check(c.engine().Admit(t.Context()))
	_, endBatch, err := c.site.Ledger.Lease(t.Context(), ledger.BatchLease, nil)
	c.check(err)
	c.patience = 2 * time.Second
	c.want(c.call("DELETE", requests+"/"+id(1), ""), http.StatusServiceUnavailable, "a batch is running")
	c.patience = time.Minute
	endBatch()
	for range 2 {
		answer := c.call("DELETE", requests+"/"+id(1), "")
		c.want(answer, http.StatusAccepted, "processor_signature")
		c.wantSigned(answer.Header(), answer.Body.Bytes())
	}
	c.submit(1, "1", l.URL)
	c.wantStatus(1, "cancelled")

	_, err = c.engine().Submit(t.Context(), []engine.Intake{{Identifiers: []match.Identifier{{Kind: "user_id", Value: "2"}}}}, engine.Options{})
	c.check(err)
	c.submit(2, "2")
	c.submit(3, "3")
	c.submit(4, "3")
	for n := 2; n <= 4; n++ {
		c.want(c.call("DELETE", requests+"/"+id(n), ""), http.StatusBadRequest, "another request, which stands")
	}
	if c.runAfter(30 * day); !c.has("one@") || c.has("two@") || c.has("three@") {
		t.Error("the wrong people were erased")
	}
	c.await(l, "pending cancelled")
}

func TestAnOperatorsRepeatOnTheSameDayIsNotCancelled(t *testing.T) {
	t.Parallel()
	c := newController(t, ecKey, "", listen(t))
	c.submit(1, "2")
	again := engine.Intake{Identifiers: []match.Identifier{{Kind: "user_id", Value: "2"}}, Received: c.ledger()[0].Received}
	_, err := c.engine().Submit(t.Context(), []engine.Intake{again}, engine.Options{})
	c.check(err)
	c.want(c.call("DELETE", requests+"/"+id(1), ""), http.StatusBadRequest, "another request, which stands")
}

func TestAMergedRequestIsFollowedToItsEnd(t *testing.T) {
	t.Parallel()
	l := listen(t)
	c := newController(t, ecKey, "", l)
	c.submit(1, "2")
	c.check(c.engine().Admit(t.Context()))
	more := `"subject_identities": [{"identity_type": "email", "identity_value": "Three@example.com", "identity_format": "raw"},`
	c.want(c.call("POST", requests, strings.Replace(asking(2, "2", l.URL), `"subject_identities": [`, more, 1)), http.StatusCreated, "")
	c.await(l, "pending")
	if c.check(c.engine().Admit(t.Context())); c.ledger()[1].State != engine.Merged {
		t.Fatalf("the ledger has %+v", c.ledger())
	}
	c.wantStatus(2, "pending")
	c.runAfter(30 * day)
	if c.wantStatus(2, "completed"); c.has("three@") {
		t.Error("the second identity was not erased")
	}
	c.await(l, "pending completed")
}

func TestBadRequestsAreRefusedWithoutBeingRepeated(t *testing.T) {
	t.Parallel()
	allowed, other := listen(t), listen(t)
	c := newController(t, ecKey, "", allowed)
	good, secret := asking(1, "2", allowed.URL), "hush@example.com"
	for _, bad := range [][3]string{
		{good, secret, "not one JSON object"},
		{good, "[]", "not one JSON object"},
		{good, "null", "subject_request_id is required"},
		{id(1), secret, "UUID"},
		{`"erasure"`, `"access"`, "subject_request_type"},
		{`"2.0"`, `"3.0"`, "api_version"},
		{`"gdpr"`, `"` + secret + `"`, "no such regime"},
		{`"submitted_time"`, `"time"`, "submitted_time is required"},
		{`"submitted_time": "2`, `"submitted_time": "1`, "submitted_time is required"},
		{`"submitted_time": "2`, `"submitted_time": "3`, "in the future"},
		{`"subject_identities"`, `"identities"`, "from 1 to 50"},
		{"controller_customer_id", "ios_vendor_id", "use controller_customer_id, email"},
		{`"raw"}`, `"raw"}, {"identity_type": "email", "identity_format": "sha256", "identity_value": "` + secret + `"}`, "[1] has an identity_format"},
		{`: "2",`, `: 2,`, "identity_value has the wrong JSON type"},
		{`: "2",`, `: "` + secret + `",`, "[0] cannot be used"},
		{`: "2",`, `: "",`, "identifies nobody"},
		{`: "2",`, ": \"2\xff\",", "not UTF-8"},
		{"other.example.com", domain, "no extensions"},
		{allowed.URL, other.URL, "callbacks may not go to"},
		{allowed.URL, allowed.URL + "@" + other.Listener.Addr().String(), "callbacks may not go to"},
		{allowed.URL, strings.Replace(allowed.URL, "http:", "ftp:", 1), "callbacks may not go to"},
		{allowed.URL, allowed.URL + "/" + strings.Repeat("a", 3000), "at most 2048 bytes"},
	} {
		answer := c.call("POST", requests, strings.Replace(good, bad[0], bad[1], 1))
		if c.want(answer, http.StatusBadRequest, bad[2]); strings.Contains(answer.Body.String(), secret) {
			t.Errorf("it repeats what it was sent: %s", answer.Body)
		}
	}
	c.want(c.call("POST", requests, good+strings.Repeat(" ", 1<<16)), http.StatusRequestEntityTooLarge, `"code":413`)
	if len(c.ledger())+len(allowed.heard())+len(other.heard()) > 0 || strings.Contains(c.site.Logged(), secret) {
		t.Errorf("something came of them: %+v\n%s", c.ledger(), c.site.Logged())
	}
	c.want(newController(t, ecKey, "").call("POST", requests, good), http.StatusBadRequest, "callbacks may not go to")
}

func (c *controller) awaitLogged(text string) {
	c.Helper()
	sitetest.Eventually(c, text, func() bool {
		c.site.Advance(time.Hour)
		return strings.Contains(c.site.Logged(), text)
	})
}

func TestACallbackFollowsNoRedirectAndOutlivesItsServer(t *testing.T) {
	t.Parallel()
	l, elsewhere := listen(t), listen(t)
	l.answers(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	})
	c := newController(t, ecKey, "", l, elsewhere)
	c.submit(1, "2", l.URL+"/hush")
	c.awaitLogged(`"tries":2,"error":"it answered 307`)

	allowing, err := os.ReadFile(c.site.MapFile)
	c.check(err)
	c.check(os.WriteFile(c.site.MapFile, []byte(strings.Replace(string(allowing), `"`+l.URL+`", `, "", 1)), 0o666))
	c.awaitLogged("no longer under opendsr.callbacks")
	c.check(c.site.Close())
	if len(elsewhere.heard()) > 0 || strings.Contains(c.site.Logged(), "hush") {
		t.Errorf("the redirect was followed, or the URL logged: %s", c.site.Logged())
	}

	l.answers(nil)
	before, clock := strings.Join(l.heard(), " "), c.site.Now()
	c.check(os.WriteFile(c.site.MapFile, allowing, 0o666))
	c.serve(c.site.MapFile)
	c.site.Advance(time.Until(clock) + day)
	c.await(l, before+" pending")
}

func TestSeveralServersSendACallbackOnce(t *testing.T) {
	t.Parallel()
	l := listen(t)
	l.answers(func(http.ResponseWriter, *http.Request) { time.Sleep(1500 * time.Millisecond) }) // so that every server finds them due
	c := newController(t, ecKey, "", l)
	for n := range 3 {
		c.serve(c.site.MapFile)
		c.submit(n, fmt.Sprint(1+n), l.URL)
	}
	c.await(l, "pending pending pending")
	l.answers(nil)
	c.runAfter(30 * day)
	c.await(l, "pending pending pending completed completed completed")
}

func TestNoRequestIsTakenWithoutAKeyToSignFor(t *testing.T) {
	t.Parallel()
	c := newController(t, "ed25519", "")
	c.want(c.call("POST", requests, asking(1, "2")), http.StatusServiceUnavailable, "its log has the cause")
	if len(c.ledger()) > 0 || !strings.Contains(c.site.Logged(), "only an ECDSA key") {
		t.Errorf("the ledger has %+v, and the log %s", c.ledger(), c.site.Logged())
	}
	// A new key needs no restart, and stays private if it is in the certificate's file.
	c.newKey(ecKey)
	c.check(c.openssl("pkcs12 -export -in dsr.crt -inkey dsr.key -out both.p12 -passout pass:"))
	c.check(c.openssl("pkcs12 -in both.p12 -nodes -out dsr.crt -passin pass:"))
	c.submit(1, "2")
	if published := c.call("GET", "/opendsr/certificate.pem", "").Body.String(); strings.Count(published, "-----BEGIN") != 1 || strings.Contains(published, "KEY") {
		t.Errorf("it publishes %s", published)
	}
	c.serve(sitetest.Small(t, ""))
	c.want(c.call("GET", "/opendsr/v2/discovery", ""), http.StatusNotFound, "add an opendsr section")
}

// These addresses are only parsed.
func TestTheMapAllowsWholeHosts(t *testing.T) {
	load := func(settings string) (*datamap.Map, error) {
		return datamap.Load(sitetest.Small(t, "opendsr: {certificate: c, key: k, "+settings+"}"))
	}
	for settings, words := range map[string]string{
		`identities: {}`:                                                    "needs a certificate",
		`identities: {email: address}`:                                      "one of the map's identifiers",
		`identities: {shoe_size: user_id}`:                                  "shoe_size",
		`identities: {email: email}, callbacks: [a.example]`:                "whole hosts",
		`identities: {email: email}, callbacks: ["https://*.example"]`:      "whole hosts",
		`identities: {email: email}, callbacks: ["https://a.example/path"]`: "whole hosts",
		`identities: {email: email}, callbacks: ["http://a.example"]`:       "use https",
	} {
		if _, err := load(settings); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s gave %v", settings, err)
		}
	}
	m, err := load(`identities: {email: email}, callbacks: ["https://a.example/"]`)
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"https://a.example": true, "HTTPS://A.example:443/b?c": true, "": false, "//a.example": false, "http://a.example": false,
		"https://a.example:8443": false, "https://b.a.example": false, "https://a.example.b.example": false, "https://b@a.example": false,
	} {
		if m.OpenDSR.Allows(address) != want {
			t.Errorf("allowing %q is not %v", address, want)
		}
	}
}
