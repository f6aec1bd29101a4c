package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/server/web"
)

// refusal is why a handler is not called.
type refusal struct {
	status  int
	message string
}

// guard enforces a route's terms.
func (s *Server) guard(route web.Route) http.HandlerFunc {
	if route.MaxBody = cmp.Or(route.MaxBody, web.DefaultMaxBody); route.Refuse == nil {
		route.Refuse = web.WriteProblem
	}
	return func(w http.ResponseWriter, r *http.Request) {
		a := w.(*answer)
		caller, no := s.admit(route, r)
		a.credential = caller.Credential
		ctx, attribution := ledger.Attribute(access.With(r.Context(), caller), caller.Name)
		if r = r.WithContext(ctx); no == nil {
			r.Body = http.MaxBytesReader(a.ResponseWriter, r.Body, route.MaxBody)
			no = s.call(route, a, r, attribution)
		}
		if no != nil {
			refuse(route, w, r, *no)
		}
	}
}

func (s *Server) admit(route web.Route, r *http.Request) (access.Principal, *refusal) {
	if route.Pattern == livePattern {
		return access.Principal{}, nil // it must not depend on the ledger, or on anybody's rate
	}
	caller, err := s.identify(r)
	switch {
	case !s.limits.allow(caller, r, s.site.Settings.Rate):
		return caller, &refusal{http.StatusTooManyRequests, "too many calls; wait a second, and try again"}
	case s.origins.Check(r) != nil:
		return caller, &refusal{http.StatusForbidden, "that was sent from another site, so nothing was done; open the console, and do it there"}
	case r.ContentLength > route.MaxBody:
		return caller, tooLarge(route)
	case route.Public:
		return caller, nil
	case errors.Is(err, access.ErrUnknown), errors.Is(err, errNoCredential):
		return caller, &refusal{http.StatusUnauthorized, err.Error()}
	case err != nil:
		return caller, s.ledgerFailed(r.Context(), err)
	case !caller.Has(route.Roles...):
		return caller, &refusal{http.StatusForbidden, "that needs the role " + either(route.Roles) + "; ask an admin for it"}
	default:
		return caller, nil
	}
}

func tooLarge(route web.Route) *refusal {
	return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %s; send it in parts", humanize.IBytes(uint64(route.MaxBody)))}
}

func (s *Server) ledgerFailed(ctx context.Context, err error) *refusal {
	if ctx.Err() == nil {
		s.site.Log.Error("the ledger failed", "error", err.Error())
	}
	return &refusal{http.StatusServiceUnavailable, "the ledger cannot be used, so nothing was done; the server's log has the cause"}
}

func either(roles []access.Role) string {
	names := make([]string, len(roles))
	for i, role := range roles {
		names[i] = string(role)
	}
	return strings.Join(names, " or ")
}

var errNoCredential = errors.New("sign in, or send a token as `Authorization: Bearer TOKEN`; an admin makes one with `expunge token create`")

// identify takes a token as Basic's password too, since some clients can send nothing else.
func (s *Server) identify(r *http.Request) (access.Principal, error) {
	if _, password, basic := r.BasicAuth(); basic {
		return s.site.Keeper.Identify(r.Context(), access.Token, password)
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return s.site.Keeper.Identify(r.Context(), access.Token, token)
	}
	if cookie, err := r.Cookie(web.CookieName(r, web.Session)); err == nil {
		return s.site.Keeper.Identify(r.Context(), access.Session, cookie.Value)
	}
	return access.Principal{}, errNoCredential
}

func refuse(route web.Route, w http.ResponseWriter, r *http.Request, no refusal) {
	switch no.status {
	case http.StatusUnauthorized:
		if strings.Contains(r.Header.Get("Accept"), "text/html") {
			http.Redirect(w, r, web.SignInPath, http.StatusSeeOther)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	route.Refuse(w, r, no.status, no.message)
}

// call runs the handler. A change is in the log before its caller hears that it was made.
func (s *Server) call(route web.Route, a *answer, r *http.Request, attribution *ledger.Attribution) *refusal {
	if route.Action == "" {
		route.Handler.ServeHTTP(a, r)
		return nil
	}
	a.before = func(status int) {
		if status < http.StatusBadRequest && a.credential != "" && !attribution.Logged() && a.Header().Get(replayedHeader) == "" {
			if err := s.site.Ledger.Act(context.WithoutCancel(r.Context()), route.Action, s.site.Now().UTC()); err != nil {
				s.site.Log.Error("a change is not in the audit log", "action", route.Action, "credential", a.credential, "error", err.Error())
			}
		}
	}
	if r.Header.Get(keyHeader) != "" && !route.Secret && a.credential != "" {
		return s.once(route, a, r)
	}
	route.Handler.ServeHTTP(a, r)
	return nil
}
