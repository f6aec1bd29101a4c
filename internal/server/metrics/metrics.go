// Package metrics tells Prometheus what the ledger holds, and what this server has done.
// A label is always the program's own word or a name from the map, and never a caller's text.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site"
)

// Metrics are one server's.
type Metrics struct {
	site     *site.Site
	process  *prometheus.Registry
	calls    *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

// New returns those of a server that has had no call.
func New(s *site.Site) *Metrics {
	m := &Metrics{
		site: s, process: prometheus.NewRegistry(),
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "expunge_http_calls_total", Help: "Calls that this server has answered."}, []string{"route", "code"}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "expunge_http_call_duration_seconds", Help: "Time that this server took to answer.", Buckets: []float64{.01, .05, .2, 1, 5, 30},
		}, []string{"route"}),
	}
	m.process.MustRegister(m.calls, m.duration, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Observe counts a call by its route's pattern.
func (m *Metrics) Observe(pattern string, status int, took time.Duration) {
	m.calls.WithLabelValues(pattern, strconv.Itoa(status)).Inc()
	m.duration.WithLabelValues(pattern).Observe(took.Seconds())
}

// Routes has the one that Prometheus scrapes.
func (m *Metrics) Routes() []web.Route {
	return []web.Route{{Pattern: "GET /metrics", Roles: access.Staff, Handler: http.HandlerFunc(m.serve)}}
}

func (m *Metrics) serve(w http.ResponseWriter, r *http.Request) {
	read := prometheus.NewRegistry()
	read.MustRegister(scrapeOf(r.Context(), m.site))
	promhttp.HandlerFor(prometheus.Gatherers{m.process, read}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}
