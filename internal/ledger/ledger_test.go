package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

var kinds = map[string]match.Kind{"email": {Name: "email", Type: match.Email}}

func inSQLite(t *testing.T) Config {
	return Config{Dir: filepath.Join(t.TempDir(), "state #?%"), SecretsDir: filepath.Join(t.TempDir(), "secrets"), Kinds: kinds}
}

// onBoth runs a test on each database. Its newConfig gives an empty one.
func onBoth(t *testing.T, test func(t *testing.T, newConfig func(*testing.T) Config)) {
	t.Run("sqlite", func(t *testing.T) { test(t, inSQLite) })
	t.Run("postgres", func(t *testing.T) { test(t, inPostgres) })
}

func inPostgres(t *testing.T) Config {
	config, _ := withDatabase(t)
	return config
}

func withDatabase(t *testing.T) (Config, *postgres.Database) {
	config, db := inSQLite(t), postgres.New(t)
	config.Database = db.URI
	return config, db
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, config Config) *Ledger {
	t.Helper()
	l, err := Connect(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func accept(t *testing.T, l *Ledger, email string) (*Request, error) {
	r := &Request{Identifiers: []match.Identifier{{Kind: "email", Value: email}}, Received: time.UnixMilli(1e12).UTC()}
	r.Tokens = []match.KindToken{l.Secrets.Token.Token(r.Identifiers[0])}
	return r, l.Update(t.Context(), func(tx *Tx) error { return errors.Join(tx.PinKind(kinds["email"]), tx.Accept(r)) })
}

func load(t *testing.T, l *Ledger, selection Selection) (requests []*Request) {
	t.Helper()
	must(t, l.View(t.Context(), func(tx *Tx) (err error) {
		requests, err = tx.Requests(selection)
		return err
	}))
	return requests
}

func onDisk(dir string) (content []byte) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		more, _ := os.ReadFile(filepath.Join(dir, file.Name()))
		content = append(content, more...)
	}
	return content
}

// stored returns the bytes of the ledger's files. Those of PostgreSQL leave out its write-ahead log.
func stored(t *testing.T, l *Ledger) []byte {
	if !l.config.shared() {
		return onDisk(l.config.Dir)
	}
	_, sampling := l.db.Exec("ANALYZE")
	dir, err := postgres.Folder(l.db)
	must(t, sampling, err)
	return onDisk(dir)
}

func TestClosingDestroysTheKeyAndKeepsTheToken(t *testing.T) { onBoth(t, closingDestroysTheKey) }

func closingDestroysTheKey(t *testing.T, newConfig func(*testing.T) Config) {
	config := newConfig(t)
	l := connect(t, config)
	for n := range 3 { // so that the planner has values to sample
		_, err := accept(t, l, fmt.Sprintf("other%d@example.com", n))
		must(t, err)
	}
	r, err := accept(t, l, "canary@example.com")
	id, attempt := r.Identifiers[0], r.Begin("events", time.Now())
	attempt.Taint = []string{"email=canary@example.com/a.parquet"}
	var key []byte
	must(t, err, l.Update(t.Context(), func(tx *Tx) error { return tx.Save(r, attempt) }), l.db.QueryRow("SELECT sealing_key FROM requests WHERE number = 4").Scan(&key))
	if open := load(t, l, InHand)[3]; open.Identifiers[0] != id || open.Latest("events").Taint[0] != attempt.Taint[0] {
		t.Errorf("the open request is %+v", open)
	}
	if content := stored(t, l); bytes.Contains(content, []byte("canary")) || !bytes.Contains(content, key) {
		t.Error("the identifier is on disk in the clear, or the search sees nothing")
	}
	ctx, release, err := l.Lease(t.Context(), BatchLease, nil)
	must(t, err, l.Update(ctx, func(tx *Tx) error { return tx.Close(r, []byte("{}"), time.Now(), false) }))
	if !config.shared() && bytes.Contains(stored(t, l), key) {
		t.Error("the request's key outlasted its transaction")
	}
	if release(); bytes.Contains(stored(t, l), key) {
		t.Error("the request's key is still on disk")
	}
	if closed := load(t, l, l.ByIdentifier(id)); len(closed) != 1 || closed[0].Identifiers != nil || closed[0].Latest("events").Taint != nil || len(closed[0].Tokens) != 1 {
		t.Errorf("found %+v", closed)
	}
	if info, _ := os.Stat(filepath.Join(config.SecretsDir, TokenSecretFile)); info.Mode() != 0o600 {
		t.Errorf("the secret has the mode %v", info.Mode())
	}
}

func TestCheckFindsTampering(t *testing.T) { onBoth(t, checkFindsTampering) }

func checkFindsTampering(t *testing.T, newConfig func(*testing.T) Config) {
	for name, statement := range map[string]string{
		"nothing":               "SELECT 1",
		"a changed entry":       "UPDATE log SET entry = (SELECT entry FROM log WHERE position = 0) WHERE position = 2",
		"a removed entry":       "DELETE FROM log WHERE position = 1",
		"a cut end":             "DELETE FROM log WHERE position = 6",
		"no log":                "DELETE FROM log; DELETE FROM settings WHERE name = 'checkpoint'",
		"a lifted suppression":  "DELETE FROM suppressions WHERE request = 1",
		"a removed request":     "DELETE FROM suppressions WHERE request = 2; DELETE FROM requests WHERE number = 2",
		"a token marked lifted": "UPDATE suppressions SET lifted = TRUE WHERE request = 1",
		"a shortened feed":      "DELETE FROM list_changes WHERE version = 3",
		"a changed feed":        "UPDATE list_changes SET changes = x'" + strings.Repeat("00", 36) + "' WHERE version = 1",
		"a closed request":      "UPDATE requests SET status = 'closed'",
		"a later receipt":       "UPDATE requests SET received_at = received_at + 1",
		"a changed certificate": "UPDATE certificates SET document = x'00'",
	} {
		l := connect(t, newConfig(t))
		for n := range 3 {
			r, err := accept(t, l, fmt.Sprintf("user%d@example.com", n))
			if must(t, err); n == 2 {
				must(t, l.Update(t.Context(), func(tx *Tx) error { return tx.Close(r, []byte("{}"), time.Now(), false) }))
			}
		}
		if _, err := l.db.Exec("DELETE FROM log"); err == nil {
			t.Fatal("the log is not append-only")
		}
		unguard := "DROP TRIGGER log_keeps_entries; DROP TRIGGER log_keeps_length; "
		if l.config.shared() {
			unguard, statement = "ALTER TABLE log DISABLE TRIGGER USER; ", translate(statement).text
		}
		_, err := l.db.Exec(unguard + statement)
		must(t, err)
		_, err = l.Check(t.Context())
		if _, damaged := errors.AsType[*Damaged](err); damaged == (name == "nothing") || !damaged && err != nil {
			t.Errorf("with %s, the check gave %v", name, err)
		}
	}
}

func TestRefusesWhatWouldMakeEverySearchPass(t *testing.T) {
	onBoth(t, refusesWhatWouldMakeEverySearchPass)
}

func refusesWhatWouldMakeEverySearchPass(t *testing.T, newConfig func(*testing.T) Config) {
	for want, change := range map[string]func(*Config, *Ledger) error{
		"token.secret is missing": func(c *Config, _ *Ledger) error { return os.RemoveAll(c.SecretsDir) },
		"token.secret is not the one": func(c *Config, _ *Ledger) error {
			return os.WriteFile(filepath.Join(c.SecretsDir, TokenSecretFile), bytes.Repeat([]byte("ab"), 32), 0o600)
		},
		"changed or removed": func(c *Config, _ *Ledger) error {
			c.Kinds = map[string]match.Kind{"email": {Type: match.String}}
			return nil
		},
		"upgrade expunge": func(_ *Config, l *Ledger) error {
			_, err := l.db.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, TRUE)")
			return err
		},
	} {
		config := newConfig(t)
		l := connect(t, config)
		_, err := accept(t, l, "a@example.com")
		must(t, err, change(&config, l))
		_, err = Connect(t.Context(), config)
		if mismatch, ok := errors.AsType[*Mismatch](err); !ok || !strings.Contains(mismatch.Problem, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestManyWritersFromTheFirstUse(t *testing.T) { onBoth(t, manyWritersFromTheFirstUse) }

func manyWritersFromTheFirstUse(t *testing.T, newConfig func(*testing.T) Config) {
	config, errs := newConfig(t), make([]error, 6)
	var writers sync.WaitGroup
	for i := range errs {
		writers.Go(func() {
			var l *Ledger
			if l, errs[i] = Connect(t.Context(), config); errs[i] != nil {
				return
			}
			defer l.Close()
			for n := 0; n < 10 && errs[i] == nil; n++ {
				_, errs[i] = accept(t, l, fmt.Sprintf("user%d.%d@example.com", i, n))
			}
		})
	}
	writers.Wait()
	summary, err := connect(t, config).Check(t.Context())
	if must(t, append(errs, err)...); summary.Requests != 60 || summary.Entries != 120 || summary.Tokens != 60 {
		t.Errorf("the ledger has %+v", summary)
	}
}
