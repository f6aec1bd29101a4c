package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// The jobs that the scheduler runs. Whoever starts the same work by hand gives it the same name.
const (
	AdmitJob = "admit"
	RunJob   = "run"
	SweepJob = "sweep"
	DrillJob = "drill"
)

// Job is the last run of some work in the background of this server.
type Job struct {
	Name string `json:"name"`
	By   string `json:"by"`
	// Running counts its runs that have not ended. One may be waiting for another.
	Running   int       `json:"running"`
	Started   time.Time `json:"started_at"`
	Succeeded time.Time `json:"succeeded_at,omitzero"`
	// Failure is why the last run that ended did not succeed.
	Failure string `json:"failure,omitempty"`
}

// Work is a job's.
type Work func(context.Context, *Call) error

// maxRunning keeps impatient clicks from piling up: the second run does whatever the first had missed.
const maxRunning = 2

// ErrBusy reports a job that has not been started.
var ErrBusy = errors.New("that is running, and due to run again afterwards; wait for it")

// Start runs work in the background with a fresh scope, in the name of the context's principal.
func (s *Site) Start(ctx context.Context, name string, work Work) error {
	principal := access.From(ctx)
	if !s.begin(name, principal) {
		return ErrBusy
	}
	s.work.Go(func() { s.finish(name, principal, work) })
	return nil
}

func (s *Site) begin(name string, by access.Principal) (began bool) {
	s.board.locked(func() {
		if s.board.jobs == nil {
			s.board.jobs = map[string]*Job{}
		}
		job := cmp.Or(s.board.jobs[name], &Job{Name: name})
		if s.board.jobs[name], began = job, job.Running < maxRunning; began {
			job.By, job.Started, job.Running = by.Name, s.Now(), job.Running+1
		}
	})
	return began
}

func (s *Site) finish(name string, by access.Principal, work Work) (succeeded bool) {
	ctx, _ := ledger.Attribute(access.With(s.background, by), by.Name)
	err := s.attempt(ctx, work)
	// What a person asked for was agreed to under the old map.
	for errors.Is(err, errMapChanged) && by.Name == Scheduler.Name {
		err = s.attempt(ctx, work)
	}
	s.report(ctx, name, err)
	s.board.locked(func() {
		job := s.board.jobs[name]
		if job.Running--; err == nil {
			job.Succeeded, job.Failure = s.Now(), ""
		} else {
			job.Failure = err.Error()
		}
	})
	return err == nil
}

func (s *Site) report(ctx context.Context, job string, err error) {
	if err != nil && ctx.Err() == nil {
		s.Log.Error("job failed", "job", job, "error", err.Error())
	}
}

// attempt keeps a bug in one job from stopping intake and the gates. The panic's value may be data.
func (s *Site) attempt(ctx context.Context, work Work) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			s.Log.Error("job panicked", "stack", string(debug.Stack()))
			err = fmt.Errorf("a bug in expunge stopped it (%T); the server's log says where", fault)
		}
	}()
	call, err := s.FreshCall(ctx)
	if err != nil {
		return err
	}
	return work(ctx, call)
}

// Jobs returns those that have run, by name.
func (s *Site) Jobs() []Job {
	jobs := []Job{}
	s.board.locked(func() {
		for _, name := range slices.Sorted(maps.Keys(s.board.jobs)) {
			jobs = append(jobs, *s.board.jobs[name])
		}
	})
	return jobs
}

// Go runs a loop of the server's own until the site closes.
func (s *Site) Go(loop func(context.Context)) {
	ctx, _ := ledger.Attribute(access.With(s.background, Scheduler), Scheduler.Name)
	s.work.Go(func() { loop(ctx) })
}

// Scheduler is who the log says did what was simply due.
var Scheduler = access.Principal{Name: "(scheduler)"}

// Received has the requests that were just submitted resolved and suppressed soon.
func (s *Site) Received() {
	select {
	case s.received <- struct{}{}:
	default:
	}
}
