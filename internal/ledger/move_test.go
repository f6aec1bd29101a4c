package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
)

// inUse returns a ledger with a checkpoint, an open request, a closed one, a hold, a credential, an alert and many imported people.
func inUse(t *testing.T, config Config) (Config, *Ledger) {
	config.Checkpoint = filepath.Join(t.TempDir(), "checkpoint")
	l, now := connect(t, config), time.Now()
	open, first := accept(t, l, "open@example.com")
	closed, second := accept(t, l, "closed@example.com")
	var people []*Imported
	for n := range maxInsertRows + 1 {
		people = append(people, &Imported{Received: now, Tokens: []match.KindToken{l.Secrets.Token.Token(match.Identifier{Kind: "email", Value: fmt.Sprint(n)})}})
	}
	must(t, first, second, l.Update(t.Context(), func(tx *Tx) error {
		return errors.Join(tx.Close(closed, []byte("{}"), now, false), tx.Import(people, now), tx.Deepen(open),
			tx.PlaceHold(&Hold{Dataset: "events", Basis: "a \x00 in the text", Placed: now, Until: now.Add(time.Hour)}),
			tx.AddCredential(&Credential{Kind: "token", Created: now}, []byte("hash")),
			tx.SetAlerts("topic", map[string]string{"subject": "message"}, now), tx.exec("INSERT INTO unsuppressed VALUES (x'', 1)"))
	}))
	return config, l
}

// elsewhere is the same map, with another place for its ledger.
func elsewhere(config, place Config) Config {
	config.Dir, config.Database = place.Dir, place.Database
	return config
}

func wantMismatch(t *testing.T, want string, errs ...error) {
	t.Helper()
	for i, err := range errs {
		if mismatch, ok := errors.AsType[*Mismatch](err); !ok || !strings.Contains(mismatch.Problem, want) {
			t.Errorf("error %d is %v, and not %q", i, err, want)
		}
	}
}

func wantWhole(t *testing.T, l *Ledger, requests int) {
	t.Helper()
	summary, err := l.Check(t.Context())
	must(t, err)
	if open := load(t, l, InHand)[0]; summary.Requests != requests || summary.Tokens != int64(requests+maxInsertRows+1) || summary.Certificates != 1 || !open.Deep || open.Identifiers[0].Value != "open@example.com" {
		t.Errorf("the ledger has %+v, and first %+v", summary, open)
	}
}

func TestMoveThereAndBack(t *testing.T) {
	from, l := inUse(t, inSQLite(t))
	for n, to := range []Config{elsewhere(from, inPostgres(t)), elsewhere(from, inPostgres(t)), from, elsewhere(from, inSQLite(t))} {
		for range 2 { // the second finds it done
			_, err := Move(t.Context(), from, to, nil, time.Now())
			must(t, err)
		}
		_, writing := accept(t, l, "late@example.com")
		_, opening := Attach(t.Context(), from)
		wantMismatch(t, "has been moved to "+to.Place(), writing, opening, l.View(t.Context(), func(*Tx) error { return nil }))
		_, forking := Move(t.Context(), from, elsewhere(from, inSQLite(t)), nil, time.Now())
		wantMismatch(t, "moved already", forking)
		from, l = to, connect(t, to)
		_, err := accept(t, l, fmt.Sprintf("new%d@example.com", n))
		must(t, err)
		wantWhole(t, l, 3+n)
	}
}

func TestAMoveThatBrokeOffLeavesAtMostOneLedgerInUse(t *testing.T) {
	from, l := inUse(t, inSQLite(t))
	place, db := withDatabase(t)
	to := elsewhere(from, place)
	move := func() error {
		_, err := Move(t.Context(), from, to, nil, time.Now())
		return err
	}
	_, err := l.db.Exec("CREATE TRIGGER fault BEFORE INSERT ON settings WHEN NEW.name = 'moved_to' BEGIN SELECT RAISE(ABORT, 'fault'); END")
	if must(t, err); move() == nil {
		t.Fatal("the old ledger was closed")
	}
	_, opening := Connect(t.Context(), to)
	wantMismatch(t, "has not finished", opening)
	_, writing := accept(t, l, "meanwhile@example.com")
	_, err = l.db.Exec("DROP TRIGGER fault")
	must(t, writing, err)

	_, err = db.Exec("ALTER TABLE expunge_ledger.log ADD CONSTRAINT fault CHECK (encode(entry, 'escape') NOT LIKE '%moved%')")
	if must(t, err); move() == nil {
		t.Fatal("the copy was opened")
	}
	_, opening = Connect(t.Context(), to)
	_, writing = accept(t, l, "late@example.com")
	wantMismatch(t, "has not finished", opening)
	wantMismatch(t, "has been moved", writing)

	_, err = db.Exec("ALTER TABLE expunge_ledger.log DROP CONSTRAINT fault")
	must(t, err, move())
	wantWhole(t, connect(t, to), 3)
}

func TestMoveRefuses(t *testing.T) {
	from, l := inUse(t, inSQLite(t))
	sibling := elsewhere(from, inPostgres(t))
	sibling.Checkpoint = ""
	connect(t, sibling)
	for _, to := range []Config{from, sibling} {
		_, err := Move(t.Context(), from, to, nil, time.Now())
		wantMismatch(t, "already, and it is left as it is", err)
	}

	place, db := withDatabase(t)
	to := elsewhere(from, place)
	target, err := l.receiver(t.Context(), to)
	must(t, err, target.Close())
	_, err = db.Exec("CREATE RULE lossy AS ON INSERT TO expunge_ledger.alerts DO INSTEAD NOTHING")
	must(t, err)
	if _, err := Move(t.Context(), from, to, nil, time.Now()); err == nil || !strings.Contains(err.Error(), "alerts does not read back") {
		t.Errorf("a copy that lacks a row gave %v", err)
	}
	wantWhole(t, l, 2)

	_, err = db.Exec("DROP RULE lossy ON expunge_ledger.alerts")
	_, tampering := l.db.Exec("UPDATE requests SET forced = TRUE")
	must(t, err, tampering)
	_, err = Move(t.Context(), from, to, nil, time.Now())
	exists, failure := to.Exists(t.Context())
	if _, damaged := errors.AsType[*Damaged](err); !damaged || exists || failure != nil {
		t.Errorf("a damaged ledger gave %v; whether a copy was kept is %t, %v", err, exists, failure)
	}
}

func TestABackupOfEitherRestoresToEither(t *testing.T) {
	onBoth(t, func(t *testing.T, newConfig func(*testing.T) Config) {
		config, l := inUse(t, newConfig(t))
		var backup bytes.Buffer
		_, err := l.Backup(t.Context(), config, &backup)
		must(t, err)
		restore := func(to Config, acceptLoss bool) error {
			_, err := Restore(t.Context(), to, bytes.NewReader(backup.Bytes()), acceptLoss, time.Now())
			return err
		}
		for _, place := range []Config{inSQLite(t), inPostgres(t)} {
			to := elsewhere(config, place)
			to.Checkpoint = filepath.Join(t.TempDir(), "checkpoint")
			must(t, restore(to, false))
			wantWhole(t, connect(t, to), 2)
		}
		_, err = accept(t, l, "later@example.com")
		must(t, err)
		config.Checkpoint = filepath.Join(t.TempDir(), "another machine's")
		if _, lost := errors.AsType[*RolledBack](restore(config, false)); !lost {
			t.Error("an old backup replaced the ledger")
		}
		wantWhole(t, l, 3)
		must(t, restore(config, true))
		if lines(t, l.db, "SELECT id FROM credentials") != nil {
			t.Error("a credential outlived the loss of entries")
		}
		wantWhole(t, l, 2)
		if _, noticed := errors.AsType[*RolledBack](l.CheckCheckpoint(t.Context())); !noticed {
			t.Error("the first machine did not notice the loss")
		}
	})
}
