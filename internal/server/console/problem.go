package console

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/site"
)

// mistake is in a form, and in one of its fields if that is set.
type mistake struct{ field, reason string }

func (e *mistake) Error() string { return e.reason }

func mistakef(field, reason string, args ...any) error {
	return &mistake{field, fmt.Sprintf(reason, args...)}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// withoutFlags rewords the engine's refusals for somebody who has a form, and no command line.
var withoutFlags = strings.NewReplacer(
	", with --how", "", ", with --reason", "", ", as --until DATE", "", "; give another with --actor", "",
	"--basis", "basis", "--reason", "reason", "--told is", "the date is", "leave out --columns", "leave the columns empty", "swap --from and --to", "swap the dates",
	"; `expunge request list` shows them", "", "; `expunge query list` shows them", "", "; `expunge hold list` shows them", "", "; `expunge token list` shows them", "",
)

// explain logs an error that is not the user's.
func (v *visit) explain(err error) (status int, message string) {
	problem := ops.Explain(err)
	switch status = problem.Status; {
	case is[*mistake](err):
		status = http.StatusUnprocessableEntity
	case errors.Is(err, access.ErrUnknown):
		status = http.StatusForbidden
	case errors.Is(err, site.ErrBusy):
		status = http.StatusConflict
	case status >= http.StatusInternalServerError:
		v.site.Log.Error("a page failed", "route", v.r.Pattern, "error", err.Error())
	}
	return status, withoutFlags.Replace(problem.Detail)
}

func (v *visit) showError(status int, message string) {
	title := map[int]string{
		http.StatusForbidden: "Not allowed", http.StatusNotFound: "Not found", http.StatusTooManyRequests: "Too many calls", http.StatusInternalServerError: "Something went wrong",
	}[status]
	if title == "" {
		title = "That cannot be done"
	}
	v.status, v.Problem = status, ""
	if err := v.render(view{Template: "error", Title: title, Page: message}); err != nil {
		http.Error(v.w, message, status)
	}
}
