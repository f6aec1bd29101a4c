package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/expunge-dev/expunge/internal/store"
)

const (
	watchEvery = 500 * time.Millisecond
	tellAfter  = 3 * time.Second
)

// watch returns when the work should stop: it is no longer wanted, or nobody is doing it.
// Temporal itself would keep a job waiting for a worker, and say nothing.
func (d *dispatch) watch(ctx context.Context) error {
	settings, tell := d.Map.Temporal, sync.OnceFunc(d.Waiting)
	attended, seen := time.Now(), 0
	for pause(ctx, watchEvery) {
		if err := d.Wanted(ctx); err != nil {
			return err
		}
		d.mutex.Lock()
		out, collected := slices.Clone(d.out), d.collected
		d.mutex.Unlock()
		if collected > seen {
			attended, seen = time.Now(), collected
			continue
		}
		switch running, err := d.anyRunning(ctx, out); {
		case running || ctx.Err() != nil:
			attended = time.Now()
		case time.Since(attended) < settings.WaitForWorker:
			if time.Since(attended) >= tellAfter {
				tell()
			}
		case err != nil:
			d.unattended = unusable(settings, err)
			return d.unattended
		default:
			d.unattended = &store.Obstacle{
				Cause:  fmt.Sprintf("no worker has taken anything from the task queue %s for %s", settings.TaskQueue, settings.WaitForWorker),
				Remedy: "start `expunge worker` with this map; without `temporal` in it, files are rewritten with no workers", Failed: true,
			}
			return d.unattended
		}
	}
	return ctx.Err()
}

// anyRunning reports whether some worker has one of the jobs, and has not missed its heartbeat.
func (d *dispatch) anyRunning(ctx context.Context, jobs []*job) (running bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	for _, j := range jobs {
		description, fault := d.temporal.DescribeWorkflow(ctx, j.id, "")
		if fault != nil {
			if _, unstarted := errors.AsType[*serviceerror.NotFound](fault); !unstarted {
				err = fault
			}
			continue
		}
		for _, activity := range description.RawResponse.GetPendingActivities() {
			if activity.State == enums.PENDING_ACTIVITY_STATE_STARTED {
				return true, nil
			}
		}
	}
	return false, err
}

// pause reports whether ctx outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
