package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/people"
)

// who is the flags that say whom a command is about.
type who struct {
	from string
	ops.Particulars
}

func (w *who) declare(command *cobra.Command) {
	command.Flags().StringVar(&w.from, "from", "", "read people from a CSV `file` (- for standard input) whose header names identifier kinds")
}

func (w *who) declareRequest(command *cobra.Command) {
	w.declare(command)
	command.Flags().StringVar(&w.Case, "case", "", "your `reference` for the request, which the certificate shows")
	command.Flags().StringVar(&w.Received, "received", "", "the `date` on which the request arrived (default today)")
	command.Flags().StringVar(&w.Regime, "regime", "", "the `law` that sets the deadline, such as gdpr, uk_gdpr or dpdp (default the map's)")
	command.Flags().StringVar(&w.Ground, "ground", "", "the `ground` for erasure, such as consent_withdrawn")
	command.Flags().StringVar(&w.VerifiedHow, "verified-how", "", "how you know who they are, as `text` without their identifiers")
}

// people returns the KIND=VALUE arguments, and the content of the file.
func (a *app) people(w *who, args []string) (whom ops.People, err error) {
	if whom.Identifiers = args; w.from == "" {
		return whom, nil
	}
	if len(args) > 0 {
		return whom, usagef("say whom, either as KIND=VALUE or with --from FILE")
	}
	in := a.stdin
	if w.from != "-" {
		file, err := os.Open(w.from)
		if err != nil {
			return whom, w.blame(errors.Unwrap(err))
		}
		defer file.Close()
		in = file
	}
	if whom.File, err = io.ReadAll(io.LimitReader(in, ops.MaxPeopleFile+1)); err != nil {
		return whom, w.blame(err)
	}
	if len(whom.File) > ops.MaxPeopleFile {
		return whom, w.blame(fmt.Errorf("it is over the limit of %d MiB; split it", people.MaxBytes>>20))
	}
	return whom, nil
}

// explain names the file, if that is at fault.
func (w *who) explain(err error) error {
	if problem, ok := errors.AsType[*ops.Problem](err); ok && problem.Code == ops.InPeopleFile {
		return w.blame(err)
	}
	return err
}

func (w *who) blame(err error) error {
	if strings.ContainsAny(w.from, "=@") {
		return usagef("the file given with --from: %w", err)
	}
	return usagef("%s: %w", w.from, err)
}
