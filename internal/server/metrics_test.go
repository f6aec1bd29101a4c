package server

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
	"github.com/expunge-dev/expunge/internal/testenv"
)

const alertRules = "../../docs/alert-rules.yml"

// monitored has erased one person, and has another's request overdue. Every job has run.
func monitored(t *testing.T) (s *sitetest.Site, scrape func(path, token string) (int, string)) {
	s = sitetest.Open(t, sitetest.Small(t, "purge_after: 0s\ngates: {ingest: {dataset: people}}"))
	call, err := s.Call(t.Context())
	check(t, err)
	person := func(id string, age time.Duration) []engine.Intake {
		return []engine.Intake{{Identifiers: []match.Identifier{{Kind: "user_id", Value: id}}, Received: s.Now().Add(-age)}}
	}
	_, err = call.Submit(t.Context(), person("1", 2*time.Hour), engine.Options{})
	check(t, err)
	_, err = call.Receive(t.Context(), person("2", 40*24*time.Hour), engine.Options{})
	check(t, err)
	for _, gate := range []string{"ingest", "two@example.com"} {
		check(t, s.Ledger.Update(t.Context(), func(tx *ledger.Tx) error {
			return tx.ReportGate(source.Report{Gate: gate, Counts: source.Counts{Seen: 200, Dropped: 5}}, s.Now())
		}))
	}
	server := New(s.Site)
	scrape = func(path, token string) (int, string) {
		r, w := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+token)
		server.ServeHTTP(w, r)
		return w.Code, w.Body.String()
	}
	s.Schedule()
	viewer := s.Issue(access.Token, "setup", access.Viewer)
	sitetest.Eventually(t, "a run, a sweep and an alert", func() bool {
		_, text := scrape("/metrics", viewer)
		return strings.Count(text, "\nexpunge_schedule_last_start") == 2 && strings.Contains(text, `topic="overdue"`)
	})
	return s, scrape
}

func TestMetricsSayWhatTheLedgerHolds(t *testing.T) {
	s, scrape := monitored(t)
	if status, _ := scrape("/metrics?who=two@example.com", "none"); status != http.StatusUnauthorized {
		t.Errorf("without a token, the answer is %d", status)
	}
	scrape("/two@example.com", "none")
	token := s.Issue(access.Token, "prometheus", access.Viewer)
	_, text := scrape("/metrics", token)
	for _, line := range []string{
		`state_readable 1`, `requests_pending{state="unverified"} 1`, `requests_pending{state="blocked"} 0`, `requests_ended{state="closed"} 1`, `requests_overdue 1`,
		`verified_absence_seconds_bucket{le="3600"} 0`, `verified_absence_seconds_bucket{le="21600"} 1`, `requests_closed_late_total 0`,
		`records_deleted_total{by="request"} 1`, `records_deleted_total{by="query"} 0`, `rewritten_bytes_total 70`, `last_batch_rewritten_bytes 70`,
		`datasets{coverage="searched"} 1`, `gate_rows_total{gate="ingest"} 200`, `gate_hits_total{gate="ingest"} 5`, `last_sweep_unread_datasets 0`,
		`job_failed{work="run"} 0`, `schedule_period_seconds{work="run"} 300`, `alerts_active{topic="overdue"} 1`, `http_calls_total{code="401",route="GET /metrics"} 1`,
	} {
		if !strings.Contains(text, "\nexpunge_"+line+"\n") {
			t.Errorf("there is no %s", line)
		}
	}
	lag, _ := strconv.ParseFloat(regexp.MustCompile(`request_lag_seconds\{state="unverified"\} (.*)`).FindStringSubmatch(text)[1], 64)
	if int(lag/86400) != 40 || strings.Contains(text, "example.com") {
		t.Errorf("the lag is %v in\n%s", lag, text)
	}

	rules, err := os.ReadFile(alertRules)
	check(t, err)
	manual, err := os.ReadFile("../../docs/monitoring.md")
	check(t, err)
	for _, name := range regexp.MustCompile(`expunge_\w+`).FindAllString(string(rules), -1) {
		if !strings.Contains(text, "# TYPE "+name+" ") {
			t.Errorf("a rule uses %s, which is no metric", name)
		}
	}
	for _, name := range regexp.MustCompile(`# TYPE expunge_(\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(string(manual), "`"+name[1]+"`") {
			t.Errorf("the manual lacks %s", name[1])
		}
	}

	check(t, os.WriteFile(s.MapFile, []byte("version: ["), 0o666))
	if _, text := scrape("/metrics", token); !strings.Contains(text, "expunge_state_readable 0") || strings.Contains(text, "expunge_requests_overdue") {
		t.Errorf("with a broken map, the metrics are\n%s", text)
	}
}

func TestPromtoolAcceptsTheMetricsAndTheRules(t *testing.T) {
	promtool := testenv.Program(t, "promtool")
	s, scrape := monitored(t)
	_, text := scrape("/metrics", s.Issue(access.Token, "prometheus", access.Viewer))
	for _, arguments := range []string{"check metrics", "check rules " + alertRules, "test rules testdata/alert-rules-test.yml"} {
		command := exec.CommandContext(t.Context(), promtool, strings.Fields(arguments)...)
		command.Stdin = strings.NewReader(text)
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", arguments, err, output)
		}
	}
}
