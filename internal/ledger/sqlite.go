package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	databaseFile         = "ledger.db"
	maxSQLiteConnections = 64
)

// folder is the dialect of a ledger in a local folder.
type folder string

func hasSQLite(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, databaseFile))
	return !errors.Is(err, fs.ErrNotExist)
}

func dataSource(dir string) string {
	// secure_delete overwrites what is deleted, so a destroyed key leaves nothing in a free page.
	return (&url.URL{Scheme: "file", Path: filepath.Join(dir, databaseFile), RawQuery: url.Values{
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", lockTimeout.Milliseconds()), "journal_mode(WAL)", "synchronous(FULL)", "secure_delete(ON)", "foreign_keys(ON)", "cache_size(-32768)"},
		"_txlock": {"immediate"},
	}.Encode()}).String()
}

func openSQLite(dir string) (*sql.DB, dialect, error) {
	if err := makePrivateFolder(dir); err != nil {
		return nil, nil, fmt.Errorf("cannot make the state folder: %w", err)
	}
	db, err := sql.Open("sqlite", dataSource(dir))
	if err != nil {
		return nil, nil, err
	}
	db.SetMaxOpenConns(maxSQLiteConnections)
	return db, folder(dir), nil
}

func (folder) migrations(db *sql.DB) (*goose.Provider, error) {
	return goose.NewProvider(goose.DialectSQLite3, db, migrationFiles, goose.WithAllowOutofOrder(true))
}

func (folder) begin(ctx context.Context, conn *sql.Conn, write bool) (statements, error) {
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{ReadOnly: !write})
	return &sqliteTx{tx, map[string]*sql.Stmt{}}, err
}

func (f folder) lock(ctx context.Context, name string, waiting, _ func()) (lock, error) {
	return lockFile(ctx, filepath.Join(string(f), name+".lock"), waiting)
}

// scrub empties the write-ahead log, which still has the pages that held a key.
func (folder) scrub(ctx context.Context, l *Ledger, when occasion) (err error) {
	if when == afterDestroying {
		_, err = l.db.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	}
	return err
}

type sqliteTx struct {
	*sql.Tx
	prepared map[string]*sql.Stmt
}

func (tx *sqliteTx) prepare(ctx context.Context, query string) (statement *sql.Stmt, err error) {
	if statement = tx.prepared[query]; statement == nil {
		statement, err = tx.PrepareContext(ctx, query)
		tx.prepared[query] = statement
	}
	return statement, err
}

func (tx *sqliteTx) exec(ctx context.Context, query string, args []any) error {
	statement, err := tx.prepare(ctx, query)
	if err == nil {
		_, err = statement.ExecContext(ctx, args...)
	}
	return err
}

func (tx *sqliteTx) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	statement, err := tx.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

func explainSQLite(failure *sqlite.Error, err error) error {
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return errCorrupt
	case sqlite3.SQLITE_FULL:
		return errFull
	case sqlite3.SQLITE_BUSY:
		return errLocked
	default:
		return fmt.Errorf("the ledger failed: %w", err)
	}
}
