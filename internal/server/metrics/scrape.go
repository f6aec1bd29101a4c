package metrics

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/site"
)

// scrape is what was read for one call. It is a prometheus.Collector.
type scrape struct {
	*site.Site
	call    *site.Call
	metrics []prometheus.Metric
}

// scrapeOf leaves out what cannot be read, since a zero would say that all is well.
func scrapeOf(ctx context.Context, at *site.Site) *scrape {
	s := &scrape{Site: at}
	s.readJobs()
	var err error
	s.call, err = at.Call(ctx)
	for _, read := range []func(context.Context) error{s.readRequests, s.readQueries, s.readStatistics, s.readGates, s.readSchedule, s.readTrouble} {
		if err == nil {
			err = read(ctx)
		}
	}
	if s.gauge("state_readable", "Whether the map and the ledger could be read for this scrape.", one(err == nil)); err != nil && ctx.Err() == nil {
		at.Log.Error("metrics are missing", "error", err.Error())
	}
	return s
}

func (s *scrape) Describe(chan<- *prometheus.Desc) {}

func (s *scrape) Collect(to chan<- prometheus.Metric) {
	for _, metric := range s.metrics {
		to <- metric
	}
}

// add takes labels as pairs of a name and a value.
func (s *scrape) add(kind prometheus.ValueType, name, help string, value float64, pairs []string) {
	labels := prometheus.Labels{}
	for pair := range slices.Chunk(pairs, 2) {
		labels[pair[0]] = pair[1]
	}
	s.metrics = append(s.metrics, prometheus.MustNewConstMetric(prometheus.NewDesc("expunge_"+name, help, nil, labels), kind, value))
}

func (s *scrape) gauge(name, help string, value float64, labels ...string) {
	s.add(prometheus.GaugeValue, name, help, value, labels)
}

func (s *scrape) counter(name, help string, value int64, labels ...string) {
	s.add(prometheus.CounterValue, name, help, float64(value), labels)
}

// moment leaves out what has never happened.
func (s *scrape) moment(name, help string, at time.Time, labels ...string) {
	if !at.IsZero() {
		s.gauge(name+"_timestamp_seconds", help, float64(at.Unix()), labels...)
	}
}

func one(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func (s *scrape) lag(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(0, s.Now().Sub(since).Seconds())
}

func (s *scrape) readRequests(ctx context.Context) error {
	counts, err := s.call.Counts(ctx)
	if err != nil {
		return err
	}
	for _, c := range counts.States {
		if c.Open {
			s.gauge("requests_pending", "Requests that have not ended.", float64(c.Requests), "state", string(c.State))
			s.gauge("request_lag_seconds", "Time since the oldest pending request was received, or reopened.", s.lag(c.Oldest), "state", string(c.State))
		} else {
			s.gauge("requests_ended", "Requests that have ended.", float64(c.Requests), "state", string(c.State))
		}
	}
	s.gauge("requests_overdue", "Requests that have passed their deadlines without ending.", float64(counts.Overdue))
	s.gauge("requests_due_soon", "Requests whose deadlines are within the map's alerts.due_within.", float64(counts.DueSoon))
	return nil
}

func (s *scrape) readQueries(ctx context.Context) error {
	queries, err := s.call.QueriesInHand(ctx)
	if err != nil {
		return err
	}
	for _, status := range []ledger.QueryStatus{ledger.QueryQueued, ledger.QueryScheduled, ledger.QueryDone} {
		var pending, lag float64
		for _, q := range queries {
			if q.Open && q.Status == status {
				pending, lag = pending+1, max(lag, s.lag(q.Created))
			}
		}
		s.gauge("queries_pending", "Deletions by query that are not yet verified.", pending, "status", string(status))
		s.gauge("query_lag_seconds", "Time since the oldest pending query was created.", lag, "status", string(status))
	}
	return nil
}

func (s *scrape) readStatistics(ctx context.Context) error {
	statistics, err := s.call.Statistics(ctx, 1)
	if err != nil {
		return err
	}
	total, buckets := statistics.Totals, map[float64]uint64{}
	for _, bucket := range total.ClosedWithin {
		buckets[bucket.Seconds] = uint64(bucket.Requests)
	}
	absence := prometheus.NewDesc("expunge_verified_absence_seconds", "Time from a request's receipt to its first certificate.", nil, nil)
	s.metrics = append(s.metrics, prometheus.MustNewConstHistogram(absence, uint64(total.Closed), total.AbsenceSeconds, buckets))
	s.counter("requests_closed_late_total", "Requests whose first certificate came after their deadline.", total.Late)
	for by, rows := range map[string]int64{"request": total.DeletedByRequests, "query": total.DeletedByQueries} {
		s.counter("records_deleted_total", "Rows that have been removed.", rows, "by", by)
	}
	s.counter("rewritten_bytes_total", "Size of the files that have been rewritten.", total.BytesRewritten)
	if batches := statistics.Batches; len(batches) > 0 {
		s.gauge("last_batch_rewritten_bytes", "Size of the files rewritten by the last batch that changed anything.", float64(batches[len(batches)-1].Bytes))
	}
	c := statistics.Coverage
	for coverage, datasets := range map[string]int{"searched": c.Searched, "gap": c.Gaps, "anonymous": c.Anonymous, "out_of_reach": c.OutOfReach} {
		s.gauge("datasets", "Datasets in scope.", float64(datasets), "coverage", coverage)
	}
	if sweeps := statistics.Sweeps; len(sweeps) > 0 {
		last := sweeps[len(sweeps)-1]
		s.gauge("last_sweep_unread_datasets", "Datasets that the last sweep could not read in full.", float64(last.Datasets-last.Read))
		s.gauge("last_sweep_returned_people", "Erased people whom the last sweep found.", float64(last.Returned))
	}
	return nil
}

// readGates leaves out those that the map does not name, since anybody with a token can make one up.
func (s *scrape) readGates(ctx context.Context) error {
	gates, err := s.call.Gates(ctx)
	if err != nil {
		return err
	}
	for _, g := range gates.Gates {
		if g.State != engine.GateUndeclared {
			s.counter("gate_rows_total", "Rows that a gate has seen.", g.Seen, "gate", g.Name)
			s.counter("gate_hits_total", "Rows that were of somebody on the suppression list.", g.Hits(), "gate", g.Name)
			s.gauge("gate_working", "Whether a gate reports, and still meets the people that it used to.", one(g.State == engine.GateWorking), "gate", g.Name)
		}
	}
	s.gauge("ungated_jobs", "Jobs of lineage that bring in rows through no gate.", float64(len(gates.Ungated)))
	return nil
}

// readJobs uses the label work, since Prometheus has its own use for job.
func (s *scrape) readJobs() {
	for _, job := range s.Jobs() {
		if slices.Contains([]string{site.AdmitJob, site.RunJob, site.SweepJob, site.DrillJob}, job.Name) {
			s.gauge("job_running", "Runs of a job that this server has not ended.", float64(job.Running), "work", job.Name)
			s.gauge("job_failed", "Whether this server's last run of a job failed.", one(job.Failure != ""), "work", job.Name)
			s.moment("job_last_success", "When this server last ended a job well.", job.Succeeded, "work", job.Name)
		}
	}
}

func (s *scrape) readSchedule(ctx context.Context) error {
	periods := map[string]time.Duration{site.RunJob: s.Settings.RunEvery, site.SweepJob: s.Settings.SweepEvery}
	if s.call.Map.Drill != nil {
		periods[site.DrillJob] = s.Settings.DrillEvery
	}
	return s.Ledger.View(ctx, func(tx *ledger.Tx) error {
		for job, period := range periods {
			turn, err := tx.LastTurn(job)
			if err != nil {
				return err
			}
			if period > 0 {
				s.gauge("schedule_period_seconds", "How often a job is to run.", period.Seconds(), "work", job)
				s.gauge("schedule_failed", "Whether the last scheduled run, on any server, failed.", one(turn.Failed), "work", job)
				s.moment("schedule_last_start", "When the last scheduled run that has ended began, on any server.", turn.Started, "work", job)
			}
		}
		return nil
	})
}

func (s *scrape) readTrouble(ctx context.Context) error {
	return s.Ledger.View(ctx, func(tx *ledger.Tx) error {
		alerts, err := tx.CountAlerts()
		if err != nil {
			return err
		}
		for topic, active := range alerts {
			s.gauge("alerts_active", "Alerts that expunge has raised, and not cleared.", float64(active), "topic", topic)
		}
		failing, err := tx.FailingCallbacks()
		if err == nil {
			s.gauge("opendsr_callbacks_failing", "OpenDSR callbacks that have failed, and will be tried again.", float64(failing))
		}
		return err
	})
}
