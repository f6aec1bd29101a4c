// Package ops has each thing that a user can ask for, once: its input, its result, and who may
// ask. The API serves the operations, and the command line calls them, in process or over HTTP.
package ops

import (
	"context"
	"io"
	"reflect"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/scope"
)

// Spec is the terms of an operation.
type Spec struct {
	// Name is its command, where it has one. The log and the OpenAPI document know it by that.
	Name, Summary string
	// Pattern is a method, and a path below the API's root.
	Pattern string
	Roles   []access.Role
	Traits  Traits
	// MaxBody, if set, replaces the server's default.
	MaxBody int64
}

// Traits are what a server must know of an operation.
type Traits int

// The traits.
const (
	Changes Traits = 1 << iota // it is audited, and outlives its caller's connection
	Reads                      // it reads datasets, and so needs the scope as it is now
	Secret                     // its result may hold rows, identifiers or a secret
)

// Is reports whether the operation has a trait.
func (s Spec) Is(trait Traits) bool { return s.Traits&trait != 0 }

var (
	operators = []access.Role{access.Operator}
	admins    = []access.Role{access.Admin}
	upkeep    = []access.Role{access.Operator, access.Admin}
)

// Call is what an operation works with.
type Call struct {
	*engine.Engine
	Scope *scope.Scope
	// Ask returns nil if the caller agrees to go on.
	Ask func(context.Context, Review) error
	// Rescope reads the map again.
	Rescope func(context.Context) (*scope.Scope, error)
	// Received is told of requests that await their suppression.
	Received func()
	// Output takes what a drill's commands print.
	Output io.Writer
	// Origin is where the caller reached the server, if there is one.
	Origin string
}

// Op is an operation. A field of In is in the JSON body, unless it has a path or a query tag.
type Op[In, Out any] struct {
	Spec
	Do func(context.Context, *Call, In) (Out, error)
}

// None is the input of an operation that needs none.
type None struct{}

// Operation is any Op.
type Operation interface {
	Describe() (spec Spec, in, out reflect.Type)
	// Prepare has read fill in an input, and returns the work, for a caller who cannot be asked.
	Prepare(read func(in any) error) (func(context.Context, *Call) (any, error), error)
}

// All are the operations.
var All []Operation

func define[In, Out any](spec Spec, do func(context.Context, *Call, In) (Out, error)) *Op[In, Out] {
	op := &Op[In, Out]{spec, do}
	All = append(All, op)
	return op
}

// Describe implements Operation.
func (op *Op[In, Out]) Describe() (spec Spec, in, out reflect.Type) {
	return op.Spec, reflect.TypeFor[In](), reflect.TypeFor[Out]()
}

// Prepare implements Operation.
func (op *Op[In, Out]) Prepare(read func(any) error) (func(context.Context, *Call) (any, error), error) {
	var in In
	if err := read(&in); err != nil {
		return nil, err
	}
	return func(ctx context.Context, c *Call) (any, error) {
		consent := consentIn(&in)
		given := *consent
		*consent = Consent{} // the rest of the input is what is agreed to
		c.Ask = func(ctx context.Context, r Review) error {
			return given.covers(ctx, c, []any{address(op.Pattern, reflect.ValueOf(in)), in}, r)
		}
		return op.Do(ctx, c, in)
	}, nil
}
