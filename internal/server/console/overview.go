package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
)

type overviewPage struct {
	*engine.Counts
	Statistics *engine.Statistics
	DueWithin  float64
	Concerns   []concern
	// A chart is nil if there is nothing to draw.
	Absence, Gates, Batches *chart
	Coverage                []share
	LastSweep               *engine.SweepCoverage
}

// concern is something that a person should see to.
type concern struct{ Class, Text, Path string }

// needs are the states of requests that wait for a person.
var needs = map[engine.State]string{
	engine.Superseded: "Found again after closing", engine.Blocked: "Blocked", engine.Failed: "Failed, and to be tried again",
	engine.Unverified: "Awaiting verification of identity", engine.Unapproved: "Awaiting approval",
}

// alertTopics leaves out those about single requests, which the counts stand for.
var alertTopics = []string{"sweep", "drill", "gate", "recipient", "task", "retraining", "inactivity"}

const shownAlerts = 6

func showOverview(v *visit) (err error) {
	page := overviewPage{DueWithin: v.call.Map.Alerts.DueWithin.Seconds()}
	if page.Counts, err = v.call.Counts(v.r.Context()); err != nil {
		return err
	}
	if page.Statistics, err = v.call.Statistics(v.r.Context(), chartDays); err != nil {
		return err
	}
	if page.Concerns, err = v.concerns(page.Counts, page.Statistics.Coverage); err != nil {
		return err
	}
	s, recent := page.Statistics, lastDays(v.site.Now())
	page.Absence, page.Gates, page.Batches, page.Coverage = recent.absenceChart(s.Absence), recent.gateChart(s.Gates), batchChart(s.Batches), coverageShares(s.Coverage)
	if len(s.Sweeps) > 0 {
		page.LastSweep = &s.Sweeps[len(s.Sweeps)-1]
	}
	return v.render(view{Template: "overview", Title: "Overview", Section: "/", Source: "/", Page: page})
}

func (v *visit) concerns(counts *engine.Counts, coverage engine.MapCoverage) (concerns []concern, err error) {
	for _, c := range counts.States {
		if need := needs[c.State]; need != "" && c.Requests > 0 {
			concerns = append(concerns, concern{tone(c.State), need + ": " + count(c.Requests, "request"), "/requests?state=" + string(c.State)})
		}
	}
	if coverage.Gaps > 0 {
		concerns = append(concerns, concern{"bad", fmt.Sprintf("The map has %s, so no request can close", count(int64(coverage.Gaps), "gap")), "/map"})
	}
	slices.SortStableFunc(concerns, func(a, b concern) int { return strings.Compare(a.Class, b.Class) }) // bad before warn
	err = v.site.Ledger.View(v.r.Context(), func(tx *ledger.Tx) error {
		messages, err := tx.LatestAlerts(alertTopics, shownAlerts)
		for _, message := range messages {
			concerns = append(concerns, concern{Class: "warn", Text: message})
		}
		return err
	})
	return concerns, err
}
