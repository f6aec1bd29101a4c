package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

// Workers rewrite files in other processes, which may outlive a batch. So they work only on jobs
// that are in the ledger, and only under a claim; and nothing is verified while a claim stands.
type Workers interface {
	// Reach reports whether they can get at a file.
	Reach(location string) bool
	// Dispatch returns why it stopped early, if it did. Done has then not been called for every task.
	Dispatch(ctx context.Context, a Assignment) error
}

// Assignment is a plan's tasks, for Workers.
type Assignment struct {
	Ledger  *ledger.Ledger
	Dataset datamap.Dataset
	Tasks   []store.Task
	// Wanted fails once the work should stop.
	Wanted func(context.Context) error
	// Done is called at most once for each task, perhaps concurrently.
	Done func(i int, result store.Result, err error)
}

// WorkersStopWithin is how long a worker is given to see that its job is no longer wanted.
const WorkersStopWithin = 10 * time.Second

// ErrStaleOnRetry is store.ErrStale where an attempt that was never heard from may have made the change.
var ErrStaleOnRetry = fmt.Errorf("%w", store.ErrStale)

// undispatched is the error of each task that a Dispatch left undone. It is no fault of the file's.
type undispatched struct{ error }

func (u undispatched) Unwrap() error { return u.error }

// execute calls done once for each task.
func (p *pass) execute(ctx context.Context, tasks []store.Task, done func(int, store.Result, error)) {
	// Only a task that puts one file in another's place needs nothing but storage.
	if p.Workers == nil || slices.ContainsFunc(tasks, func(t store.Task) bool {
		return t.Succession.Source.Location == "" || !p.Workers.Reach(t.Succession.Source.Location)
	}) {
		p.Executor.Execute(ctx, p.dataset, tasks, done)
		return
	}
	queries, _ := p.dataset.(*filtered)
	heard := make([]bool, len(tasks))
	err := p.Workers.Dispatch(ctx, Assignment{
		Ledger: p.ledger, Dataset: p.entry, Tasks: tasks,
		Wanted: func(ctx context.Context) error {
			if err := p.checkHolds(ctx); err != nil || queries == nil {
				return err
			}
			return queries.progress.stopIfAsked(ctx)
		},
		Done: func(i int, result store.Result, err error) {
			if heard[i] = true; queries != nil {
				err = queries.ran(ctx, tasks[i], err)
			}
			done(i, result, err)
		},
	})
	_, _ = p.settleClaims(context.WithoutCancel(ctx), p.entry.Name, 0) // what it cannot settle, verification reports
	for i := range tasks {
		if !heard[i] {
			done(i, nil, undispatched{err})
		}
	}
}

// recallWorkers ends the jobs of a batch that was killed. It comes with the batch lease, so that
// whoever cancels, lifts or holds has stopped the workers first.
func (e *Engine) recallWorkers(ctx context.Context) error {
	var abandoned bool
	var patience time.Duration
	err := e.ledger.View(ctx, func(tx *ledger.Tx) (err error) {
		abandoned, err = tx.HasJobs()
		return err
	})
	if err == nil && abandoned {
		err, patience = e.update(ctx, (*ledger.Tx).DropJobs), WorkersStopWithin
	}
	if err == nil {
		_, err = e.settleClaims(ctx, "", patience)
	}
	return err
}

// recallWorkersFrom is recallWorkers for one dataset, and needs no batch lease: a batch that is running plans again.
func (e *Engine) recallWorkersFrom(ctx context.Context, dataset string) error {
	err := e.update(ctx, func(tx *ledger.Tx) error { return tx.WithdrawJobs(dataset) })
	if err == nil {
		_, err = e.settleClaims(ctx, dataset, WorkersStopWithin)
	}
	return err
}

// settleClaims clears up after the workers of a dataset that have died. It returns what keeps it
// from saying that the others have left nothing, and will write nothing more.
func (e *Engine) settleClaims(ctx context.Context, dataset string, patience time.Duration) (obstacles []store.Obstacle, err error) {
	living, dead, err := e.ledger.AwaitClaims(ctx, dataset, patience)
	for _, claim := range living {
		obstacles = append(obstacles, store.Obstacle{
			Cause:  fmt.Sprintf("worker %s has neither finished nor died, and may still write a file", claim.Worker),
			Remedy: "end that process, or let it go on", Failed: true,
		})
	}
	for _, claim := range dead {
		if claim.Upload != nil {
			if fault := e.Storage.Delete(ctx, *claim.Upload); fault != nil {
				obstacles = append(obstacles, store.ObstacleFrom("", fmt.Errorf("worker %s died, and its upload cannot be aborted: %w", claim.Worker, fault)))
				continue
			}
		}
		err = errors.Join(err, e.update(ctx, func(tx *ledger.Tx) error { return tx.DropClaim(claim.ID) }))
	}
	return obstacles, cmp.Or(err, ctx.Err())
}

// workersHaveLeft obstructs a group unless it is certain that no worker will write to the dataset.
func (p *pass) workersHaveLeft(ctx context.Context, g group) (bool, error) {
	obstacles, err := p.settleClaims(ctx, p.entry.Name, WorkersStopWithin)
	g.obstruct(obstacles...)
	return len(obstacles) == 0 && err == nil, err
}
