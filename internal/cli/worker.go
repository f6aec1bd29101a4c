package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/estate"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/worker"
)

func (a *app) workerCommand() *cobra.Command {
	var slots int
	command := &cobra.Command{
		Use:   "worker",
		Short: "Rewrite files for the batches of other machines, through Temporal",
		Long: `Take files to rewrite from the Temporal that the map names, until interrupted. Run any number of workers,
each with the same map, ledger, secrets and version of expunge as whatever runs the batches.

A worker can be stopped or killed at any moment: another takes over its files.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			m, err := datamap.Load(a.config)
			switch {
			case err != nil:
				return err
			case m.Temporal == nil:
				return usagef("%s names no Temporal to take work from; add `temporal: {address: HOST:7233}`", a.config)
			case slots < 0:
				return usagef("--slots is at least 1")
			}
			w := &worker.Worker{
				Map: m, MapFile: a.config, Build: build(), Storage: a.estate.Storage, Slots: cmp.Or(slots, tasksAtOnce()), Log: a.workerLog(),
				Open: func(storage blob.Storage, spec store.Spec) store.Dataset {
					return estate.Estate{Storage: storage}.Open(spec)
				},
			}
			return a.use(m, func(e *engine.Engine) error {
				if w.Ledger, err = e.Ledger(command.Context()); err != nil {
					return err
				}
				return w.Run(command.Context())
			})
		},
	}
	command.Flags().IntVar(&slots, "slots", 0, "how many files to rewrite at once (default one more than the cores)")
	return command
}

func (a *app) workerLog() *slog.Logger {
	options := &slog.HandlerOptions{}
	if a.quiet {
		options.Level = slog.LevelWarn
	}
	if a.json {
		return slog.New(slog.NewJSONHandler(a.stderr, options))
	}
	return slog.New(slog.NewTextHandler(a.stderr, options))
}

// tasksAtOnce is one more than the cores, since a task ends by waiting for the disk.
func tasksAtOnce() int { return runtime.GOMAXPROCS(0) + 1 }

// build names this version of the program. One that is built from a checkout has its commit in it.
func build() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}

// throttles has a *blob.Throttle for each datamap.Limits, so that a server's engines share one.
var throttles sync.Map

// limited is the estate within a map's limits.
func (a *app) limited(m *datamap.Map) estate.Estate {
	if m.Limits == (datamap.Limits{}) {
		return a.estate
	}
	throttle, _ := throttles.LoadOrStore(m.Limits, blob.NewThrottle(m.Limits.BytesPerSecond, m.Limits.Concurrency))
	return estate.Estate{Storage: throttle.(*blob.Throttle).Over(a.estate.Storage)}
}

// executor runs tasks here. A limit that is meant for many workers does not raise it.
func executor(m *datamap.Map) engine.Executor {
	return engine.Goroutines(min(tasksAtOnce(), cmp.Or(m.Limits.Concurrency, tasksAtOnce())))
}

// workers returns nil for a map that has none.
func (a *app) workers(m *datamap.Map) engine.Workers {
	if m.Temporal == nil {
		return nil
	}
	return &worker.Dispatcher{Map: m, Build: build(), Waiting: func() {
		if !a.quiet {
			fmt.Fprintf(a.stderr, "Waiting for an `expunge worker` on the task queue %s…\n", printable(m.Temporal.TaskQueue))
		}
	}}
}
