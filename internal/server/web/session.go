package web

import (
	"net"
	"net/http"

	"github.com/expunge-dev/expunge/internal/datamap"
)

// The pages that the server sends a browser to, and the console has.
const (
	// SignInPath may be given ?code= with a link's secret, or ?failed= with a Failure.
	SignInPath = "/signin"
	// ProviderPath starts a sign-in with OpenID Connect, if the map has a provider.
	ProviderPath = "/signin/provider"
)

// Failures has the words for each reason why a provider's sign-in can fail.
var Failures = map[string]string{
	"provider": "The identity provider did not confirm who you are. Try again; the server's log has the cause.",
	"no_role":  "You are in no group that the map gives a role. Ask an admin to add you to one.",
}

// CookieName has the port in it, since browsers share cookies between the ports of a host.
func CookieName(r *http.Request, purpose string) string {
	if _, port, err := net.SplitHostPort(r.Host); err == nil {
		return "expunge_" + purpose + "_" + port
	}
	return "expunge_" + purpose
}

// SetCookie sets one that scripts cannot read. An empty value removes it.
func SetCookie(w http.ResponseWriter, r *http.Request, settings datamap.Server, purpose, value string) {
	cookie := &http.Cookie{
		Name: CookieName(r, purpose), Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || settings.BehindTLS(),
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

// Session is the purpose of the cookie that holds a session's secret.
const Session = "session"
