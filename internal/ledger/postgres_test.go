package ledger

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/testenv/daemon"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

func TestErrorsNameTheCauseAndNeverThePassword(t *testing.T) {
	config, db := withDatabase(t)
	_, err := db.Exec("CREATE ROLE " + db.Name + " LOGIN")
	must(t, err)
	with := func(password string) string { return db.URIFor(postgres.Superuser + ":" + password) }
	for url, want := range map[string]string{
		"postgres://u:s3cret@" + daemon.Silent(t) + "/d?connect_timeout=1": "cannot be reached",
		strings.Replace(with("s3cret"), db.Name, "missing", 1):             "does not exist",
		db.URIFor("nobody:s3cret"):                                         "does not exist",
		db.URIFor(db.Name + ":s3cret"):                                     "connect as the owner of the schema",
		with("12/s3cret"):                                                  "write them as %40",
		with("s3cret#x"):                                                   "write them as %40",
		with("x@s3cret"):                                                   "write them as %40",
		with("s3cret%zz"):                                                  "not one of PostgreSQL's",
		with("s3cret") + "&sslmode=nonsense":                               "not one of PostgreSQL's",
		db.URI + "&pasword=s3cret":                                         "pasword",
		with("s3cret") + "&default_transaction_read_only=on":               "read only",
	} {
		config.Database = url
		_, err := Connect(t.Context(), config)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error()+config.Place(), "s3cret") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s, which is shown as %s, gave %v", url, config.Place(), err)
		}
	}
}

func TestARoleNeedsOnlyItsSchema(t *testing.T) {
	config, db := withDatabase(t)
	_, err := db.Exec("CREATE ROLE " + db.Name + " LOGIN; CREATE SCHEMA expunge_ledger AUTHORIZATION " + db.Name + "; CREATE TABLE requests (theirs int)")
	must(t, err)
	config.Database = db.URIFor(db.Name)
	config, l := inUse(t, config)
	var backup bytes.Buffer
	_, err = l.Backup(t.Context(), config, &backup)
	_, restoring := Restore(t.Context(), config, &backup, false, time.Now())
	must(t, err, restoring)
	wantWhole(t, l, 2)
}

func TestALedgerOutlivesItsConnections(t *testing.T) {
	config, db := withDatabase(t)
	l := connect(t, config)
	endAll := func() error {
		_, err := db.Exec("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = 'expunge' AND datname = current_database()")
		return err
	}
	err := l.Update(t.Context(), func(tx *Tx) error {
		return errors.Join(tx.set("half", "done"), endAll(), tx.set("a", "b"), tx.set("c", "d"))
	})
	if !errors.Is(err, ErrUnreachable) || strings.Contains(err.Error(), "\n") {
		t.Errorf("an update that was cut off gave %v", err)
	}
	for _, email := range []string{"a@example.com", "b@example.com"} {
		_, err := accept(t, l, email)
		must(t, err, endAll())
	}
	if len(load(t, l, All)) != 2 || lines(t, l.db, "SELECT value FROM settings WHERE name = 'half'") != nil {
		t.Error("the ledger does not have just what was committed")
	}
}

func TestAKeyThatAnOldSnapshotKeptIsScrubbedLater(t *testing.T) {
	config, db := withDatabase(t)
	l := connect(t, config)
	r, err := accept(t, l, "a@example.com")
	var key []byte
	must(t, err, l.db.QueryRow("SELECT sealing_key FROM requests").Scan(&key))
	reader, err := db.Begin()
	must(t, err)
	_, err = reader.Exec("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	must(t, err, l.Update(t.Context(), func(tx *Tx) error { return tx.Cancel(r, time.Now()) }), l.Close())

	next := connect(t, config)
	if !bytes.Contains(stored(t, next), key) {
		t.Fatal("the snapshot did not keep the key")
	}
	must(t, reader.Rollback())
	_, release, err := next.Lease(t.Context(), BatchLease, nil)
	must(t, err)
	if release(); bytes.Contains(stored(t, next), key) || lines(t, next.db, "SELECT value FROM settings WHERE name = 'unscrubbed'") != nil {
		t.Error("the key is still there, or is thought to be")
	}
}
