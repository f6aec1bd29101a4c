package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/server/web"
)

func (c *Call) keeper(ctx context.Context) (access.Keeper, error) {
	l, err := c.Ledger(ctx)
	return access.Keeper{Ledger: l, Now: c.Now}, err
}

// Issued is a new credential.
type Issued struct {
	access.Credential
	Secret string `json:"secret" doc:"shown this once"`
	URL    string `json:"url,omitempty" doc:"of a link"`
}

func (c *Call) issue(ctx context.Context, kind access.Kind, holder access.Principal, lifetime time.Duration) (out Issued, err error) {
	keeper, err := c.keeper(ctx)
	if err == nil {
		out.Credential, out.Secret, err = keeper.Issue(ctx, kind, holder, lifetime)
	}
	return out, err
}

// Grant is whom a token is for.
type Grant struct {
	access.Principal
	Days int `json:"days,omitzero" doc:"after which it expires; by default, never" maximum:"36500"`
}

const maxDays = 36500

// CreateToken is `token create`.
var CreateToken = define(Spec{
	Name: "token create", Summary: "Make a token for a person or a program", Pattern: "POST /tokens", Roles: admins, Traits: Changes | Secret,
}, func(ctx context.Context, c *Call, in Grant) (Issued, error) {
	if in.Days < 0 || in.Days > maxDays {
		return Issued{}, mistakef("--days is from 1 to %d; leave it out for a token that does not expire", maxDays)
	}
	return c.issue(ctx, access.Token, in.Principal, time.Duration(in.Days)*24*time.Hour)
})

// CreateLink is `token link`.
var CreateLink = define(Spec{
	Name: "token link", Summary: "Make a link that signs somebody in to the console, once", Pattern: "POST /tokens/link", Roles: admins, Traits: Changes | Secret,
}, func(ctx context.Context, c *Call, in access.Principal) (Issued, error) {
	out, err := c.issue(ctx, access.Link, in, access.LinkLifetime)
	scheme := "http://"
	if c.Map.Server.Certificate != "" {
		scheme = "https://"
	}
	out.URL = cmp.Or(c.Map.Server.URL, c.Origin, scheme+c.Map.Server.Listen) + web.SignInPath + "?code=" + out.Secret
	return out, err
})

// CredentialPage is a page of credentials.
type CredentialPage struct {
	Credentials []access.Credential `json:"credentials"`
	More
}

// ListTokens is `token list`.
var ListTokens = define(Spec{
	Name: "token list", Summary: "List the tokens, links and sessions that are in force, oldest first", Pattern: "GET /tokens", Roles: admins,
}, func(ctx context.Context, c *Call, in Paging) (page CredentialPage, err error) {
	keeper, err := c.keeper(ctx)
	if err != nil {
		return page, err
	}
	all, err := keeper.List(ctx)
	if err == nil {
		page.Credentials, page.More, err = pageOf(all, in, func(c access.Credential) string { return c.ID })
	}
	return page, err
})

// OfCredential names a credential.
type OfCredential struct {
	ID string `path:"credential" prefix:"token,link,session" json:"-"`
}

// Revoked names one that has ended.
type Revoked struct {
	ID string `json:"revoked"`
}

// RevokeToken is `token revoke`.
var RevokeToken = define(Spec{
	Name: "token revoke", Summary: "End a token, a link or a session at once", Pattern: "POST /tokens/{credential}/revoke", Roles: admins, Traits: Changes,
}, func(ctx context.Context, c *Call, in OfCredential) (Revoked, error) {
	keeper, err := c.keeper(ctx)
	if err != nil {
		return Revoked{}, err
	}
	return Revoked(in), keeper.Revoke(ctx, in.ID)
})
