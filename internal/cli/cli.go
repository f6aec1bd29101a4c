// Package cli is the command line: it parses, calls an operation here or on a server, and presents. No rules live here.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/estate"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/scope"
)

// app is one run of the program.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	estate         estate.Estate
	// scope is set by withEngine.
	scope *scope.Scope
	// local is set by the first operation that is done here.
	local *ops.Call

	config, actor, server             string
	json, quiet, yes, purgeNow, force bool

	// started is set once the command line has been understood. status is the exit code if nothing fails.
	started     bool
	commandPath string
	status      int
	// touring is set in the demo, whose story takes the place of hints.
	touring bool
}

// Main runs a command line, and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills, which is safe too
	return (&app{stdin: stdin, stdout: stdout, stderr: stderr, estate: estate.New()}).execute(ctx, args)
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.root()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	command, err := root.ExecuteContextC(ctx)
	switch err = a.closeHere(err); {
	case err == nil:
		return a.status
	case !a.started:
		err = usagef("%s; see `%s --help`", typedValue.ReplaceAllString(err.Error(), match.Redacted), command.CommandPath())
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted; every file is whole, and the same command carries on from here")
	}
	return a.fail(err)
}

// typedValue is what may be an identifier in cobra's errors, which quote the command line.
var typedValue = regexp.MustCompile(`[^\s"]*[=@][^\s"]*|\d{3,}`)

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "expunge",
		Short: "Erase a person from a data platform, and prove that they are gone",
		Long: `Erase a person from a data platform, and prove that they are gone.

Start with "expunge demo", or write a map of your own data with "expunge init LOCATION".

Exit codes: 0 done; 1 error; 2 wrong usage or configuration; 3 the request is still open;
4 the person was found, or could not be ruled out; 5 a certificate or the ledger does not check.`,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			ctx, _ := ledger.Attribute(command.Context(), a.actorName())
			command.SetContext(ctx)
			a.started, a.commandPath = true, command.CommandPath()
			return a.chooseServer(command)
		},
	}
	root.Version = build()
	flags := root.PersistentFlags()
	flags.StringVarP(&a.config, "config", "c", datamap.FileName, "the map")
	flags.StringVar(&a.server, "server", "", "have the server at this `URL` do it, with the token in $EXPUNGE_TOKEN (default $EXPUNGE_SERVER)")
	flags.StringVar(&a.actor, "actor", "", "the `name` to record for what you do (default $EXPUNGE_ACTOR, or your login)")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no progress or hints")
	flags.BoolVarP(&a.yes, "yes", "y", false, "do not ask for confirmation")
	flags.BoolVar(&a.purgeNow, "purge-now", false, "purge history without waiting; other writers must be idle")
	flags.BoolVar(&a.force, "force", false, "pass the over-deletion guard")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Set up:", []*cobra.Command{a.demoCommand(), a.initCommand(), a.mapCommand(), a.doctorCommand(), a.serveCommand(), a.tokenCommand()}},
		{"Erase:", []*cobra.Command{a.findCommand(), a.planCommand(), a.eraseCommand(), a.requestCommand(), a.queryCommand(), a.holdCommand(), a.recipientCommand(), a.taskCommand(), a.inactivityCommand(), a.runCommand(), a.workerCommand()}},
		{"Stay erased:", []*cobra.Command{a.filterCommand(), a.relayCommand(), a.gatesCommand(), a.sweepCommand(), a.replayCommand(), a.drillCommand(), a.suppressionCommand(), a.vaultCommand(), a.alertsCommand()}},
		{"Prove:", []*cobra.Command{a.verifyCommand(), a.certificateCommand(), a.auditCommand(), a.ledgerCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

func init() { cobra.EnableCommandSorting = false }

// parent is a command that only holds others. Without RunE, cobra would take a misspelled one for a success.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	command.AddCommand(children...)
	return command
}

// action is a command that works on the map, on this machine only.
type action func(ctx context.Context, e *engine.Engine, args []string) error

func (a *app) withEngine(do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if a.server != "" {
			return onMachine(command.Name(), "works on the map itself")
		}
		s, err := a.loadScope(command.Context(), command.CommandPath())
		if err != nil {
			return err
		}
		a.scope = s
		return a.use(s.Map, func(e *engine.Engine) error { return do(command.Context(), e, args) })
	}
}

func (a *app) use(m *datamap.Map, do func(*engine.Engine) error) error {
	e := a.newEngine(m)
	if err := do(e); err != nil {
		_ = e.Close() // the first error is the one to show
		return err
	}
	if err := e.Close(); err != nil {
		return fmt.Errorf("cannot close the ledger: %w", err)
	}
	return nil
}

func (a *app) newEngine(m *datamap.Map) *engine.Engine {
	limited := a.limited(m)
	return &engine.Engine{
		Map: m, Open: limited.Open, Storage: limited.Storage, Watcher: watcher{a}, Now: time.Now, Actor: a.actorName(),
		Executor: executor(m), Workers: a.workers(m),
	}
}
