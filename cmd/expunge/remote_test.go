package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/cli"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	stores "github.com/expunge-dev/expunge/internal/estate"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/server/api"
	"github.com/expunge-dev/expunge/internal/site"
)

// servedLog names a file that gets a line for each call. If it is set, commands go through a server.
const servedLog = "EXPUNGE_TEST_SERVED"

// TestScriptsThroughAServer holds --server to the output and the exit codes of the commands' own scripts.
func TestScriptsThroughAServer(t *testing.T) {
	var files []string
	for _, name := range []string{"erase", "export", "filter", "gates", "handling", "hold_lift", "import_lifted", "query", "repair_superseded", "vault"} {
		files = append(files, filepath.Join("testdata", name+".txtar"))
	}
	testscript.Run(t, testscript.Params{
		Files: files, Condition: ledgerIs,
		Setup: func(env *testscript.Env) error {
			served := filepath.Join(t.TempDir(), "served")
			env.Setenv(servedLog, served)
			env.Setenv("GOCOVERDIR", os.Getenv("GOCOVERDIR"))
			env.Defer(func() {
				if _, err := os.Stat(served); err != nil {
					t.Error("a script never called the server")
				}
			})
			return placeLedger(t, env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "capture": capture, "absent": absent},
	})
}

// mainOrServed gives each command a server of its own, since scripts change the map and the ledger
// between commands. The server has no scheduler, and takes the caller for the command's actor.
func mainOrServed() {
	args := os.Args[1:]
	line := " " + strings.Join(args, " ") + " "
	onMachine := func(word string) bool { return strings.Contains(line, " "+word+" ") }
	if os.Getenv(servedLog) == "" {
		main()
	}
	m, err := datamap.Load(datamap.FileName)
	if err != nil || slices.ContainsFunc([]string{"init", "replay", "backup", "restore", "--config", "-c", "export --to"}, onMachine) {
		main()
	}
	if exists, _ := ledger.ConfigOf(m).Exists(context.Background()); !exists {
		main() // a server would make one
	}
	all := stores.New()
	s, err := site.Open(context.Background(), site.Options{
		MapFile: datamap.FileName, Log: slog.New(slog.DiscardHandler), Now: time.Now,
		NewEngine: func(m *datamap.Map) *engine.Engine {
			return &engine.Engine{Map: m, Open: all.Open, Storage: all.Storage, Executor: engine.Goroutines(2)}
		},
	})
	if err != nil {
		main() // no server starts on this ledger, and the script is about what commands say of it
	}
	caller := access.Principal{Name: cmp.Or(os.Getenv("EXPUNGE_ACTOR"), "somebody"), Roles: access.Roles}
	if at := slices.Index(args, "--actor"); at >= 0 {
		caller.Name = args[at+1]
		args = slices.Delete(args, at, at+2)
	}
	mux := http.NewServeMux()
	for _, route := range api.Routes(s) {
		mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
			if log, err := os.OpenFile(os.Getenv(servedLog), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err == nil {
				fmt.Fprintln(log, route.Pattern)
				log.Close()
			}
			ctx, _ := ledger.Attribute(access.With(r.Context(), caller), caller.Name)
			route.Handler.ServeHTTP(w, r.WithContext(ctx))
		})
	}
	os.Setenv("EXPUNGE_TOKEN", "any")
	code := cli.Main(append(args, "--server", httptest.NewServer(mux).URL), os.Stdin, os.Stdout, os.Stderr)
	if err := s.Close(); err != nil {
		panic(err)
	}
	os.Exit(code)
}
