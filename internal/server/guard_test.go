package server

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// counter is a server with one route, which counts its calls and does as its body says.
type counter struct {
	*sitetest.Site
	server  *Server
	token   string
	calls   atomic.Int64
	proceed chan struct{}
}

func newCounter(t *testing.T, settings string) *counter {
	c := &counter{Site: sitetest.Open(t, sitetest.Small(t, settings)), proceed: make(chan struct{})}
	c.token, c.server = c.Issue(access.Token, "intake", access.Operator), c.assemble()
	return c
}

func (c *counter) assemble() *Server {
	return assemble(c.Site.Site, func(*site.Site) []web.Route {
		return []web.Route{{Pattern: "POST /count/{name}", Roles: []access.Role{access.Operator}, Action: "count", MaxBody: 64, Handler: c}}
	})
}

func (c *counter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	n := c.calls.Add(1)
	switch {
	case err != nil || string(body) == "fail":
		w.WriteHeader(http.StatusUnprocessableEntity)
	case string(body) == "panic":
		panic(r.URL.Path)
	case string(body) == "wait" && n == 1:
		<-c.proceed
	}
	fmt.Fprint(w, n)
}

// post takes headers as pairs. They replace the token.
func (c *counter) post(body string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodPost, "/count/two@example.com?who=two@example.com", strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+c.token)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	c.server.ServeHTTP(w, r)
	return w
}

func want(t *testing.T, got *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	if got.Code != status || !strings.Contains(got.Body.String(), text) {
		t.Errorf("got %d %s, want %d %s", got.Code, got.Body, status, text)
	}
}

func acts(t *testing.T, s *sitetest.Site) (acts []string) {
	t.Helper()
	check(t, s.Ledger.View(t.Context(), func(tx *ledger.Tx) error {
		lines, err := tx.Lines(0, 1000)
		for _, line := range lines {
			if line.Event == ledger.Acted {
				acts = append(acts, line.By+": "+line.Subject)
			}
		}
		return err
	}))
	return acts
}

func TestCredentialsEnd(t *testing.T) {
	c, ctx := newCounter(t, ""), t.Context()
	operator := access.Principal{Name: "somebody", Roles: []access.Role{access.Operator}}
	issue := func(kind access.Kind, lifetime time.Duration) (string, string) {
		credential, secret, err := c.Keeper.Issue(ctx, kind, operator, lifetime)
		check(t, err)
		return credential.ID, secret
	}
	bearer := func(secret string) *httptest.ResponseRecorder { return c.post("", "Authorization", "bearer "+secret) }
	browser := func(secret string) *httptest.ResponseRecorder {
		return c.post("", "Authorization", "", "Cookie", "expunge_session="+secret)
	}

	id, token := issue(access.Token, 0)
	session, err := c.Keeper.SignIn(ctx, token, time.Hour)
	check(t, err)
	want(t, bearer(token), 200, "")
	want(t, browser(session), 200, "")
	want(t, bearer(session), 401, "unknown")
	check(t, c.Keeper.Revoke(ctx, id))
	want(t, bearer(token), 401, "revoked")
	want(t, browser(session), 401, "revoked")

	_, link := issue(access.Link, access.LinkLifetime)
	want(t, bearer(link), 401, "unknown")
	session, err = c.Keeper.SignIn(ctx, link, time.Hour)
	check(t, err)
	if _, err := c.Keeper.SignIn(ctx, link, time.Hour); err == nil {
		t.Error("a link opened a second session")
	}
	_, token = issue(access.Token, time.Hour)
	want(t, browser(session), 200, "")
	c.Advance(time.Hour)
	want(t, browser(session), 401, "expired")
	want(t, bearer(token), 401, "expired")
}

func TestRefusalsComeBeforeTheHandler(t *testing.T) {
	c := newCounter(t, "")
	want(t, c.post("", "Authorization", ""), 401, "sign in")
	want(t, c.post("", "Authorization", "", "Accept", "text/html"), 303, "")
	want(t, c.post("", "Authorization", "Bearer "+c.Issue(access.Token, "reader", access.Viewer, access.Admin)), 403, "role operator")
	want(t, c.post("", "Sec-Fetch-Site", "cross-site"), 403, "another site")
	want(t, c.post("", "Sec-Fetch-Site", "same-site"), 403, "another site")
	want(t, c.post("", "Origin", "http://127.0.0.1:1"), 403, "another site")
	want(t, c.post(strings.Repeat("x", 65)), 413, "64 B")
	want(t, c.post("", keyHeader, strings.Repeat("x", 256)), 400, "longer than")
	if c.calls.Load() != 0 || len(acts(t, c.Site)) != 0 {
		t.Error("a refused call had an effect")
	}
}

func TestEachCredentialHasItsOwnRate(t *testing.T) {
	c := newCounter(t, "server: {rate: 1}")
	sitetest.Eventually(t, "a refusal", func() bool {
		got := c.post("fail")
		return got.Code == http.StatusTooManyRequests && got.Header().Get("Retry-After") != ""
	})
	want(t, c.post("", "Authorization", "Bearer "+c.Issue(access.Token, "other", access.Operator)), 200, "")
}

func TestChangesAreAuditedAndLogsNameNobody(t *testing.T) {
	c := newCounter(t, "")
	want(t, c.post(""), 200, "1")
	want(t, c.post("fail"), 422, "")
	want(t, c.post("panic"), 500, "a bug in expunge")
	if got := acts(t, c.Site); !slices.Equal(got, []string{"intake: count"}) {
		t.Errorf("the audit log has %q", got)
	}
	if log := c.Logged(); strings.Count(log, `"route":"POST /count/{name}"`) != 3 || strings.Contains(log, "two@") || strings.Contains(log, c.token) {
		t.Errorf("it logged: %s", log)
	}
}

func TestIdempotencyKeys(t *testing.T) {
	c := newCounter(t, "")
	want(t, c.post("a", keyHeader, "k"), 200, "1")
	c.server = c.assemble() // as after a restart
	again := c.post("a", keyHeader, "k")
	if want(t, again, 200, "1"); again.Header().Get(replayedHeader) != "true" || len(acts(t, c.Site)) != 1 {
		t.Error("a replay passed for a change")
	}
	want(t, c.post("b", keyHeader, "k"), 422, "different call")
	want(t, c.post("a", keyHeader, "k", "Authorization", "Bearer "+c.Issue(access.Token, "other", access.Operator)), 200, "2")

	want(t, c.post("fail", keyHeader, "j"), 422, "3")
	want(t, c.post("panic", keyHeader, "j"), 500, "")
	want(t, c.post("a", keyHeader, "j"), 200, "5")
	c.Advance(ledger.CallsLast)
	want(t, c.post("b", keyHeader, "k"), 200, "6")
}

func TestAKeyIsHeldWhileItsCallRuns(t *testing.T) {
	c, first := newCounter(t, ""), make(chan *httptest.ResponseRecorder)
	go func() { first <- c.post("wait", keyHeader, "k") }()
	sitetest.Eventually(t, "the first call", func() bool { return c.calls.Load() == 1 })
	want(t, c.post("wait", keyHeader, "k"), 409, "no answer yet")
	c.Advance(abandonedAfter)
	want(t, c.post("wait", keyHeader, "k"), 409, "no answer yet")
	c.server = c.assemble() // another cannot tell that it is alive
	want(t, c.post("wait", keyHeader, "k"), 200, "2")
	close(c.proceed)
	want(t, <-first, 200, "1")
}
