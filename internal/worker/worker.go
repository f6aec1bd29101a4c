package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

// stopWithin is how long the attempts of a worker that is asked to stop may take to clear up.
const stopWithin = time.Minute

// Worker runs jobs.
type Worker struct {
	// Map is read again from MapFile when a job names another.
	Map     *datamap.Map
	MapFile string
	// Build names this version of the program.
	Build   string
	Ledger  *ledger.Ledger
	Storage blob.Storage
	Open    func(blob.Storage, store.Spec) store.Dataset
	// Slots is how many jobs it runs at once.
	Slots int
	// Log is told of no path, and of no error of a task's: only the engine knows whom to redact.
	Log *slog.Logger

	name     string
	throttle *blob.Throttle
	// alive ends when the worker is to stop, and leased when it passes for dead.
	alive, leased context.Context

	mutex sync.Mutex // for Map, and the store of the last plan
	plan  string
	store store.Dataset
}

// Run takes jobs until ctx ends. Those that are under way then go to other workers.
func (w *Worker) Run(ctx context.Context) error {
	host, _ := os.Hostname() // it only helps people to find the process
	w.name = fmt.Sprintf("%s-%d-%s", host, os.Getpid(), strings.ToLower(rand.Text()[:6]))
	// Without its lease it passes for dead, and so it must be.
	leased, release, err := w.Ledger.Lease(context.WithoutCancel(ctx), ledger.WorkerLease(w.name), nil)
	if err != nil {
		return err
	}
	defer release()
	asked := ctx
	ctx, stop := context.WithCancelCause(leased)
	defer stop(nil)
	defer context.AfterFunc(asked, func() { stop(context.Cause(asked)) })()
	w.alive, w.leased, w.throttle = ctx, leased, blob.NewThrottle(0, 0)

	settings := w.Map.Temporal
	c, err := dial(ctx, settings, w.name, w.Log.Handler())
	if err != nil {
		return err
	}
	defer c.Close()
	poller := sdk.New(c, settings.TaskQueue, sdk.Options{
		MaxConcurrentActivityExecutionSize: w.Slots, BackgroundActivityContext: ctx, WorkerStopTimeout: stopWithin,
		MaxHeartbeatThrottleInterval: settings.HeartbeatTimeout / 4,
		DisableEagerActivities:       true, // or whoever was quickest to a few workflows would get all their files
		OnFatalError:                 func(err error) { stop(unusable(settings, err)) },
	})
	poller.RegisterWorkflowWithOptions(runJob, workflow.RegisterOptions{Name: workflowName})
	poller.RegisterActivityWithOptions(w.rewrite, activity.RegisterOptions{Name: activityName})
	if err := poller.Start(); err != nil {
		return unusable(settings, err)
	}
	w.Log.Info("waiting for jobs", "worker", w.name, "version", w.Build, "task_queue", settings.TaskQueue, "slots", w.Slots)
	<-ctx.Done()
	poller.Stop()
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// errAgain is the only error that Temporal ever gets from an activity. Being benign, it is not logged twice.
var errAgain = temporal.NewApplicationErrorWithOptions("the job is unfinished", "", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})

// rewrite is the activity.
func (w *Worker) rewrite(ctx context.Context, job string) (answer reply, err error) {
	defer func() {
		if fault := recover(); fault != nil { // its value may be data
			w.Log.Error("a bug in expunge stopped a job", "job", job, "stack", string(debug.Stack()))
			answer, err = reply{}, errAgain
		}
	}()
	a := &attempt{Worker: w, id: job, log: w.Log.With("job", job, "attempt", activity.GetInfo(ctx).Attempt)}
	v, err := a.run(ctx)
	if err != nil {
		a.log.Warn("left a job unfinished", "cause", err.Error())
		return reply{}, errAgain
	}
	return reply{w.name, v}, nil
}

// mapOf returns the map if it has that digest, or nil.
func (w *Worker) mapOf(digest string) *datamap.Map {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.Map.Digest != digest {
		m, err := datamap.Load(w.MapFile)
		if err != nil {
			w.Log.Error("cannot read the map again", "cause", err.Error())
		}
		if err != nil || m.Digest != digest {
			return nil
		}
		w.Map = m
	}
	return w.Map
}

// storeFor spares each job of a plan from finding out what kind of dataset it is.
func (w *Worker) storeFor(job work, limits datamap.Limits) store.Dataset {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.plan != job.Plan {
		storage := w.Storage
		if limits.BytesPerSecond > 0 {
			storage = w.throttle.Over(storage)
		}
		w.plan, w.store = job.Plan, w.Open(fenced{storage, w.leased}, job.spec())
	}
	return w.store
}
