package server

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/vault/api"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
	"github.com/expunge-dev/expunge/internal/testenv/hashivault"
)

type fields = map[string]any

// directory is HashiCorp Vault as a provider of OpenID Connect.
type directory struct {
	t *testing.T
	*api.Client
}

func (d directory) write(path string, data fields) *api.Secret {
	d.t.Helper()
	secret, err := d.Logical().Write(path, data)
	check(d.t, err)
	return secret
}

// register returns the map's settings for a server at that URL.
func (d directory) register(server string) string {
	check(d.t, d.Sys().EnableAuthWithOptions("userpass", &api.EnableAuthOptions{Type: "userpass"}))
	d.write("identity/oidc/scope/email", fields{"template": `{"email": {{identity.entity.metadata.email}}, "email_verified": true}`})
	d.write("identity/oidc/scope/groups", fields{"template": `{"groups": {{identity.entity.groups.names}}}`})
	d.write("identity/oidc/provider/staff", fields{"allowed_client_ids": "*", "scopes_supported": "email,groups"})
	d.write("identity/oidc/client/expunge", fields{"redirect_uris": server + callbackPath, "assignments": "allow_all"})
	client, err := d.Logical().Read("identity/oidc/client/expunge")
	check(d.t, err)
	return fmt.Sprintf("server: {url: %q, oidc: {issuer: %q, client_id: %q, client_secret: %q, scopes: [groups], roles: {operator: [privacy], approver: [legal], viewer: [privacy, legal]}}}",
		server, d.Address()+"/v1/identity/oidc/provider/staff", client.Data["client_id"], client.Data["client_secret"])
}

// hire makes an account in a group, and returns what its holder does at the provider's page: they get the callback's query.
func (d directory) hire(account, group string) func(authorize *url.URL) url.Values {
	d.write("auth/userpass/users/"+account, fields{"password": "password"})
	auth := d.write("auth/userpass/login/"+account, fields{"password": "password"}).Auth
	d.write("identity/entity/id/"+auth.EntityID, fields{"metadata": fields{"email": account + "@example.com"}})
	d.write("identity/group", fields{"name": group, "member_entity_ids": auth.EntityID})
	theirs, err := d.Clone()
	check(d.t, err)
	theirs.SetToken(auth.ClientToken)
	return func(authorize *url.URL) url.Values {
		response, err := theirs.Logical().ReadRawWithData("identity/oidc/provider/staff/authorize", authorize.Query())
		check(d.t, err)
		defer response.Body.Close()
		var granted struct{ Code, State string }
		check(d.t, response.DecodeJSON(&granted))
		return url.Values{"code": {granted.Code}, "state": {granted.State}}
	}
}

// visitor is a browser that stops at each redirect.
type visitor struct {
	t      *testing.T
	client *http.Client
	server string
}

func newVisitor(t *testing.T, server string) visitor {
	jar, err := cookiejar.New(nil)
	check(t, err)
	return visitor{t, &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, server}
}

func (v visitor) visit(path string) (next *url.URL, session string) {
	v.t.Helper()
	response, err := v.client.Get(v.server + path)
	check(v.t, err)
	defer response.Body.Close()
	for _, cookie := range response.Cookies() {
		if strings.HasPrefix(cookie.Name, "expunge_session") {
			session = cookie.Value
		}
	}
	next, err = response.Location()
	check(v.t, err)
	return next, session
}

func TestSignInWithAProvider(t *testing.T) {
	d, listener := directory{t, hashivault.Start(t)}, httptest.NewUnstartedServer(nil)
	defer listener.Close()
	s := sitetest.Open(t, sitetest.Small(t, d.register("http://"+listener.Listener.Addr().String())))
	listener.Config.Handler = assemble(s.Site, providerRoutes)
	listener.Start()
	officer, outsider := d.hire("officer", "privacy"), d.hire("outsider", "sales")
	refused := func(v visitor, answer url.Values, why string) {
		t.Helper()
		if next, session := v.visit(callbackPath + "?" + answer.Encode()); session != "" || next.Query().Get("failed") != why {
			t.Errorf("it went to %s with the session %q", next, session)
		}
	}

	browser := newVisitor(t, listener.URL)
	authorize, _ := browser.visit(web.ProviderPath)
	answer := officer(authorize)
	another := newVisitor(t, listener.URL)
	refused(another, answer, "provider")
	theirs, _ := another.visit(web.ProviderPath)
	refused(another, url.Values{"code": officer(authorize)["code"], "state": theirs.Query()["state"]}, "provider")

	next, session := browser.visit(callbackPath + "?" + answer.Encode())
	who, err := s.Keeper.Identify(t.Context(), access.Session, session)
	if err != nil || next.Path != "/" || who.Name != "officer@example.com" || !slices.Equal(who.Roles, []access.Role{access.Viewer, access.Operator}) {
		t.Fatalf("it went to %s as %+v: %v\n%s", next, who, err, s.Logged())
	}
	refused(browser, answer, "provider")

	authorize, _ = another.visit(web.ProviderPath)
	refused(another, outsider(authorize), "no_role")
	if log := s.Logged(); strings.Contains(log, "@example.com") || strings.Contains(log, answer.Get("code")) {
		t.Errorf("it logged: %s", log)
	}
}
