// Package server puts the fronts on one listener, and holds every route to the terms that it declares.
package server

import (
	"net/http"
	"slices"
	"sync"

	"github.com/expunge-dev/expunge/internal/server/api"
	"github.com/expunge-dev/expunge/internal/server/console"
	"github.com/expunge-dev/expunge/internal/server/metrics"
	"github.com/expunge-dev/expunge/internal/server/opendsr"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site"
)

// fronts are the ways in.
var fronts = []func(*site.Site) []web.Route{
	providerRoutes,
	api.Routes,
	opendsr.Routes,
	console.Routes,
}

// Server is an http.Handler.
type Server struct {
	site    *site.Site
	routes  []web.Route
	mux     *http.ServeMux
	origins *http.CrossOriginProtection
	limits  limits
	metrics *metrics.Metrics
	// answering has the ids of the calls with a key that are running here.
	answering sync.Map
}

// New returns the server of a site.
func New(s *site.Site) *Server { return assemble(s, fronts...) }

func assemble(s *site.Site, fronts ...func(*site.Site) []web.Route) *Server {
	server := &Server{site: s, mux: http.NewServeMux(), origins: http.NewCrossOriginProtection(), metrics: metrics.New(s)}
	if s.Settings.URL != "" {
		_ = server.origins.AddTrustedOrigin(s.Settings.URL) // the map has checked its form
	}
	server.routes = append(server.healthRoutes(), server.metrics.Routes()...)
	for _, front := range fronts {
		server.routes = append(server.routes, front(s)...)
	}
	for _, route := range server.routes {
		server.mux.Handle(route.Pattern, server.guard(route))
	}
	return server
}

// Routes returns all that it answers.
func (s *Server) Routes() []web.Route { return slices.Clone(s.routes) }

// headers go on every answer, unless its handler knows better.
var headers = map[string]string{
	"Content-Security-Policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
	"X-Content-Type-Options":  "nosniff",
	"Referrer-Policy":         "same-origin",
	"Cache-Control":           "no-store",
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range headers {
		w.Header().Set(name, value)
	}
	s.watch(w, r, s.mux)
}
