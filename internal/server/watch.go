package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/expunge-dev/expunge/internal/server/web"
)

// answer notes what becomes of a call.
type answer struct {
	http.ResponseWriter
	status     int
	credential string
	// before, if set, is called once the status is known, and before anything is sent.
	before func(status int)
}

func (a *answer) WriteHeader(status int) {
	if a.status == 0 && status >= http.StatusOK {
		if a.status = status; a.before != nil {
			a.before(status)
		}
	}
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) begin() {
	if a.status == 0 {
		a.WriteHeader(http.StatusOK)
	}
}

func (a *answer) Write(content []byte) (int, error) {
	a.begin()
	return a.ResponseWriter.Write(content)
}

func (a *answer) Flush() {
	a.begin()
	_ = http.NewResponseController(a.ResponseWriter).Flush() // the next write fails too
}

func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

// watch logs a call by its route, and never by its URL or anything else that the caller wrote.
func (s *Server) watch(w http.ResponseWriter, r *http.Request, next http.Handler) {
	started, a := time.Now(), &answer{ResponseWriter: w}
	defer func() {
		fault, cutShort := recover(), a.status != 0
		if fault != nil && fault != http.ErrAbortHandler { //nolint:errorlint // as net/http compares it
			s.site.Log.Error("call panicked", "type", fmt.Sprintf("%T", fault), "stack", string(debug.Stack()))
		}
		if fault != nil && !cutShort {
			web.WriteProblem(a, r, http.StatusInternalServerError, "a bug in expunge stopped this call; the server's log says where")
		}
		a.begin()
		s.logCall(r.Context(), cmp.Or(r.Pattern, "(none)"), a, time.Since(started))
		if fault != nil && cutShort {
			panic(http.ErrAbortHandler) // so that half an answer does not pass for a whole one
		}
	}()
	next.ServeHTTP(a, r)
}

func (s *Server) logCall(ctx context.Context, route string, a *answer, took time.Duration) {
	s.metrics.Observe(route, a.status, took)
	level := slog.LevelInfo
	switch {
	case a.status >= http.StatusInternalServerError:
		level = slog.LevelError
	case a.status < http.StatusBadRequest && a.credential == "":
		level = slog.LevelDebug // probes and style sheets
	}
	s.site.Log.Log(ctx, level, "call", "route", route, "status", a.status, "ms", took.Milliseconds(), "credential", a.credential)
}
