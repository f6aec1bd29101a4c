package server

import (
	"fmt"
	"net/http"

	"github.com/expunge-dev/expunge/internal/server/web"
)

const livePattern = "GET /healthz"

func (s *Server) healthRoutes() []web.Route {
	return []web.Route{
		{Pattern: livePattern, Public: true, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })},
		{Pattern: "GET /readyz", Public: true, Handler: http.HandlerFunc(s.ready)},
	}
}

// ready tells strangers which part is at fault, and only the log why.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	unready := func(part string, err error) {
		s.site.Log.Warn("not ready", "part", part, "error", err.Error())
		http.Error(w, "the "+part+" cannot be used", http.StatusServiceUnavailable)
	}
	if _, err := s.site.Scope(r.Context()); err != nil {
		unready("map", err)
	} else if err := s.site.Ledger.Ready(r.Context()); err != nil {
		unready("ledger", err)
	} else {
		fmt.Fprintln(w, "ok")
	}
}
