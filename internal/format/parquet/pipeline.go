package parquet

import (
	"context"
	"iter"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/expunge-dev/expunge/internal/format/parquet/codec"
	"github.com/expunge-dev/expunge/internal/format/parquet/encoding"
)

// memoryBudget bounds the chunks in flight in all calls together. A larger chunk runs alone.
const memoryBudget = 160 << 20

var (
	memory = semaphore.NewWeighted(memoryBudget)
	cores  = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

	workspaces = sync.Pool{New: func() any { return new(workspace) }}
	windows    = sync.Pool{New: func() any { return new([]byte) }}
)

// workspace is the buffers for work on one chunk.
type workspace struct {
	body, dictionaryBody    body
	encoder                 encoder
	origin                  codec.Origin
	numbers                 []int64
	lostEntries, lostValues []encoding.Span // of the current page
}

// job is work on a few chunks.
type job struct {
	chunks []*chunk
	// whole makes each chunk arrive in one read, before the job takes a core.
	whole bool
	run   func(context.Context, *workspace) error
	// finish is called on the caller's goroutine, in the order of the jobs.
	finish func() error
}

// cost estimates the memory that the job needs: what its result may hold, and what it needs meanwhile.
func (j *job) cost() (result, working int64) {
	for _, c := range j.chunks {
		result += c.end - c.start
		working += min(max(c.meta.Int(metaUncompressed), 0), memoryBudget) / 2
		if j.whole {
			working += c.end - c.start
		}
	}
	result = min(result+blockSize, memoryBudget)
	return result, min(working, memoryBudget-result)
}

func (j *job) execute(ctx context.Context) error {
	for _, c := range j.chunks {
		window := windows.Get().(*[]byte)
		c.window = (*window)[:0]
		defer func() {
			*window, c.window = c.window, nil
			windows.Put(window)
		}()
		if j.whole {
			if err := c.load(c.window); err != nil {
				return err
			}
		}
	}
	if err := cores.Acquire(ctx, 1); err != nil {
		return err
	}
	defer cores.Release(1)
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	return j.run(ctx, w)
}

// runJobs runs jobs side by side and finishes them in order. None is still running when it returns.
// Memory is taken in the order in which it is given back, so calls cannot block each other for good.
func runJobs(ctx context.Context, jobs iter.Seq2[*job, error]) error {
	type started struct {
		job  *job
		held int64
		done chan error
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	queue := make(chan started, 4*runtime.GOMAXPROCS(0))
	go func() {
		defer close(queue)
		for j, err := range jobs {
			if err != nil {
				cancel(err)
				return
			}
			result, working := j.cost()
			if memory.Acquire(ctx, result+working) != nil {
				return
			}
			done := make(chan error, 1)
			go func() {
				defer memory.Release(working)
				done <- j.execute(ctx)
			}()
			queue <- started{j, result, done}
		}
	}()
	for next := range queue {
		err := <-next.done
		if err == nil && ctx.Err() == nil {
			err = next.job.finish()
		}
		if err != nil {
			cancel(err)
		}
		memory.Release(next.held)
	}
	return context.Cause(ctx)
}
