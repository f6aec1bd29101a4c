package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site"
)

const (
	callbackPath    = "/signin/callback"
	providerTimeout = 15 * time.Second
	// flowCookie holds the secret that ties the provider's answer to the browser which asked.
	flowCookie = "signin"
)

// provider signs people in with OpenID Connect.
type provider struct{ *site.Site }

func providerRoutes(s *site.Site) []web.Route {
	if s.Settings.OIDC == nil {
		return nil
	}
	p := provider{s}
	return []web.Route{
		{Pattern: "GET " + web.ProviderPath, Public: true, Handler: p.handle(p.start)},
		{Pattern: "GET " + callbackPath, Public: true, Handler: p.handle(p.finish)},
	}
}

var errNoRole = errors.New("the provider named no group that has a role")

// step is one leg of a sign-in. It returns where the browser goes next.
type step func(context.Context, http.ResponseWriter, *http.Request, *oidc.Provider) (string, error)

// handle asks the provider about itself each time, so that the server starts while it is down.
func (p provider) handle(do step) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), providerTimeout)
		defer cancel()
		var next string
		issuer, err := oidc.NewProvider(ctx, p.Settings.OIDC.Issuer)
		if err == nil {
			next, err = do(ctx, w, r, issuer)
		}
		if err != nil {
			p.Log.Warn("a sign-in failed", "error", err.Error())
			if next = web.SignInPath + "?failed=provider"; errors.Is(err, errNoRole) {
				next = web.SignInPath + "?failed=no_role"
			}
		}
		http.Redirect(w, r, next, http.StatusSeeOther)
	}
}

func (p provider) client(issuer *oidc.Provider) *oauth2.Config {
	settings := p.Settings.OIDC
	return &oauth2.Config{
		ClientID: settings.ClientID, ClientSecret: settings.ClientSecret, Endpoint: issuer.Endpoint(),
		RedirectURL: p.Settings.URL + callbackPath, Scopes: append([]string{oidc.ScopeOpenID, "email"}, settings.Scopes...),
	}
}

// binding is the state and the nonce of the sign-in with that secret.
func binding(secret string) string { return oauth2.S256ChallengeFromVerifier("binding " + secret) }

func (p provider) start(_ context.Context, w http.ResponseWriter, r *http.Request, issuer *oidc.Provider) (string, error) {
	secret := oauth2.GenerateVerifier()
	web.SetCookie(w, r, p.Settings, flowCookie, secret)
	return p.client(issuer).AuthCodeURL(binding(secret), oidc.Nonce(binding(secret)), oauth2.S256ChallengeOption(secret)), nil
}

func (p provider) finish(ctx context.Context, w http.ResponseWriter, r *http.Request, issuer *oidc.Provider) (string, error) {
	flow, err := r.Cookie(web.CookieName(r, flowCookie))
	if err != nil || r.FormValue("state") != binding(flow.Value) {
		return "", errors.New("this browser did not start that sign-in, or came by another address than server.url")
	}
	web.SetCookie(w, r, p.Settings, flowCookie, "")
	if r.FormValue("code") == "" {
		return "", errors.New("the provider turned them down")
	}
	grant, err := p.client(issuer).Exchange(ctx, r.FormValue("code"), oauth2.VerifierOption(flow.Value))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its description may quote the code, or name them.
		return "", fmt.Errorf("the provider refused the code: %s %s", refused.Response.Status, refused.ErrorCode)
	} else if err != nil {
		return "", err
	}
	signed, _ := grant.Extra("id_token").(string)
	identity, err := issuer.Verifier(&oidc.Config{ClientID: p.Settings.OIDC.ClientID}).Verify(ctx, signed)
	if err != nil {
		return "", err
	}
	if identity.Nonce != binding(flow.Value) {
		return "", errors.New("the provider's answer is for another sign-in")
	}
	person, err := p.person(identity)
	if err != nil {
		return "", err
	}
	ctx, _ = ledger.Attribute(ctx, person.Name)
	_, session, err := p.Keeper.Issue(ctx, access.Session, person, p.Settings.Session)
	if err == nil {
		web.SetCookie(w, r, p.Settings, web.Session, session)
	}
	return "/", err
}

// person goes by a name that they cannot choose, or one person could approve their own request.
func (p provider) person(identity *oidc.IDToken) (person access.Principal, err error) {
	var claims map[string]any
	if err := identity.Claims(&claims); err != nil {
		return person, err
	}
	settings := p.Settings.OIDC
	switch {
	case settings.NameClaim != "":
		person.Name, _ = claims[settings.NameClaim].(string)
	case claims["email_verified"] == true:
		person.Name, _ = claims["email"].(string)
	default:
		person.Name = identity.Subject
	}
	if strings.TrimSpace(person.Name) == "" {
		return person, errors.New("the provider gave no name; check name_claim and scopes in the map")
	}
	groups, many := claims[settings.Claim].([]any)
	if !many {
		groups = []any{claims[settings.Claim]}
	}
	for role, givers := range settings.Roles {
		if slices.ContainsFunc(givers, func(group string) bool { return slices.Contains(groups, any(group)) }) {
			person.Roles = append(person.Roles, access.Role(role))
		}
	}
	if len(person.Roles) == 0 {
		return person, errNoRole
	}
	return person, nil
}
