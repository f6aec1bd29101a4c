package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) verifyCommand() *cobra.Command {
	var w who
	var recheck ops.Recheck
	command := &cobra.Command{
		Use:   "verify [REQUEST... | KIND=VALUE...]",
		Short: "Look again for people who were erased",
		Long: `Read every dataset afresh for the people of some requests, or of all of them, and log the result.

A closed request's identifiers are destroyed, so it is sought by token. Give KIND=VALUE to test
truncated bounds and bloom filters too. A hit marks the request's certificate superseded.`,
		RunE: run(func(ctx context.Context, args []string) (err error) {
			if w.from == "" && !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "=") }) {
				recheck.Requests = args
			} else if recheck.People, err = a.people(&w, args); err != nil {
				return err
			}
			report, err := call(ctx, a, ops.Verify, recheck)
			if err != nil {
				return w.explain(err)
			}
			return a.showReport(report, true)
		}),
	}
	w.declare(command)
	command.Flags().BoolVar(&recheck.Deep, "deep", false, deepUsage)
	return command
}
