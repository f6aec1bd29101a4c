package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/expunge-dev/expunge/internal/testenv"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

// These scripts copy, damage or remove the state folder by hand.
var needFolder = regexp.MustCompile(`script-(backup|export_restored)$`)

// placeLedger gives a script's maps the database that EXPUNGE_LEDGER asks for, unless they name their own state.
func placeLedger(t *testing.T, env *testscript.Env) error {
	url := postgres.ForLedger(t)
	if url == "" || needFolder.MatchString(env.WorkDir) {
		return nil
	}
	env.Setenv("LEDGER_DATABASE", url)
	files, _ := filepath.Glob(filepath.Join(env.WorkDir, "*.yaml"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil && bytes.HasPrefix(text, []byte("version: 1\n")) && !bytes.Contains(text, []byte("\nstate:")) {
			err = os.WriteFile(file, append(text, "state: ${LEDGER_DATABASE}\n"...), 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ledgerIs gives scripts the condition [postgres-ledger].
func ledgerIs(name string) (bool, error) { return name == os.Getenv("EXPUNGE_LEDGER")+"-ledger", nil }

// searched returns the folder that a script means, which for .expunge is wherever placeLedger put the ledger.
func searched(ts *testscript.TestScript, folder string) string {
	url := ts.Getenv("LEDGER_DATABASE")
	if url == "" || folder != ".expunge" {
		return ts.MkAbs(folder)
	}
	db, err := sql.Open("pgx", url)
	ts.Check(err)
	defer db.Close()
	dir, err := postgres.Folder(db)
	ts.Check(err)
	return dir
}

func TestPostgresLedger(t *testing.T) {
	db := postgres.New(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/postgres",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "LEDGER="+db.URIFor(postgres.Superuser+":s3cret"), "GOCOVERDIR="+os.Getenv("GOCOVERDIR"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "capture": capture, "absent": absent},
	})
}

// machine returns a folder with its own map, secrets and checkpoint, for the estate's lake and a ledger.
func (e estate) machine(ledger, secretsFrom string) estate {
	m := estate{e.T, e.TempDir()}
	text := fmt.Sprintf("version: 1\nstate: '%s'\nidentifiers: {user_id: {type: integer}}\ndatasets: {lake: {location: '%s/lake', keys: {user_id: user_id}}}", ledger, e.dir)
	check(e.T, os.WriteFile(filepath.Join(m.dir, "expunge.yaml"), []byte(text), 0o666))
	if secretsFrom != "" {
		m.run(fmt.Sprintf("mkdir .expunge-secrets && cp %[1]s/.expunge-secrets/token.secret %[1]s/.expunge-secrets/signing.key .expunge-secrets", secretsFrom), 0)
	}
	return m
}

func TestMachinesShareALedgerWhileOneIsKilled(t *testing.T) {
	db, inTurn, atOnce := postgres.New(t), newEstate(t), newEstate(t)
	first := atOnce.machine(db.URI, "")
	first.run("expunge run", 0)
	if output := atOnce.machine(db.URI, "").run("expunge erase --yes user_id=1", 2); !strings.Contains(output, "token.secret is missing") {
		t.Errorf("a machine without the secrets said\n%s", output)
	}
	inTurn.run("printf 'user_id\\n"+fmt.Sprint(person)+"\\n1\\n2\\n3\\n4\\n5\\n6\\n' >people.csv; expunge erase --yes --from people.csv; rm people.csv", 0)

	// This one is killed while it has the batch's lease: it is stopped once it has begun to delete.
	doomed := first.command("exec " + erase)
	check(t, doomed.Start())
	for leased := false; !leased; time.Sleep(time.Millisecond) {
		check(t, db.QueryRow(`SELECT EXISTS (SELECT 1 FROM expunge_ledger.attempts)`).Scan(&leased))
	}
	check(t, doomed.Process.Signal(syscall.SIGSTOP))
	var others sync.WaitGroup
	machines := []estate{first}
	for n := range 3 {
		m := atOnce.machine(db.URI, first.dir)
		machines = append(machines, m)
		others.Go(func() {
			line := fmt.Sprintf("expunge request add --yes user_id=%d; expunge erase --yes user_id=%d && expunge run --now", 2*n+1, 2*n+2)
			if output, err := m.command(line).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
	time.Sleep(300 * time.Millisecond)
	check(t, doomed.Process.Kill())
	_ = doomed.Wait()
	others.Wait()

	for _, m := range machines {
		if output := m.run("expunge ledger check", 0); !strings.Contains(output, "7 requests, 7 suppressed identifiers and 7 certificates") {
			t.Errorf("a machine sees\n%s", output)
		}
	}
	if !maps.Equal(atOnce.lake(), inTurn.lake()) {
		t.Error("the lake is not as one machine would have left it")
	}
}

func TestAKilledMoveLosesNothing(t *testing.T) {
	db, made := postgres.New(t), newEstate(t)
	made.run("rm -r lake/[123].* lake/user_id=*; expunge erase --yes user_id=1 && expunge request add --yes user_id=2", 0)
	move := fmt.Sprintf("expunge ledger move --yes '%s'", db.URI)
	fresh := func() estate {
		_, err := db.Exec("DROP SCHEMA IF EXISTS expunge_ledger CASCADE")
		check(t, err)
		return estate{t, testenv.Copy(t, made.dir)}
	}
	e, start := fresh(), time.Now()
	e.run(move, 0)
	took := time.Since(start)
	for _, share := range []float64{0.3, 0.6, 0.8, 0.9, 0.95} {
		e := fresh()
		command := e.command("exec " + move)
		check(t, command.Start())
		time.Sleep(time.Duration(share * float64(took)))
		_ = command.Process.Kill()
		_ = command.Wait()
		requests := 2
		if e.command("expunge request add --yes user_id=3").Run() == nil {
			requests++
		}
		e.run(move, 0)
		e.run("expunge request list", 2)
		if output := e.machine(db.URI, e.dir).run("expunge ledger check", 0); !strings.Contains(output, fmt.Sprint(requests, " requests")) {
			t.Errorf("%d requests were recorded, and the new ledger says\n%s", requests, output)
		}
	}
}
