package worker

import (
	"context"
	"io"

	"github.com/expunge-dev/expunge/internal/blob"
)

// fenced is a storage in which a file takes effect only with the permission in its context.
type fenced struct {
	blob.Storage
	// leased ends if the worker loses its lease, and for no other reason.
	leased context.Context
}

type (
	permission    func(context.Context) error
	permissionKey struct{}
)

func withPermission(ctx context.Context, ask permission) context.Context {
	return context.WithValue(ctx, permissionKey{}, ask)
}

func (f fenced) Create(ctx context.Context, location string, write func(io.Writer) error) (blob.Object, error) {
	ctx, write, end := f.askLast(ctx, write)
	defer end()
	return f.Storage.Create(ctx, location, write)
}

func (f fenced) Replace(ctx context.Context, old blob.Object, write func(io.Writer) error) (blob.Object, error) {
	ctx, write, end := f.askLast(ctx, write)
	defer end()
	return f.Storage.Replace(ctx, old, write)
}

// askLast has a write ask for permission once its content is complete. From then on it is not
// interrupted, since a request that is given up on may still take effect after the claim has ended.
// Without the lease, though, the claim counts for nothing, and the request must not be tried again.
func (f fenced) askLast(ctx context.Context, write func(io.Writer) error) (context.Context, func(io.Writer) error, func()) {
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	detach, forget := context.AfterFunc(ctx, cancel), context.AfterFunc(f.leased, cancel)
	asking := func(w io.Writer) error {
		if err := write(w); err != nil {
			return err
		}
		if !detach() {
			return context.Cause(ctx)
		}
		return ctx.Value(permissionKey{}).(permission)(ctx)
	}
	return writing, asking, func() { detach(); forget(); cancel() }
}
