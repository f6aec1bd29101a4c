package ledger

import (
	"errors"
	"fmt"

	"modernc.org/sqlite"
)

// Damaged reports a ledger that is not as expunge left it.
type Damaged struct{ Reason string }

func (e *Damaged) Error() string {
	return "the ledger does not check: " + e.Reason + "; restore it from a backup"
}

func damagedf(reason string, args ...any) error { return &Damaged{fmt.Sprintf(reason, args...)} }

var (
	errCorrupt = damagedf("its database file is damaged")
	errFull    = errors.New("the ledger's disk is full; free some space and run the command again")
	errLocked  = errors.New("another command has kept the ledger locked for two minutes; try again when it has ended")
)

// explain gives the database's errors their next step.
func explain(err error) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return explainSQLite(failure, err)
	}
	// Once a statement has failed in PostgreSQL, so do all that follow it.
	if first, ok := errors.AsType[postgresFailure](err); ok {
		return first
	}
	return err
}

// explainOwn is for an error that has come straight from the ledger's database. A transaction's
// caller may be talking to another PostgreSQL, whose errors explain cannot tell from these.
func (l *Ledger) explainOwn(err error) error {
	if !l.config.shared() {
		return err
	}
	return explainPostgres(err)
}
