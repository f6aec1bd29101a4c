package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/expunge-dev/expunge/internal/match"
)

// Tx is one transaction. What it appends to the log is signed as it commits.
type Tx struct {
	ctx        context.Context
	sql        *sql.Tx
	ledger     *Ledger
	statements map[string]*sql.Stmt
	tree       *tree // nil until the log is used
	destroyed  bool  // whether a request's key was
	signed     bool
	logged     time.Time // of the last entry
	touched    []match.Token
	kindSets   []string // that are known to be recorded
	acting     struct{ name, id string }
}

// Update runs change in a transaction, which is durable when Update returns nil.
func (l *Ledger) Update(ctx context.Context, change func(*Tx) error) error {
	return explain(l.transact(ctx, nil, change))
}

// View runs read on a consistent snapshot.
func (l *Ledger) View(ctx context.Context, read func(*Tx) error) error {
	return explain(l.transact(ctx, &sql.TxOptions{ReadOnly: true}, read))
}

func (l *Ledger) transact(ctx context.Context, options *sql.TxOptions, do func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// A transaction is short, and watching for cancellation would cost a goroutine a statement.
	ctx = context.WithoutCancel(ctx)
	inner, err := l.db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = inner.Rollback() }()
	tx := &Tx{ctx: ctx, sql: inner, ledger: l, statements: map[string]*sql.Stmt{}}
	if err := do(tx); err != nil {
		return err
	}
	if err := tx.publishList(); err != nil {
		return err
	}
	if err := tx.signLog(); err != nil {
		return err
	}
	if err := inner.Commit(); err != nil {
		return err
	}
	if tx.signed {
		l.grown.Store(true)
	}
	// A change to the list is not left for Close, which a killed command never reaches.
	if len(tx.touched) > 0 {
		err = l.keepCheckpoint(ctx)
	}
	if err != nil || !tx.destroyed {
		return err
	}
	// The write-ahead log still has the pages that held the key.
	_, err = l.db.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	return err
}

func (tx *Tx) prepared(query string) (*sql.Stmt, error) {
	if tx.statements[query] == nil {
		statement, err := tx.sql.PrepareContext(tx.ctx, query)
		if err != nil {
			return nil, err
		}
		tx.statements[query] = statement
	}
	return tx.statements[query], nil
}

func (tx *Tx) exec(query string, args ...any) error {
	statement, err := tx.prepared(query)
	if err == nil {
		_, err = statement.ExecContext(tx.ctx, args...)
	}
	return err
}

// each scans every row of the query into dest, and calls row.
func (tx *Tx) each(query string, args, dest []any, row func() error) error {
	statement, err := tx.prepared(query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(tx.ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if err := row(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// value returns the query's one value, or the zero value if it has no row.
func value[T any](tx *Tx, query string, args ...any) (v T, err error) {
	err = tx.each(query, args, []any{&v}, func() error { return nil })
	return v, err
}

func (tx *Tx) setting(name string) (string, error) {
	return value[string](tx, "SELECT value FROM settings WHERE name = ?", name)
}

func (tx *Tx) set(name, value string) error {
	return tx.exec("INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", name, value)
}

// millis stores a time as Unix milliseconds, and the zero time as 0.
type millis struct{ *time.Time }

func toMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func (m millis) Scan(src any) error {
	*m.Time = time.Time{}
	if n, _ := src.(int64); n != 0 {
		*m.Time = time.UnixMilli(n).UTC()
	}
	return nil
}

// Damaged reports a ledger that is not as expunge left it.
type Damaged struct{ Reason string }

func (e *Damaged) Error() string {
	return "the ledger does not check: " + e.Reason + "; restore it from a backup"
}

func damagedf(reason string, args ...any) error { return &Damaged{fmt.Sprintf(reason, args...)} }

// explain gives the database's errors their next step.
func explain(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return damagedf("its database file is damaged")
	case sqlite3.SQLITE_FULL:
		return errors.New("the ledger's disk is full; free some space and run the command again")
	case sqlite3.SQLITE_BUSY:
		return errors.New("another command has kept the ledger locked for two minutes; try again when it has ended")
	default:
		return fmt.Errorf("the ledger failed: %w", err)
	}
}
