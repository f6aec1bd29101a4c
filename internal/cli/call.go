package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/scope"
)

// run is a command that calls operations, and so works with a server too.
func run(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error { return do(command.Context(), args) }
}

// call has the server do an operation, or else does it here.
func call[In, Out any](ctx context.Context, a *app, op *ops.Op[In, Out], in In) (out Out, err error) {
	if a.server == "" {
		c, err := a.here(ctx)
		if err != nil {
			return out, err
		}
		return op.Do(ctx, c, in)
	}
	server, err := a.remote()
	if err != nil {
		return out, err
	}
	return op.On(ctx, server, in)
}

// here opens the map on first use. execute closes it.
func (a *app) here(ctx context.Context) (*ops.Call, error) {
	if a.local != nil {
		return a.local, nil
	}
	s, err := a.loadScope(ctx, a.commandPath)
	if err != nil {
		return nil, err
	}
	a.local = &ops.Call{
		Engine: a.newEngine(s.Map), Scope: s, Ask: a.ask, Received: func() {}, Output: a.stderr,
		Rescope: func(ctx context.Context) (*scope.Scope, error) { return a.loadScope(ctx, "") },
	}
	if a.quiet {
		a.local.Output = io.Discard
	}
	return a.local, nil
}

// closeHere returns the first error.
func (a *app) closeHere(err error) error {
	if a.local != nil {
		if closing := a.local.Close(); err == nil && closing != nil {
			return fmt.Errorf("cannot close the ledger: %w", closing)
		}
	}
	return err
}

// everyPage gathers a list.
func everyPage[T any](a *app, page func(ops.Paging) ([]T, ops.More, error)) ([]T, error) {
	first := ops.Whole
	if a.server != "" {
		first = ops.Paging{Limit: ops.MaxPage}
	}
	all, more, err := page(first)
	for err == nil && more.Next != "" {
		var items []T
		items, more, err = page(ops.Paging{After: more.Next, Limit: ops.MaxPage})
		all = append(all, items...)
	}
	return all, err
}

func (a *app) ask(ctx context.Context, r ops.Review) error {
	if err := a.showReview(r); err != nil || r.Question == "" {
		return err
	}
	return a.confirm(ctx, r.Question)
}

func (a *app) showReview(r ops.Review) error {
	if asks := r.Question != "" && !a.yes; r.Plan == nil && r.Preview == nil || !asks && (a.quiet || a.json) {
		return nil
	}
	return write(a.stderr, func(p *page) {
		if r.Plan != nil {
			p.plan(r.Plan)
		} else {
			p.effects(r.Preview)
		}
		p.line("")
	})
}

func (a *app) haste() ops.Haste { return ops.Haste{Force: a.force, PurgeNow: a.purgeNow} }
