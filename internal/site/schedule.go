package site

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
)

const (
	// lookEvery is how late a job can start.
	lookEvery = 10 * time.Second
	// retryAfter is the longest wait for another try at a job that failed, or a request that is blocked.
	retryAfter = time.Hour
)

// Schedule starts doing whatever is due, until the site closes.
func (s *Site) Schedule() {
	s.Go(s.admitReceived)
	s.Go(s.keepCounts)
	s.Received() // for any that a killed server had acknowledged
	s.every(RunJob, s.Settings.RunEvery, s.runner())
	s.every(SweepJob, s.Settings.SweepEvery, func(ctx context.Context, call *Call) error {
		_, err := call.Sweep(ctx, engine.SweepOptions{Repair: s.Settings.Repair})
		return err
	})
	s.every(DrillJob, s.Settings.DrillEvery, func(ctx context.Context, call *Call) error {
		// What the user's commands print may be rows.
		_, err := call.Drill(ctx, false, io.Discard)
		return err
	})
	s.Go(func(ctx context.Context) {
		for pause(ctx, lookEvery) {
			forgetting := s.Ledger.Share(ctx, func(tx *ledger.Tx) error { return tx.ForgetCalls(s.Now()) })
			s.report(ctx, "upkeep", errors.Join(forgetting, s.Ledger.KeepCheckpoint(ctx)))
		}
	})
}

// runner looks again at what is blocked only now and then, or when the map changes, since each look reads the dataset.
func (s *Site) runner() Work {
	var looked time.Time
	var digest string
	return func(ctx context.Context, call *Call) error {
		leave := call.Map.Digest == digest && s.Now().Sub(looked) < retryAfter
		_, err := call.Run(ctx, engine.RunOptions{DueOnly: true, LeaveBlocked: leave})
		if !leave && err == nil {
			looked, digest = s.Now(), call.Map.Digest
		}
		return err
	}
}

// admitReceived rests for as long as it has worked, since each round reads the datasets, whether
// for one person or for thousands.
func (s *Site) admitReceived(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.received:
		}
		started := time.Now()
		s.begin(AdmitJob, Scheduler)
		s.finish(AdmitJob, Scheduler, func(ctx context.Context, call *Call) error { return call.Admit(ctx) })
		pause(ctx, min(time.Since(started), time.Minute))
	}
}

// keepCounts leaves a faulty map for the jobs to report.
func (s *Site) keepCounts(ctx context.Context) {
	for more := true; more; more = pause(ctx, lookEvery) {
		if call, err := s.Call(ctx); err == nil {
			s.report(ctx, "counts", call.CatchUp(ctx))
		}
	}
}

func (s *Site) every(job string, period time.Duration, work Work) {
	if period == 0 {
		return
	}
	s.Go(func(ctx context.Context) {
		for more := true; more; more = pause(ctx, min(period, lookEvery)) {
			s.report(ctx, job, s.takeTurn(ctx, job, period, work))
		}
	})
}

// takeTurn goes by the ledger, so that a restart neither repeats a job nor puts it off, and only one
// of several servers does it. A turn that was cut short is not recorded.
func (s *Site) takeTurn(ctx context.Context, job string, period time.Duration, work Work) error {
	if current, err := s.Scope(ctx); job == DrillJob && (err != nil || current.Map.Drill == nil) {
		return nil // the other jobs report a faulty map
	}
	if due, err := s.due(ctx, job, period); err != nil || !due {
		return err
	}
	ctx, release, err := s.Ledger.Lease(ctx, "turn-"+job, nil)
	if err != nil {
		return err
	}
	defer release()
	if due, err := s.due(ctx, job, period); err != nil || !due || !s.begin(job, Scheduler) {
		return err
	}
	turn := ledger.Turn{Started: s.Now()}
	turn.Failed = !s.finish(job, Scheduler, work)
	return errors.Join(s.Ledger.Update(ctx, func(tx *ledger.Tx) error { return tx.EndTurn(job, turn) }), s.alert(ctx))
}

// alert makes do with a scope that has gaps, since deadlines come nearer whether or not the work can be done.
func (s *Site) alert(ctx context.Context) error {
	call, err := s.Call(ctx)
	if err == nil {
		_, err = call.Alert(ctx)
	}
	return err
}

func (s *Site) due(ctx context.Context, job string, period time.Duration) (due bool, err error) {
	err = s.Ledger.View(ctx, func(tx *ledger.Tx) error {
		last, err := tx.LastTurn(job)
		if last.Failed {
			period = min(period, retryAfter)
		}
		// A turn in the future was recorded by a clock that was wrong.
		due = s.Now().Sub(last.Started).Abs() >= period
		return err
	})
	return due, err
}

// pause reports whether the context is still alive afterwards.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
