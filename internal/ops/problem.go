package ops

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/evidence"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/lineage"
	"github.com/expunge-dev/expunge/internal/scope"
	"github.com/expunge-dev/expunge/internal/sieve"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/tokentable"
	"github.com/expunge-dev/expunge/internal/wire"
)

// The exit codes of errors.
const (
	ExitError   = 1
	ExitUsage   = 2
	ExitInvalid = 5
)

// Problem is an error as users get it, in the form of RFC 9457.
type Problem struct {
	Title    string `json:"title"`
	Status   int    `json:"status"`
	Detail   string `json:"detail" doc:"the cause, and the next step"`
	ExitCode int    `json:"exit_code,omitzero" doc:"what the command line exits with"`
	Code     string `json:"code,omitzero" doc:"rolled_back, if the ledger has lost entries; people_file, if the fault is in that"`

	Filter  *FilterFault `json:"filter,omitzero"`
	Review  *Review      `json:"review,omitzero"`
	Confirm string       `json:"confirm,omitzero" doc:"what to send as confirm, to agree to the review"`
}

// InPeopleFile is the code of a fault in People.File.
const InPeopleFile = "people_file"

// FilterFault is where one of several filters is wrong.
type FilterFault struct {
	Index    int    `json:"index" doc:"which filter, from 0"`
	Position int    `json:"position" doc:"which character, from 1"`
	Excerpt  string `json:"excerpt" doc:"the filter around there, without its literals"`
	Pointer  string `json:"pointer" doc:"a line to print under the excerpt"`
}

func (p *Problem) Error() string { return p.Detail }

func newProblem(status, exitCode int, detail string) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: detail, ExitCode: exitCode}
}

// Refusef returns the problem of a call that is refused with a status, through its caller's fault.
func Refusef(status int, detail string, args ...any) *Problem {
	return newProblem(status, ExitUsage, fmt.Sprintf(detail, args...))
}

func mistakef(detail string, args ...any) *Problem {
	return Refusef(http.StatusUnprocessableEntity, detail, args...)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// Explain sorts an error. A status below 500 is the user's mistake, or a refusal.
func Explain(err error) *Problem {
	if known, ok := errors.AsType[*Problem](err); ok {
		p := *known
		p.Detail = err.Error()
		return &p
	}
	status, exitCode := sort(err)
	p := newProblem(status, exitCode, err.Error())
	if obstacle, ok := errors.AsType[*store.Obstacle](err); ok && obstacle.Remedy != "" {
		p.Detail += "; " + obstacle.Remedy
	}
	if bad, ok := errors.AsType[*engine.FilterError](err); ok {
		p.Filter = &FilterFault{bad.Index, bad.Fault.Position, bad.Fault.Excerpt, bad.Fault.Pointer}
	}
	if is[*ledger.RolledBack](err) {
		p.Code = wire.RolledBack
	}
	return p
}

func sort(err error) (status, exitCode int) {
	refusal, remote := errors.AsType[*wire.Refusal](err)
	obstacle, obstructed := errors.AsType[*store.Obstacle](err)
	switch {
	case remote && refusal.ExitCode != 0:
		return refusal.Status, refusal.ExitCode
	case remote && refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusTooManyRequests:
		return refusal.Status, ExitUsage
	case engine.IsMissing(err):
		return http.StatusNotFound, ExitUsage
	case is[*engine.Refusal](err), is[*engine.FilterError](err), is[scope.Refusal](err), is[*access.Invalid](err), is[*sieve.Mistake](err):
		return http.StatusUnprocessableEntity, ExitUsage
	case is[*datamap.Error](err), is[*ledger.Mismatch](err), is[*lineage.Error](err):
		return http.StatusInternalServerError, ExitUsage
	case is[*evidence.Invalid](err):
		return http.StatusUnprocessableEntity, ExitInvalid
	case is[*ledger.Damaged](err), is[*ledger.RolledBack](err):
		return http.StatusInternalServerError, ExitInvalid
	case is[*engine.Guarded](err), obstructed && !obstacle.Failed,
		errors.Is(err, tokentable.ErrEmpty), errors.Is(err, tokentable.ErrForeign), errors.Is(err, tokentable.ErrOtherOne):
		return http.StatusConflict, ExitError
	case errors.Is(err, ledger.ErrUnreachable), errors.Is(err, ledger.ErrLeaseLost):
		return http.StatusServiceUnavailable, ExitError
	default:
		return http.StatusInternalServerError, ExitError
	}
}
