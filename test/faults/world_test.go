package faults

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/cli"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

// Both are their columns' maxima, so statistics hold them too.
const (
	person     = 918273645546372819
	personName = "zz-name-of-the-person"
)

var secrets = []string{fmt.Sprint(person), personName}

type row struct {
	N      int    `json:"n"`
	Tenant string `json:"tenant"`
	User   int64  `json:"user_id"`
	Name   string `json:"name"`
}

// commits put the person in two files with others, and in one alone. Another file lacks them.
var commits = [][]row{
	{{0, "a", 1, "ann"}, {1, "a", person, personName}, {2, "a", 2, "bo"}},
	{{3, "a", person, personName}, {4, "a", 3, "cy"}, {5, "a", person, personName}},
	{{6, "a", 1, "ann"}, {7, "b", person, personName}},
}

const personRows = 4

// scenario is a table, where it and the ledger are, and how the person's rows are asked to go.
type scenario struct {
	// sort is files, delta, iceberg (in a SQL catalog) or hadoop (Iceberg with no catalog).
	sort string
	// query deletes by a filter. firstUse has the broken command create the ledger.
	query, firstUse bool
	// s3 holds the table, and postgres the ledger. Either is then what breaks, in place of the disk.
	s3, postgres bool
}

func (s scenario) String() string {
	name := s.sort
	for i, is := range []bool{s.query, s.firstUse, s.s3, s.postgres} {
		if is {
			name += []string{"-query", "-new-ledger", "-s3", "-postgres"}[i]
		}
	}
	return name
}

// world is a scenario in a folder, which holds the map, the state, and the table or a copy of it.
type world struct {
	scenario
	home, pristine string
	bucket         *bucket
	database       *postgres.Database
}

func newWorld(t *testing.T, s scenario) *world {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	w := &world{scenario: s, home: filepath.Join(dir, "home"), pristine: filepath.Join(dir, "pristine")}
	check(t, os.Mkdir(w.home, 0o777))
	location := filepath.Join(w.home, "t")
	if s.s3 {
		w.bucket = newBucket(t)
		location = "s3://" + w.bucket.name + "/t"
	}
	text, place := "version: 1\nidentifiers: {user_id: {type: integer}}\n", fmt.Sprintf("location: %q", location)
	if s.postgres {
		w.database = postgres.New(t)
		t.Setenv(ledgerVariable, w.database.URI)
		text += "state: '${" + ledgerVariable + "}'\n"
	}
	if s.sort == "iceberg" {
		text += "stores: {s: {type: iceberg, catalog: sql, name: main, uri: 'sqlite:///catalog.db'}}\n"
		place = "store: s, table: shop.t"
	} else if s.s3 && s.sort != "files" {
		place += ", other_writers: conditional"
	}
	w.write(t, "expunge.yaml", text+"datasets: {t: {"+place+", keys: {user_id: user_id}}}\n")
	_, err = ask[any](t, "write", s.sort, w.home, location, commits)
	check(t, err)
	if !s.firstUse {
		_, err = w.expunge("run")
		check(t, err)
	}
	check(t, os.CopyFS(w.pristine, os.DirFS(w.home)))
	return w
}

func (w *world) write(t *testing.T, name, content string) {
	path := filepath.Join(w.home, name)
	check(t, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)))
}

func (w *world) reset(t *testing.T) {
	check(t, cmp.Or(os.RemoveAll(w.home), os.CopyFS(w.home, os.DirFS(w.pristine))))
	if w.s3 {
		w.bucket.upload(t, w.home)
	}
	if w.postgres {
		_, err := w.database.Exec("DROP SCHEMA IF EXISTS " + store.LedgerSchema + " CASCADE")
		check(t, err)
	}
}

// deletion is the command that is broken.
func (w *world) deletion() []string {
	if w.query {
		return []string{"query", "create", "t", "--where", fmt.Sprint("user_id == ", person), "--now", "--yes", "--purge-now"}
	}
	return []string{"erase", fmt.Sprint("user_id=", person), "--yes", "--purge-now"}
}

// expunge runs a command that nothing disturbs. It does so in this process, which is quicker.
func (w *world) expunge(args ...string) ([]byte, error) {
	var out, log bytes.Buffer
	if code := cli.Main(slices.Concat(args, []string{"--config", filepath.Join(w.home, "expunge.yaml")}), strings.NewReader(""), &out, &log); code != 0 {
		return nil, fmt.Errorf("`%s` exits with %d:\n%s%s", strings.Join(args, " "), code, &log, &out)
	}
	return out.Bytes(), nil
}

// ending is how a process ended. Its code is killed if a signal ended it.
type ending struct {
	code   int
	output string
}

const killed = -1

// launch runs the deletion in a process of its own, by way of run, which returns its exit code.
func (w *world) launch(t *testing.T, run func(*exec.Cmd) (int, error)) ending {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	self, err := os.Executable()
	check(t, err)
	output, err := os.Create(filepath.Join(filepath.Dir(w.home), "output"))
	check(t, err)
	defer output.Close()
	command := exec.CommandContext(ctx, cmp.Or(*program, self), w.deletion()...)
	command.Dir, command.Env, command.Stdout, command.Stderr = w.home, append(os.Environ(), actAsExpunge+"=1"), output, output
	code, err := run(command)
	check(t, err)
	printed, err := os.ReadFile(output.Name())
	if check(t, err); ctx.Err() != nil {
		t.Fatalf("the command hangs after\n%s", printed)
	}
	return ending{code, string(printed)}
}

// wait returns the exit code of a command that has been started.
func wait(command *exec.Cmd) (int, error) {
	if err := command.Wait(); command.ProcessState == nil {
		return 0, err
	}
	return command.ProcessState.ExitCode(), nil
}
