package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
)

// walk calls routes on a site that has a request, whose person is two@example.com.
type walk struct {
	*testing.T
	*sitetest.Site
	server  *Server
	request string
	calls   int
}

func newWalk(t *testing.T) *walk {
	issuer := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(issuer.Close)
	w := &walk{T: t, Site: sitetest.Open(t, sitetest.Small(t, fmt.Sprintf("server: {oidc: {issuer: %q, client_id: expunge, roles: {viewer: [staff]}}}", issuer.URL)))}
	call, err := w.Call(t.Context())
	check(t, err)
	requests, err := call.Receive(t.Context(), []engine.Intake{{Identifiers: []match.Identifier{{Kind: "email", Value: "two@example.com"}}}}, engine.Options{})
	check(t, err)
	w.server, w.request = New(w.Site.Site), requests[0].ID
	return w
}

var wildcard = regexp.MustCompile(`\{[^}]*\}`)

// call makes one, after prepare has added to it.
func (w *walk) call(route web.Route, prepare func(*http.Request)) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route.Pattern, " ")
	path = strings.NewReplacer("{$}", "", "/requests/{id}", "/requests/"+w.request, "{request}", w.request).Replace(path)
	r, answer := httptest.NewRequest(method, wildcard.ReplaceAllString(path, "people"), nil), httptest.NewRecorder()
	w.calls++
	r.RemoteAddr = fmt.Sprintf("127.0.%d.%d:1", w.calls/250, w.calls%250) // a stranger's rate is by address
	prepare(r)
	if w.server.ServeHTTP(answer, r); r.Pattern != route.Pattern || answer.Code >= http.StatusInternalServerError {
		w.Errorf("%s reached %q, which answered %d %s", route.Pattern, r.Pattern, answer.Code, answer.Body)
	}
	return answer
}

func (w *walk) as(kind access.Kind, roles ...access.Role) func(*http.Request) {
	secret := w.Issue(kind, "somebody", roles...)
	return func(r *http.Request) {
		if kind == access.Token {
			r.Header.Set("Authorization", "Bearer "+secret)
		} else {
			r.AddCookie(&http.Cookie{Name: web.CookieName(r, web.Session), Value: secret})
		}
	}
}

// admitted returns whom a route was seen to let in.
func (w *walk) admitted(route web.Route) (who []string) {
	stranger := w.call(route, func(*http.Request) {})
	if forger := w.call(route, func(r *http.Request) { r.Header.Set("Authorization", "Bearer expunge_token_guess") }); forger.Code != stranger.Code {
		w.Errorf("%s answered a guess with %d, and nobody with %d", route.Pattern, forger.Code, stranger.Code)
	}
	if stranger.Header().Get("WWW-Authenticate") == "" {
		who = append(who, "anybody")
	}
	for _, role := range access.Roles {
		var in []bool
		for _, kind := range []access.Kind{access.Token, access.Session} {
			answer := w.call(route, w.as(kind, role))
			in = append(in, answer.Code != http.StatusForbidden || !strings.Contains(answer.Body.String(), "needs the role"))
			if role != access.Operator && regexp.MustCompile(`(one|two|three)@example`).Match(answer.Body.Bytes()) {
				w.Errorf("%s shows data to the role %s", route.Pattern, role)
			}
		}
		if in[0] != in[1] {
			w.Errorf("%s treats the token and the session of the role %s differently", route.Pattern, role)
		}
		if in[0] && !slices.Contains(who, "anybody") {
			who = append(who, string(role))
		}
	}
	return who
}

// With the table apart from the code, a new route or a wider role is a line for a reviewer to read.
func TestEveryRouteWithEveryRoleAndWithNone(t *testing.T) {
	table, err := os.ReadFile("testdata/routes.txt")
	check(t, err)
	unseen := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		if !strings.HasPrefix(line, "#") {
			unseen[strings.Join(strings.Fields(line), " ")] = true
		}
	}
	w := newWalk(t)
	for _, route := range w.server.Routes() {
		seen := route.Pattern + " " + strings.Replace(strings.Join(w.admitted(route), ","), "viewer,operator,approver,admin", "staff", 1)
		if route.Action != "" {
			seen += " audited"
		}
		if !unseen[seen] {
			t.Errorf("the table lacks: %s", seen)
		}
		delete(unseen, seen)
	}
	for line := range unseen {
		t.Errorf("no route behaves as: %s", line)
	}
}

func TestNoRouteTakesAChangeFromAnotherSiteOrAnEndlessBody(t *testing.T) {
	w := newWalk(t)
	signedIn := w.as(access.Session, access.Roles...)
	for _, route := range w.server.Routes() {
		if strings.HasPrefix(route.Pattern, "GET ") {
			if route.Action != "" {
				t.Errorf("%s changes something, and a link can cause it", route.Pattern)
			}
			continue
		}
		want(t, w.call(route, func(r *http.Request) { signedIn(r); r.Header.Set("Sec-Fetch-Site", "cross-site") }), http.StatusForbidden, "another site")
		want(t, w.call(route, func(r *http.Request) { signedIn(r); r.ContentLength = 1 << 30 }), http.StatusRequestEntityTooLarge, "larger than")
	}
}
