package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

const (
	// defaultWindow is how many jobs are out at once, unless the map limits concurrency.
	defaultWindow = 64
	// Small files share a job, which costs Temporal the same whatever is in it.
	maxJobFiles = 64
	maxJobBytes = 128 << 20
)

// Dispatcher is the engine.Workers of a map that names a Temporal.
type Dispatcher struct {
	Map *datamap.Map
	// Build names this version of the program.
	Build string
	// Waiting is called when no worker has taken anything for some seconds.
	Waiting func()

	// unattended spares each further dataset of a batch the same wait.
	unattended error
}

// Reach implements engine.Workers.
func (d *Dispatcher) Reach(location string) bool {
	return d.Map.Temporal.SharedDisk || blob.IsRemote(location)
}

// dispatch is one plan's way through the workers.
type dispatch struct {
	*Dispatcher
	engine.Assignment
	temporal client.Client
	plan     string

	mutex sync.Mutex
	// out are the jobs that have not been collected, oldest first, and collected counts the others.
	out       []*job
	collected int
}

// job is the plan's tasks from first up to end.
type job struct {
	id         string
	first, end int
}

// Dispatch implements engine.Workers.
func (d *Dispatcher) Dispatch(ctx context.Context, a engine.Assignment) error {
	if d.unattended != nil {
		return d.unattended
	}
	c, err := dial(ctx, d.Map.Temporal, "", slog.DiscardHandler)
	if err != nil {
		return err
	}
	defer c.Close()
	run := &dispatch{Dispatcher: d, Assignment: a, temporal: c, plan: rand.Text()}
	err = run.sendAll(ctx)
	return cmp.Or(err, run.recall(context.WithoutCancel(ctx)))
}

// sendAll keeps a window of jobs out. A job's tasks run in turn, so that is the number of files at work.
func (d *dispatch) sendAll(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() { stop(d.watch(ctx)) })

	var senders errgroup.Group
	window := cmp.Or(d.Map.Limits.Concurrency, defaultWindow)
	senders.SetLimit(window)
	for _, j := range divide(d.Tasks, window) {
		senders.Go(func() error {
			if err := d.send(ctx, j); err != nil {
				stop(err)
			}
			return nil
		})
	}
	_ = senders.Wait()
	return context.Cause(ctx)
}

// divide makes jobs that are small enough to fill the window.
func divide(tasks []store.Task, window int) (jobs []*job) {
	files, bytes := min(maxJobFiles, max(1, len(tasks)/window)), int64(0)
	for i, task := range tasks {
		if bytes += task.Bytes; i == 0 || i-jobs[len(jobs)-1].first == files || bytes > maxJobBytes {
			jobs, bytes = append(jobs, &job{first: i}), task.Bytes
		}
		jobs[len(jobs)-1].end = i + 1
	}
	return jobs
}

// send sees one job through. An error stops all the others.
func (d *dispatch) send(ctx context.Context, j *job) error {
	if err := cmp.Or(ctx.Err(), d.Wanted(ctx)); err != nil {
		return err
	}
	if err := d.record(ctx, j); err != nil {
		return err
	}
	settings := d.Map.Temporal
	var answer reply
	options := client.StartWorkflowOptions{ID: j.id, TaskQueue: settings.TaskQueue, WorkflowExecutionTimeout: (maxAttempts + 1) * attemptLasts}
	run, err := d.temporal.ExecuteWorkflow(ctx, options, workflowName, order{j.id, settings.HeartbeatTimeout})
	if err == nil {
		err = run.Get(ctx, &answer)
	}
	if _, ended := errors.AsType[*temporal.WorkflowExecutionError](err); err != nil && !ended {
		return unusable(settings, err)
	}
	if err == nil && answer.Verdict != ran {
		return d.refusal(ctx, j, answer)
	}
	return d.collect(ctx, j, fmt.Errorf("the workers did not finish it, in up to %d attempts; their logs may say why", maxAttempts))
}

func (d *dispatch) record(ctx context.Context, j *job) error {
	w := work{Plan: d.plan, Location: d.Dataset.Location}
	if d.Dataset.Store != nil {
		w.StoreType = d.Dataset.Store.Type
	}
	for _, task := range d.Tasks[j.first:j.end] {
		w.Specs = append(w.Specs, task.Spec)
	}
	packed, err := store.Pack(w)
	if err != nil {
		return err
	}
	recorded := &ledger.Job{Dataset: d.Dataset.Name, Build: d.Build, Map: d.Map.Digest, Work: packed}
	if err := d.Ledger.Update(ctx, func(tx *ledger.Tx) error { return tx.AddJob(recorded) }); err != nil {
		return err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	j.id, d.out = recorded.ID, append(d.out, j)
	return nil
}

// refusal explains why a worker did not run a job.
func (d *dispatch) refusal(ctx context.Context, j *job, answer reply) error {
	refused := &store.Obstacle{Cause: fmt.Sprintf("worker %s has %s", answer.Worker, answer.Verdict), Failed: true}
	switch answer.Verdict {
	case otherMap:
		refused.Remedy = "give every worker a copy of this map"
	case unwanted:
		if wanted, err := isWanted(ctx, d.Ledger, j.id); !wanted {
			return cmp.Or(err, store.ErrStale)
		}
		refused.Cause, refused.Remedy = fmt.Sprintf("worker %s has another ledger", answer.Worker), "give it this map's `state`, or a task_queue of its own"
	default:
		refused.Remedy = "run expunge " + d.Build + " on every worker"
	}
	return refused
}

func isWanted(ctx context.Context, l *ledger.Ledger, job string) (wanted bool, err error) {
	err = l.View(ctx, func(tx *ledger.Tx) (err error) {
		wanted, err = tx.IsWanted(job)
		return err
	})
	return wanted, err
}

// collect hands a job's outcomes to the engine, and drops it. A task that has none fails with missing, if that is set.
func (d *dispatch) collect(ctx context.Context, j *job, missing error) error {
	var outcomes map[int]ledger.Outcome
	if err := d.Ledger.Update(ctx, func(tx *ledger.Tx) (err error) {
		if outcomes, err = tx.Outcomes(j.id); err != nil {
			return err
		}
		return tx.DropJob(j.id)
	}); err != nil {
		return err
	}
	d.mutex.Lock()
	d.out, d.collected = slices.DeleteFunc(d.out, func(other *job) bool { return other == j }), d.collected+1
	d.mutex.Unlock()
	for i := j.first; i < j.end; i++ {
		if outcome, has := outcomes[i-j.first]; has {
			result, err := resultOf(outcome)
			d.Done(i, result, err)
		} else if missing != nil {
			d.Done(i, nil, missing)
		}
	}
	return nil
}

// recall stops the jobs that are still out, collects what they have done, and leaves none in the ledger.
func (d *dispatch) recall(ctx context.Context) (err error) {
	var missing error
	if len(d.out) > 0 {
		err = d.Ledger.Update(ctx, func(tx *ledger.Tx) error { return tx.WithdrawJobs(d.Dataset.Name) })
		living, dead, fault := d.Ledger.AwaitClaims(ctx, d.Dataset.Name, engine.WorkersStopWithin)
		if err = cmp.Or(err, fault); len(living)+len(dead) > 0 {
			missing = errors.New("a worker that may have had it has not been heard from")
		}
	}
	briefly, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for _, j := range slices.Clone(d.out) {
		_ = d.temporal.TerminateWorkflow(briefly, j.id, "", "withdrawn") // or else a worker will find that it is
		err = cmp.Or(err, d.collect(ctx, j, missing))
	}
	return cmp.Or(err, d.Ledger.Update(ctx, (*ledger.Tx).DropJobs))
}
