package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
)

// These tests run the real program in processes of its own, and end them badly.

const person = 918273645546372819

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(dir string) (map[string]string, error) {
	files := map[string]string{}
	return files, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(filepath.Join(dir, name))
		}
		files[name] = string(content)
		return err
	})
}

func placesOf(text, dir string) (places []string, err error) {
	files, err := contents(dir)
	for name, content := range files {
		if strings.Contains(name+content, text) {
			places = append(places, name)
		}
	}
	return places, err
}

// estate is a folder with a map and a lake, in every file of which the person is.
type estate struct {
	*testing.T
	dir string
}

func newEstate(t *testing.T) estate {
	type row struct {
		ID   int64  `parquet:"user_id"`
		Note string `parquet:"note"`
	}
	rows, lines := make([]row, 20_000), "user_id,note\n"
	var text strings.Builder
	for i := range rows {
		if rows[i] = (row{int64(i), fmt.Sprintf("note %050d", i)}); i%7000 == 99 {
			rows[i].ID = person
		}
		fmt.Fprintf(&text, "%d,%s\n", rows[i].ID, rows[i].Note)
	}
	var columns bytes.Buffer
	check(t, parquet.Write(&columns, rows))
	files := map[string]string{
		"expunge.yaml": "version: 1\nidentifiers: {user_id: {type: integer}}\ndatasets: {lake: {location: lake, keys: {user_id: user_id}}}",
		fmt.Sprintf("lake/user_id=%d/a.csv", person): "note\ntheirs\n",
	}
	for n := range 4 {
		files[fmt.Sprintf("lake/%d.csv", n)], files[fmt.Sprintf("lake/%d.parquet", n)] = lines+text.String(), columns.String()
	}
	e := estate{t, t.TempDir()}
	for name, content := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(e.dir, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(e.dir, name), []byte(content), 0o666))
	}
	return e
}

var erase = fmt.Sprintf("expunge erase --yes user_id=%d", person)

func (e estate) command(line string) *exec.Cmd {
	command := exec.CommandContext(e.Context(), "sh", "-c", line)
	command.Dir = e.dir
	return command
}

func (e estate) run(line string, code int) string {
	e.Helper()
	command := e.command(line)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code {
		e.Fatalf("%s: %v\n%s", line, command.ProcessState, output)
	}
	return string(output)
}

func (e estate) lake() map[string]string {
	e.Helper()
	files, err := contents(filepath.Join(e.dir, "lake"))
	check(e.T, err)
	return files
}

// outcome returns the lake before and after an erasure that nothing disturbs, and how long that took.
func outcome(t *testing.T) (before, after map[string]string, took time.Duration) {
	e := newEstate(t)
	before = e.lake()
	start := time.Now()
	e.run(erase, 0)
	return before, e.lake(), time.Since(start)
}

// wantFinished checks that the lake has no other file or byte than it should, and the ledger no fault or identifier.
func (e estate) wantFinished(after map[string]string) {
	e.Helper()
	e.run("expunge ledger check", 0)
	places, err := placesOf(fmt.Sprint(person), e.dir)
	if check(e.T, err); len(places) > 0 || !maps.Equal(e.lake(), after) {
		e.Fatalf("the lake is not as it should be, and the person is in %v", places)
	}
}

func TestAKillAtAnyMomentLeavesFilesWhole(t *testing.T) {
	before, after, took := outcome(t)
	random, partway := rand.New(rand.NewPCG(3, 3)), 0
	for round := 0; round < 20 || partway == 0 && round < 200; round++ {
		e := newEstate(t)
		command := e.command("exec " + erase)
		check(t, command.Start())
		time.Sleep(time.Duration(random.Float64() * float64(took)))
		_ = command.Process.Kill()
		_ = command.Wait()
		now := e.lake()
		for name := range after {
			if now[name] != before[name] && now[name] != after[name] {
				t.Fatalf("%s is neither old nor new", name)
			}
		}
		if !maps.Equal(now, after) && strings.Contains(e.run("expunge request list", 0), "closed") {
			t.Fatal("the request closed too soon")
		}
		if !maps.Equal(now, before) && !maps.Equal(now, after) {
			partway++
			e.run("expunge run --now", 0)
		} else {
			e.run(erase, 0)
		}
		e.wantFinished(after)
	}
	if partway == 0 {
		t.Error("no kill came while files were being rewritten")
	}
}

func TestAWriteThatFindsNoRoomLeavesTheOldFile(t *testing.T) {
	before, after, _ := outcome(t)
	e := newEstate(t)
	e.run("expunge run", 0) // creates the ledger, which takes more room than using it
	// The limit is 0.5 or 1 MB, by the shell's idea of a block: enough for the ledger, and not for a data file.
	if output := e.run("ulimit -f 1000; "+erase, 3); !strings.Contains(output, "failed: 0.csv") {
		t.Errorf("the output is\n%s", output)
	}
	for name, content := range e.lake() {
		if old, existed := before[name]; !existed || content != old && !strings.HasPrefix(name, "user_id=") {
			t.Errorf("%s is new or changed", name)
		}
	}
	e.run("expunge run", 0)
	e.wantFinished(after)
}

func TestCommandsAtOnceTakeTurns(t *testing.T) {
	inTurn, atOnce := newEstate(t), newEstate(t)
	var commands []*exec.Cmd
	for _, line := range []string{erase, "expunge erase --yes user_id=1", "expunge erase --yes user_id=2", "expunge erase --yes user_id=3"} {
		inTurn.run(line, 0)
		commands = append(commands, atOnce.command(line))
	}
	for _, command := range commands {
		check(t, command.Start())
	}
	for _, command := range commands {
		check(t, command.Wait())
	}
	atOnce.wantFinished(inTurn.lake())
}
