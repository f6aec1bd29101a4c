// Package worker has other processes rewrite a batch's files, as Temporal activities.
//
// Temporal keeps its history, so all that it is given is the random id of a job. The tasks, their
// results and their errors are sealed in the ledger.
//
// A job may run twice, at once, or late. Three things make that safe. A task creates a file only if
// it is absent, and replaces one only if it is unchanged. A worker asks the ledger, just before a file
// takes effect, whether the job is still wanted. And it has a claim in the ledger meanwhile, which
// keeps the engine from verifying the dataset until the worker has finished or died.
package worker

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

// The names in Temporal.
const (
	workflowName = "expunge.job"
	activityName = "expunge.rewrite"
)

const (
	maxAttempts  = 5
	attemptLasts = 24 * time.Hour
)

// order is all that Temporal is told.
type order struct {
	Job              string
	HeartbeatTimeout time.Duration
}

// reply is all that Temporal hears back.
type reply struct {
	Worker  string
	Verdict verdict
}

type verdict string

const (
	ran        verdict = "ran"
	unwanted   verdict = "no such job"
	otherBuild verdict = "another version"
	otherMap   verdict = "another map"
)

// runJob is the workflow. Having one activity, its history is as short for any number of files.
func runJob(ctx workflow.Context, o order) (r reply, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: attemptLasts, HeartbeatTimeout: o.HeartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: maxAttempts},
	})
	err = workflow.ExecuteActivity(ctx, activityName, o.Job).Get(ctx, &r)
	return r, err
}

// work is what is sealed in a job.
type work struct {
	// Plan is the same for the jobs of one plan, which can share a store.
	Plan string
	// Location, or else StoreType, is enough of the dataset for its store to run a task.
	Location, StoreType string
	Specs               [][]byte
}

func (w work) spec() store.Spec {
	if w.StoreType != "" {
		return store.Spec{Store: &store.Connection{Type: w.StoreType}}
	}
	return store.Spec{Location: w.Location}
}

// failure keeps as much of an error as the engine tells apart.
type failure struct {
	Stale, Retry bool
	Obstacle     store.Obstacle
}

func outcomeOf(result store.Result, err error, retry bool) (ledger.Outcome, error) {
	if err == nil {
		return ledger.Outcome{Finality: ledger.Succeeded, Detail: result}, nil
	}
	f, o := failure{errors.Is(err, store.ErrStale), retry, store.ObstacleFrom("", err)}, ledger.Outcome{Finality: ledger.WillNotPass}
	if f.Obstacle.Failed && !f.Stale {
		o.Finality = ledger.MayPass
	}
	o.Detail, err = store.Pack(f)
	return o, err
}

func resultOf(o ledger.Outcome) (store.Result, error) {
	if o.Finality == ledger.Succeeded {
		return append(store.Result{}, o.Detail...), nil
	}
	switch f, err := store.Unpack[failure](o.Detail); {
	case err != nil:
		return nil, err
	case f.Stale && f.Retry:
		return nil, engine.ErrStaleOnRetry
	case f.Stale:
		return nil, store.ErrStale
	default:
		return nil, &f.Obstacle
	}
}
