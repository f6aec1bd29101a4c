package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/expunge-dev/expunge/internal/ops"
)

// The exit codes, on which scripts rely.
const (
	exitError   = ops.ExitError
	exitUsage   = ops.ExitUsage
	exitOpen    = 3
	exitFound   = 4
	exitInvalid = ops.ExitInvalid
)

// usageError is a mistake in the command line, or in a file that it names.
type usageError struct{ error }

// invalid is a file that does not check.
type invalid struct{ error }

func usagef(problem string, args ...any) error { return usageError{fmt.Errorf(problem, args...)} }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// fail reports an error, and returns its exit code.
func (a *app) fail(err error) int {
	problem := ops.Explain(err)
	code, message := cmp.Or(problem.ExitCode, exitError), problem.Detail
	switch {
	case is[usageError](err):
		code = exitUsage
	case is[invalid](err):
		code = exitInvalid
	}
	if problem.Review != nil {
		_ = a.showReview(*problem.Review) // the error is what matters
	}
	if fault := problem.Filter; fault != nil && fault.Excerpt != "" {
		fmt.Fprintf(a.stderr, "  %s\n  %s\n", printable(fault.Excerpt), printable(fault.Pointer))
	}
	fmt.Fprintln(a.stderr, "expunge:", printable(message))
	if a.json {
		_ = a.printJSON(map[string]any{"error": message, "exit_code": code}) // it is on standard error too
	}
	return code
}
