package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
)

// Statistics are what the overview's charts and the metrics show. A series runs from its oldest
// point, and has only the days on which something happened.
type Statistics struct {
	Absence  []AbsenceDay    `json:"absence"`
	Gates    []GateDay       `json:"gates"`
	Coverage MapCoverage     `json:"coverage"`
	Sweeps   []SweepCoverage `json:"sweeps"`
	Batches  []BatchWork     `json:"batches"`
	Deleted  []DeletedDay    `json:"deleted"`
	Totals   AllTime         `json:"totals"`
}

// AbsenceDay is of the requests that first closed on a day. Its times run from their receipt.
type AbsenceDay struct {
	Day            time.Time `json:"day"`
	Closed         int64     `json:"closed"`
	Late           int64     `json:"late"`
	MeanSeconds    float64   `json:"mean_seconds"`
	SlowestSeconds float64   `json:"slowest_seconds"`
	// AllowedSeconds is the mean time to their deadlines.
	AllowedSeconds float64 `json:"allowed_seconds"`
}

// GateDay is what a gate reported on a day.
type GateDay struct {
	Day  time.Time `json:"day"`
	Gate string    `json:"gate"`
	Seen int64     `json:"seen"`
	Hits int64     `json:"hits"`
}

// MapCoverage divides the datasets in scope. Gaps include those whose keys nobody has approved.
type MapCoverage struct {
	Datasets   int `json:"datasets"`
	Searched   int `json:"searched"`
	Gaps       int `json:"gaps"`
	Anonymous  int `json:"anonymous"`
	OutOfReach int `json:"out_of_reach"`
}

// SweepCoverage says how many of a sweep's datasets it could read, and how many people it found.
type SweepCoverage struct {
	Started  time.Time `json:"started_at"`
	Datasets int       `json:"datasets"`
	Read     int       `json:"read"`
	Returned int       `json:"returned"`
}

// BatchWork is the tasks that a batch committed, and the size of the files that they rewrote.
type BatchWork struct {
	Started time.Time `json:"started_at"`
	Tasks   int64     `json:"tasks"`
	Bytes   int64     `json:"bytes"`
}

// DeletedDay counts rows.
type DeletedDay struct {
	Day        time.Time `json:"day"`
	ByRequests int64     `json:"by_requests"`
	ByQueries  int64     `json:"by_queries"`
}

// AllTime has the sums since the ledger began.
type AllTime struct {
	Closed            int64    `json:"closed"`
	Late              int64    `json:"late"`
	AbsenceSeconds    float64  `json:"absence_seconds"`
	ClosedWithin      []Bucket `json:"closed_within"`
	DeletedByRequests int64    `json:"deleted_by_requests"`
	DeletedByQueries  int64    `json:"deleted_by_queries"`
	BytesRewritten    int64    `json:"bytes_rewritten"`
}

// Bucket counts the requests that took at most so long.
type Bucket struct {
	Seconds  float64 `json:"seconds"`
	Requests int64   `json:"requests"`
}

const (
	defaultDays  = 90
	maxDays      = 3660
	shownBatches = 60
	shownSweeps  = 30
)

// Statistics has the daily series for so many days up to today, or 90.
func (e *Engine) Statistics(ctx context.Context, days int) (*Statistics, error) {
	if days = cmp.Or(days, defaultDays); days < 1 || days > maxDays {
		return nil, refusef("statistics cover from 1 to %d days; ask for that many", maxDays)
	}
	if _, err := e.renew(ctx, renewedForPage); err != nil {
		return nil, err
	}
	s, from := &Statistics{Coverage: e.coverage()}, ledger.Day(e.now()).AddDate(0, 0, 1-days)
	return s, e.view(ctx, func(tx *ledger.Tx) error {
		return errors.Join(s.readAbsence(tx, from), s.readBuckets(tx), s.readDeleted(tx, from), s.readGates(tx, from), s.readBatches(tx), s.readSweeps(tx))
	})
}

func (e *Engine) coverage() MapCoverage {
	c := MapCoverage{Datasets: len(e.Map.Datasets)}
	for _, d := range e.Map.Datasets {
		switch {
		case d.Anonymous != "":
			c.Anonymous++
		case d.Residual != nil:
			c.OutOfReach++
		case d.Gap != nil || !d.Approved:
			c.Gaps++
		default:
			c.Searched++
		}
	}
	return c
}

func seconds(milliseconds int64) float64 { return float64(milliseconds) / 1000 }

func (s *Statistics) readAbsence(tx *ledger.Tx, from time.Time) error {
	absences, first := tx.FiguresFrom(ledger.Absences, from, math.MaxInt32)
	allowances, second := tx.FiguresFrom(ledger.Allowances, from, math.MaxInt32)
	days := map[time.Time]AbsenceDay{}
	for _, f := range absences {
		d := days[f.Moment]
		d.Closed, d.MeanSeconds, d.SlowestSeconds = d.Closed+f.Things, d.MeanSeconds+seconds(f.Amount), max(d.SlowestSeconds, seconds(f.Most))
		days[f.Moment] = d
	}
	for _, f := range allowances {
		d := days[f.Moment]
		if d.AllowedSeconds += seconds(f.Amount); f.Label == lateness[true] {
			d.Late = f.Things
		}
		days[f.Moment] = d
	}
	s.Absence = []AbsenceDay{}
	for _, day := range slices.SortedFunc(maps.Keys(days), time.Time.Compare) {
		d := days[day]
		d.Day, d.MeanSeconds, d.AllowedSeconds = day, d.MeanSeconds/float64(d.Closed), d.AllowedSeconds/float64(d.Closed)
		s.Absence = append(s.Absence, d)
	}
	return errors.Join(first, second)
}

func (s *Statistics) readBuckets(tx *ledger.Tx) error {
	absences, first := tx.Totals(ledger.Absences)
	allowances, second := tx.Totals(ledger.Allowances)
	inBucket := map[string]int64{}
	for _, f := range absences {
		inBucket[f.Label], s.Totals.Closed, s.Totals.AbsenceSeconds = f.Things, s.Totals.Closed+f.Things, s.Totals.AbsenceSeconds+seconds(f.Amount)
	}
	var within int64
	for i, hours := range bucketHours {
		within += inBucket[strconv.Itoa(i)]
		s.Totals.ClosedWithin = append(s.Totals.ClosedWithin, Bucket{float64(hours) * time.Hour.Seconds(), within})
	}
	for _, f := range allowances {
		if f.Label == lateness[true] {
			s.Totals.Late = f.Things
		}
	}
	return errors.Join(first, second)
}

func (s *Statistics) readDeleted(tx *ledger.Tx, from time.Time) error {
	byRequests, first := tx.FiguresFrom(ledger.RowsRemoved, time.Time{}, math.MaxInt32)
	byQueries, second := tx.RemovedByQueries()
	days := map[time.Time]DeletedDay{}
	for _, f := range byRequests {
		days[f.Moment], s.Totals.DeletedByRequests = DeletedDay{f.Moment, f.Amount, 0}, s.Totals.DeletedByRequests+f.Amount
	}
	for day, rows := range byQueries {
		days[day], s.Totals.DeletedByQueries = DeletedDay{day, days[day].ByRequests, rows}, s.Totals.DeletedByQueries+rows
	}
	s.Deleted = []DeletedDay{}
	for _, day := range slices.SortedFunc(maps.Keys(days), time.Time.Compare) {
		if !day.Before(from) {
			s.Deleted = append(s.Deleted, days[day])
		}
	}
	return errors.Join(first, second)
}

func (s *Statistics) readGates(tx *ledger.Tx, from time.Time) error {
	figures, err := tx.FiguresFrom(ledger.GateRows, from, math.MaxInt32)
	s.Gates = []GateDay{}
	for _, f := range figures {
		s.Gates = append(s.Gates, GateDay{f.Moment, f.Label, f.Things, f.Amount})
	}
	return err
}

func (s *Statistics) readBatches(tx *ledger.Tx) error {
	figures, first := tx.LastFigures(ledger.Rewrites, shownBatches)
	totals, second := tx.Totals(ledger.Rewrites)
	s.Batches = []BatchWork{}
	for _, f := range slices.Backward(figures) {
		s.Batches = append(s.Batches, BatchWork{f.Moment, f.Things, f.Amount})
	}
	for _, f := range totals {
		s.Totals.BytesRewritten += f.Amount
	}
	return errors.Join(first, second)
}

func (s *Statistics) readSweeps(tx *ledger.Tx) error {
	sweeps, err := ledger.Recorded[Inspection](tx, ledger.Swept, shownSweeps)
	s.Sweeps = []SweepCoverage{}
	for _, sweep := range slices.Backward(sweeps) {
		// An earlier release counted only the obstacles.
		unread := cmp.Or(sweep.Obstructed, min(sweep.Unread, len(sweep.Datasets)))
		s.Sweeps = append(s.Sweeps, SweepCoverage{sweep.Started, len(sweep.Datasets), len(sweep.Datasets) - unread, sweep.Found})
	}
	return err
}
