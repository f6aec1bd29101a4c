package console

import (
	"errors"
	"html/template"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/people"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site"
)

// visit is one call of a page or a form. Templates use what it exports.
type visit struct {
	// call is set by withEngine.
	call *site.Call
	site *site.Site
	w    http.ResponseWriter
	r    *http.Request

	User access.Principal
	// Problem is why a form was refused, and Field the one at fault, if that is known.
	Problem, Field string
	status         int
}

type handler func(*visit) error

func (c console) visit(w http.ResponseWriter, r *http.Request) *visit {
	return &visit{site: c.site, w: w, r: r, User: access.From(r.Context()), status: http.StatusOK}
}

func (v *visit) serve(do handler) {
	err := v.r.ParseForm()
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		v.showError(http.StatusRequestEntityTooLarge, "The form is larger than "+size(tooLarge.Limit)+". Go back, and shorten it.")
	} else if err != nil { // which may quote the form
		v.showError(http.StatusBadRequest, "The form could not be read. Go back, and send it again.")
	} else if err = do(v); err != nil && v.r.Context().Err() == nil {
		v.showError(v.explain(err))
	}
}

// withEngine is left off the pages that must work while the map is broken.
func withEngine(do handler) handler {
	return func(v *visit) (err error) {
		if v.call, err = v.site.Call(v.r.Context()); err != nil {
			return err
		}
		return do(v)
	}
}

// withFreshScope comes before whatever reads datasets.
func withFreshScope(do handler) handler {
	return func(v *visit) error {
		call, err := v.site.FreshCall(v.r.Context())
		if err != nil {
			return err
		}
		v.call = call
		return do(v)
	}
}

// orElse shows a form's page again if the form fails, with the reason and with what was typed.
func orElse(do, page handler) handler {
	return func(v *visit) error {
		err := do(v)
		if err == nil || v.r.Context().Err() != nil {
			return err
		}
		v.status, v.Problem = v.explain(err)
		if m, ok := errors.AsType[*mistake](err); ok {
			v.Field = m.field
		}
		return page(v)
	}
}

// Can reports whether the user has a role.
func (v *visit) Can(role access.Role) bool { return v.User.Has(role) }

// Value returns what was typed in a field.
func (v *visit) Value(field string) string {
	if v.r.Method == http.MethodPost {
		return v.r.PostForm.Get(field) // never the URL's, so that nobody is tempted to put an identifier there
	}
	return ""
}

// FaultIn returns the problem, if it lies in a field.
func (v *visit) FaultIn(field string) string {
	if v.Field == field {
		return v.Problem
	}
	return ""
}

// Invalid returns the attributes of a field, if it is the one at fault.
func (v *visit) Invalid(field string) template.HTMLAttr {
	if v.Field == field {
		return `aria-invalid="true" aria-describedby="fault" autofocus`
	}
	return ""
}

// Tried reports whether the form that was sent is the one whose path ends so.
func (v *visit) Tried(verb string) bool { return path.Base(v.r.Pattern) == verb }

// Today is in the form of a date field.
func (v *visit) Today() string { return v.site.Now().UTC().Format(time.DateOnly) }

func (v *visit) text(field string) string { return strings.TrimSpace(v.Value(field)) }

func (v *visit) checked(field string) bool { return v.Value(field) != "" }

// date is zero for a field that is empty.
func (v *visit) date(field string) (time.Time, error) {
	if v.text(field) == "" {
		return time.Time{}, nil
	}
	day, err := people.ParseDate(v.text(field))
	if err != nil {
		return day, mistakef(field, "the date cannot be used: %v", err)
	}
	return day, nil
}

// identifier reads a field as one of the map's kinds. Its errors never repeat the text.
func (v *visit) identifier(kindName, field, text string) (match.Identifier, error) {
	kind, known := v.call.Map.Kinds[kindName]
	if !known {
		return match.Identifier{}, mistakef("", "the map has no such kind of identifier; choose another")
	}
	id, err := kind.Parse(text)
	if err != nil {
		return id, mistakef(field, "the %s cannot be used: %v", kindName, err)
	}
	return id, nil
}

const noticeCookie = "notice"

// done sends the browser on to a page, which says once what happened.
func (v *visit) done(page string, n notice) error {
	web.SetCookie(v.w, v.r, v.site.Settings, noticeCookie, string(n))
	http.Redirect(v.w, v.r, page, http.StatusSeeOther)
	return nil
}

// takeNotice has only our own words, whatever the cookie holds.
func (v *visit) takeNotice() string {
	cookie, err := v.r.Cookie(web.CookieName(v.r, noticeCookie))
	if err != nil || v.r.Header.Get("Sec-Fetch-Dest") == "empty" { // a page that is refreshing itself
		return ""
	}
	web.SetCookie(v.w, v.r, v.site.Settings, noticeCookie, "")
	return notices[notice(cookie.Value)]
}

// attach has the browser save what follows.
func (v *visit) attach(name, mediaType string) {
	v.w.Header().Set("Content-Type", mediaType)
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

func (v *visit) write(content []byte) error {
	v.w.WriteHeader(v.status)
	_, _ = v.w.Write(content) // the browser has gone
	return nil
}

func requestPath(id string) string   { return "/requests/" + url.PathEscape(id) }
func queryPath(id string) string     { return "/queries/" + url.PathEscape(id) }
func datasetPath(name string) string { return "/datasets/" + url.PathEscape(name) }
