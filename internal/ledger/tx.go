package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
)

// Tx is one transaction. What it appends to the log is signed as it commits.
type Tx struct {
	ctx       context.Context
	sql       statements
	ledger    *Ledger
	reading   bool  // while a query's rows are
	tree      *tree // nil until the log is used
	destroyed bool  // whether a request's key was
	signed    bool
	logged    time.Time // of the last entry
	touched   []match.Token
	kindSets  []string // that are known to be recorded
	acting    struct{ name, id string }
}

// statements is a transaction of either database.
type statements interface {
	exec(ctx context.Context, query string, args []any) error
	query(ctx context.Context, query string, args []any) (*sql.Rows, error)
	Commit() error
	Rollback() error
}

// Update runs change in a transaction, which is durable when Update returns nil. Updates take turns.
func (l *Ledger) Update(ctx context.Context, change func(*Tx) error) error {
	tx, err := l.transact(ctx, true, change)
	if err != nil {
		return explain(err)
	}
	ctx = context.WithoutCancel(ctx)
	if tx.signed {
		l.grown.Store(true)
	}
	// A change to the list is not left for Close, which a killed command never reaches.
	if len(tx.touched) > 0 {
		err = l.KeepCheckpoint(ctx)
	}
	if err == nil && tx.destroyed {
		err = l.dialect.scrub(ctx, l, afterDestroying)
	}
	return explain(err)
}

// View runs read on a consistent snapshot.
func (l *Ledger) View(ctx context.Context, read func(*Tx) error) error {
	_, err := l.transact(ctx, false, read)
	return explain(err)
}

type writeTurn struct{}

func (l *Ledger) transact(ctx context.Context, write bool, do func(*Tx) error) (*Tx, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if write {
		done, err := l.turn(ctx, writeTurn{}, func() {})
		if err != nil {
			return nil, err
		}
		defer done()
	}
	tx, end, err := l.begin(ctx, write)
	if err != nil {
		return nil, err
	}
	defer end()
	if err := tx.all((*Tx).fence, (*Tx).checkInUse, do, (*Tx).publishList, (*Tx).signLog, (*Tx).noteDestroyed); err != nil {
		return nil, err
	}
	return tx, l.explainOwn(tx.sql.Commit())
}

// all takes steps until one fails.
func (tx *Tx) all(steps ...func(*Tx) error) error {
	for _, step := range steps {
		if err := step(tx); err != nil {
			return err
		}
	}
	return nil
}

// begin passes over the pool's connections that a restart of the database has ended.
func (l *Ledger) begin(ctx context.Context, write bool) (tx *Tx, end func(), err error) {
	// A transaction is short, and watching for cancellation would cost a goroutine a statement.
	tx = &Tx{ctx: context.WithoutCancel(ctx), ledger: l}
	for tries := 0; ; tries++ {
		conn, err := l.db.Conn(ctx)
		if err != nil {
			return nil, nil, cmp.Or(ctx.Err(), l.explainOwn(err))
		}
		if tx.sql, err = l.dialect.begin(tx.ctx, conn, write); err == nil {
			return tx, func() { _, _ = tx.sql.Rollback(), conn.Close() }, nil
		}
		_ = conn.Close()
		if err = l.explainOwn(err); !errors.Is(err, ErrUnreachable) || tries == maxPostgresConnections {
			return nil, nil, err
		}
	}
}

// either chooses a statement, where no one text will do for both databases.
func (tx *Tx) either(sqlite, postgres string) string {
	if !tx.ledger.config.shared() {
		return sqlite
	}
	return postgres
}

// withMember is the SQL for a column's JSON object, with one member set to the text that is the next argument.
func (tx *Tx) withMember(column, member string) string {
	return fmt.Sprintf(tx.either(`json_set(%s, '$.%s', ?)`, `jsonb_set(replace(%s, E'\\u0000', E'\\ufffd')::jsonb, '{%s}', to_jsonb(?::text))`), column, member)
}

// errNested holds SQLite to what PostgreSQL can do, so that a test on either finds the mistake.
var errNested = errors.New("the ledger was given a statement while the rows of another were being read")

func (tx *Tx) exec(query string, args ...any) error {
	if tx.reading {
		return errNested
	}
	return tx.ledger.explainOwn(tx.sql.exec(tx.ctx, query, args))
}

// each scans every row of the query into dest, and calls row, which must not use the transaction.
func (tx *Tx) each(query string, args, dest []any, row func() error) error {
	return tx.eachRow(query, args, func(rows *sql.Rows) error {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		return row()
	})
}

func (tx *Tx) eachRow(query string, args []any, row func(*sql.Rows) error) error {
	if tx.reading {
		return errNested
	}
	rows, err := tx.sql.query(tx.ctx, query, args)
	if err != nil {
		return tx.ledger.explainOwn(err)
	}
	tx.reading = true
	defer func() { tx.reading, _ = false, rows.Close() }()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return tx.ledger.explainOwn(rows.Err())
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
