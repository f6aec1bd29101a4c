package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

const beatEvery = 250 * time.Millisecond

// lookEvery is how often an attempt asks the ledger whether to go on, and at what speed.
const lookEvery = time.Second

var errUnwanted = errors.New("the job is no longer wanted")

// attempt is one run of a job's activity.
type attempt struct {
	*Worker
	id     string
	log    *slog.Logger
	limits datamap.Limits
	claim  ledger.Claim
}

// run fails if another attempt might do better. Its error is never a task's.
func (a *attempt) run(outer context.Context) (verdict, error) {
	ctx, stop := context.WithCancelCause(outer)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop(nil)
	background.Go(func() {
		for pause(ctx, beatEvery) {
			activity.RecordHeartbeat(outer) // which the library would log as failed, if stop cut it short
		}
	})

	job, earlier, v, err := a.begin(ctx)
	if v != ran || err != nil {
		return v, err
	}
	defer a.end(context.WithoutCancel(ctx))
	if err := a.look(ctx); err != nil {
		return unwantedOr(err)
	}
	background.Go(func() {
		for pause(ctx, lookEvery) {
			if err := a.look(ctx); errors.Is(err, errUnwanted) {
				stop(err)
			}
		}
	})
	return unwantedOr(a.runTasks(ctx, job, earlier))
}

func unwantedOr(err error) (verdict, error) {
	if errors.Is(err, errUnwanted) {
		return unwanted, nil
	}
	return ran, err
}

// begin claims the job's dataset, unless its verdict is a refusal. earlier has what other attempts did.
func (a *attempt) begin(ctx context.Context) (job *ledger.Job, earlier map[int]ledger.Outcome, v verdict, err error) {
	err = a.Ledger.Update(ctx, func(tx *ledger.Tx) (err error) {
		if job, err = tx.WantedJob(a.id); err != nil {
			return err
		}
		if v = a.accept(job); v != ran {
			return nil
		}
		a.claim = ledger.Claim{Dataset: job.Dataset, Worker: a.name}
		earlier, err = tx.Outcomes(a.id)
		return cmp.Or(err, tx.AddClaim(&a.claim))
	})
	if err != nil && a.claim.ID != "" {
		a.end(context.WithoutCancel(ctx)) // the commit may have taken effect
	}
	return job, earlier, v, err
}

func (a *attempt) accept(job *ledger.Job) verdict {
	if job == nil {
		a.log.Info("passed over a job that this ledger does not want")
		return unwanted
	}
	if job.Build != a.Build {
		a.log.Error("refused a job from another version of expunge; run the same one everywhere", "theirs", job.Build, "ours", a.Build)
		return otherBuild
	}
	m := a.mapOf(job.Map)
	if m == nil {
		a.log.Error("refused a job from another map; give every worker a copy of the same file", "theirs", job.Map)
		return otherMap
	}
	a.limits = m.Limits
	return ran
}

// end drops the claim. It must: while this process lives, nobody else may.
func (a *attempt) end(ctx context.Context) {
	for a.Ledger.Update(ctx, func(tx *ledger.Tx) error { return tx.DropClaim(a.claim.ID) }) != nil {
		if !pause(a.alive, lookEvery) {
			return
		}
	}
}

// look fails with errUnwanted if the attempt must stop. Otherwise it gives this worker its share of the bandwidth.
func (a *attempt) look(ctx context.Context) error {
	return a.Ledger.View(ctx, func(tx *ledger.Tx) error {
		if wanted, err := tx.IsWanted(a.id); !wanted {
			return cmp.Or(err, errUnwanted)
		}
		if a.limits.BytesPerSecond == 0 {
			return nil
		}
		own, all, err := tx.CountClaims(a.name)
		if own > 0 {
			a.throttle.SetRate(max(1, a.limits.BytesPerSecond/all*own))
		}
		return err
	})
}

func (a *attempt) runTasks(ctx context.Context, job *ledger.Job, earlier map[int]ledger.Outcome) error {
	w, err := store.Unpack[work](job.Work)
	if err != nil {
		return err
	}
	a.log.Info("began a job", "dataset", job.Dataset, "files", len(w.Specs))
	dataset, started := a.storeFor(w, a.limits), time.Now()
	ctx = blob.NotingUploads(withPermission(ctx, a.look), func(upload blob.Object) error {
		return a.Ledger.Update(ctx, func(tx *ledger.Tx) error { return tx.NoteUpload(a.claim.ID, upload) })
	})
	counts := map[ledger.Finality]int{}
	for i, spec := range w.Specs {
		if earlier[i].Finality != ledger.MayPass {
			continue
		}
		result, err := dataset.Run(ctx, store.Task{Spec: spec})
		if errors.Is(err, errUnwanted) {
			return errUnwanted
		}
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		outcome, err := outcomeOf(result, err, activity.GetInfo(ctx).Attempt > 1)
		if err == nil {
			err = a.Ledger.Update(context.WithoutCancel(ctx), func(tx *ledger.Tx) error { return tx.SaveOutcome(a.id, i, outcome) })
		}
		if err != nil {
			return err
		}
		counts[outcome.Finality]++
	}
	if n := counts[ledger.MayPass]; n > 0 {
		return fmt.Errorf("%d of its files failed in a way that may pass; if it does not, the request says why", n)
	}
	a.log.Info("finished a job", "dataset", job.Dataset, "rewritten", counts[ledger.Succeeded], "failed", counts[ledger.WillNotPass], "took", time.Since(started).Round(time.Millisecond))
	return nil
}
