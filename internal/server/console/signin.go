package console

import (
	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/server/web"
)

type signInPage struct {
	// Code is a link's. Only a post uses it up, so that a mail scanner which follows the link does not.
	Code     string
	Provider string
}

func showSignIn(v *visit) error {
	var page signInPage
	if v.Problem == "" {
		query := v.r.URL.Query()
		page.Code, v.Problem = query.Get("code"), web.Failures[query.Get("failed")]
	}
	if v.site.Settings.OIDC != nil {
		page.Provider = web.ProviderPath
	}
	v.User = access.Principal{}
	return v.render(view{Template: "signin", Title: "Sign in", Page: page})
}

func signIn(v *visit) error {
	session, err := v.site.Keeper.SignIn(v.r.Context(), v.text("secret"), v.site.Settings.Session)
	if err != nil {
		return err
	}
	web.SetCookie(v.w, v.r, v.site.Settings, web.Session, session)
	return v.done("/", "")
}

// signOut ends a session. It leaves alone a token by which it is called.
func signOut(v *visit) error {
	if cookie, err := v.r.Cookie(web.CookieName(v.r, web.Session)); err == nil {
		if holder, err := v.site.Keeper.Identify(v.r.Context(), access.Session, cookie.Value); err == nil {
			if err := v.site.Keeper.Revoke(v.r.Context(), holder.Credential); err != nil {
				return err
			}
		}
	}
	web.SetCookie(v.w, v.r, v.site.Settings, web.Session, "")
	return v.done(web.SignInPath, signedOut)
}
