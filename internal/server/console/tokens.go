package console

import (
	"slices"
	"strconv"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/server/web"
)

type tokensPage struct {
	Credentials []access.Credential
	Roles       []roleChoice
	Lifetimes   []option
	// Secret is that of Issued, which has just been made.
	Issued access.Credential
	Secret string
}

type roleChoice struct {
	Role   access.Role
	Duties string
	Chosen bool
}

var duties = map[access.Role]string{
	access.Viewer:   "Reads states and evidence, which name nobody.",
	access.Operator: "Enters and runs erasures and deletions. Alone sees rows.",
	access.Approver: "Is the second person on a request.",
	access.Admin:    "Keeps tokens, keys and the map's approvals.",
	access.Pipeline: "Is a gate, a source of lineage or a recipient.",
}

// lifetimes are in days.
var lifetimes = []option{
	{Value: "90", Label: "90 days"}, {Value: "365", Label: "A year"}, {Value: "0", Label: "Until it is revoked"}, {Value: string(access.Link), Label: "One sign-in, by a link"},
}

func showTokens(v *visit) error { return v.renderTokens(tokensPage{}) }

func (v *visit) renderTokens(page tokensPage) (err error) {
	if page.Credentials, err = v.site.Keeper.List(v.r.Context()); err != nil {
		return err
	}
	slices.Reverse(page.Credentials)
	for _, role := range access.Roles {
		page.Roles = append(page.Roles, roleChoice{role, duties[role], slices.Contains(v.r.PostForm["role"], string(role))})
	}
	for _, lifetime := range lifetimes {
		lifetime.Chosen = lifetime.Value == v.Value("lifetime")
		page.Lifetimes = append(page.Lifetimes, lifetime)
	}
	return v.render(view{Template: "tokens", Title: "Tokens", Section: "/tokens", Page: page})
}

func createToken(v *visit) error {
	holder := access.Principal{Name: v.text("holder")}
	for _, role := range v.r.PostForm["role"] {
		holder.Roles = append(holder.Roles, access.Role(role))
	}
	kind, lifetime := access.Link, access.LinkLifetime
	if choice := v.text("lifetime"); choice != string(access.Link) {
		days, err := strconv.ParseUint(choice, 10, 12)
		if err != nil {
			return mistakef("", "choose how long it lasts")
		}
		kind, lifetime = access.Token, time.Duration(days)*24*time.Hour
	}
	issued, secret, err := v.site.Keeper.Issue(v.r.Context(), kind, holder, lifetime)
	if err != nil {
		return err
	}
	if kind == access.Link {
		secret = v.site.Settings.URL + web.SignInPath + "?code=" + secret
	}
	clear(v.r.PostForm)
	return v.renderTokens(tokensPage{Issued: issued, Secret: secret})
}

func revokeToken(v *visit) error {
	if err := v.site.Keeper.Revoke(v.r.Context(), v.r.PathValue("id")); err != nil {
		return err
	}
	return v.done("/tokens", revoked)
}
