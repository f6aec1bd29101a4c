package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
)

const (
	chartDays    = 30
	chartBatches = 30
)

// days are the columns of a daily chart, of which the last is today.
type days struct{ first time.Time }

func lastDays(now time.Time) days {
	return days{now.UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-chartDays)}
}

func (d days) slot(t time.Time) (at int, shown bool) {
	at = int(t.Sub(d.first) / (24 * time.Hour))
	return at, !t.Before(d.first) && at < chartDays
}

func (d days) draw(points []point, summary string, unit func(float64) string) *chart {
	if !slices.ContainsFunc(points, func(p point) bool { return p.title != "" }) {
		return nil
	}
	c := drawColumns(points, chartDays, unit)
	c.Summary, c.First, c.Last = summary, day(d.first), "Today"
	return c
}

func (d days) absenceChart(closed []engine.AbsenceDay) *chart {
	points := make([]point, chartDays)
	var requests, late int64
	var seconds float64
	for _, a := range closed {
		at, shown := d.slot(a.Day)
		if !shown {
			continue
		}
		requests, late, seconds = requests+a.Closed, late+a.Late, seconds+a.MeanSeconds*float64(a.Closed)
		points[at] = point{
			title: fmt.Sprintf("%s: %s closed, %d late. Mean %s, slowest %s.", day(a.Day), count(a.Closed, "request"), a.Late, span(a.MeanSeconds), span(a.SlowestSeconds)),
			class: "info", value: a.MeanSeconds / secondsPerDay, peak: a.SlowestSeconds / secondsPerDay, limit: a.AllowedSeconds / secondsPerDay,
		}
		if a.Late > 0 {
			points[at].class = "bad"
		}
	}
	summary := fmt.Sprintf("%s closed in a mean of %s, %s after the deadline.", count(requests, "request"), span(seconds/float64(max(1, requests))), noneOr(late))
	return d.draw(points, summary, func(x float64) string { return significant(x) + " d" })
}

func noneOr(n int64) string {
	if n == 0 {
		return "none"
	}
	return number(n)
}

func (d days) gateChart(reports []engine.GateDay) *chart {
	var daily [chartDays]engine.GateDay
	var seen, hits int64
	for _, g := range reports {
		if at, shown := d.slot(g.Day); shown {
			daily[at] = engine.GateDay{Day: g.Day, Seen: daily[at].Seen + g.Seen, Hits: daily[at].Hits + g.Hits}
			seen, hits = seen+g.Seen, hits+g.Hits
		}
	}
	points := make([]point, chartDays)
	for at, g := range daily {
		if g.Seen > 0 {
			points[at] = point{title: fmt.Sprintf("%s: %s in %s", day(g.Day), count(g.Hits, "hit"), count(g.Seen, "row")), class: "info", value: 100 * float64(g.Hits) / float64(g.Seen)}
		}
	}
	summary := fmt.Sprintf("%s in %s, which is %s.", count(hits, "hit"), count(seen, "row"), percent(hits, seen))
	return d.draw(points, summary, func(x float64) string { return significant(x) + "%" })
}

func batchChart(batches []engine.BatchWork) *chart {
	if batches = batches[max(0, len(batches)-chartBatches):]; len(batches) == 0 {
		return nil
	}
	var points []point
	var bytes int64
	for _, b := range batches {
		points = append(points, point{title: fmt.Sprintf("%s: %s in %s", moment(b.Started), size(b.Bytes), count(b.Tasks, "task")), class: "info", value: float64(b.Bytes)})
		bytes += b.Bytes
	}
	c := drawColumns(points, chartBatches, func(x float64) string { return size(int64(x)) })
	c.Summary, c.Last = fmt.Sprintf("%s in the last %s.", size(bytes), count(int64(len(batches)), "batch")), day(batches[len(batches)-1].Started)
	if len(batches) == chartBatches {
		c.First = day(batches[0].Started)
	}
	return c
}

// share is a part of the bar of coverage.
type share struct {
	Label, Class string
	Datasets     int
	X, Width     string
}

func coverageShares(c engine.MapCoverage) []share {
	shares := []share{
		{Label: "Searched for every request", Class: "info", Datasets: c.Searched},
		{Label: "Gaps, which hold requests open", Class: "bad", Datasets: c.Gaps},
		{Label: "Out of reach, and listed on certificates", Class: "warn", Datasets: c.OutOfReach},
		{Label: "Recorded as anonymous, and not read", Class: "plain", Datasets: c.Anonymous},
	}
	before := 0
	for i, s := range shares {
		shares[i].X, shares[i].Width = proportion(float64(before)/float64(max(1, c.Datasets))), proportion(float64(s.Datasets)/float64(max(1, c.Datasets)))
		before += s.Datasets
	}
	return shares
}
