package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/expunge-dev/expunge/internal/store"
)

const (
	connectTimeout         = 10 * time.Second
	maxPostgresConnections = 16
)

// sessionSettings override the server's and the role's, which were chosen for other work.
var sessionSettings = map[string]string{
	"search_path": store.LedgerSchema, "client_encoding": "UTF8", "jit": "off",
	"lock_timeout": fmt.Sprint(lockTimeout.Milliseconds()), "statement_timeout": "0", "idle_session_timeout": "0",
	// The locks of a machine that has gone silent are given away after a minute.
	"tcp_keepalives_idle": "30", "tcp_keepalives_interval": "10", "tcp_keepalives_count": "3",
	// A plan that was made for an empty table would be kept for a full one.
	"plan_cache_mode": "force_custom_plan",
}

// server is the dialect of a ledger in PostgreSQL, which several machines share.
type server struct {
	config    *pgx.ConnConfig
	heartbeat time.Duration

	destroyed atomic.Bool  // whether this process has destroyed a key
	scrubbed  atomic.Int64 // when it last scrubbed, in Unix seconds
}

// parsePostgres never repeats any of the URL. Where a password is not escaped, the driver would
// take part of it for the host or the database, and name that in its errors.
func parsePostgres(url string) (*pgx.ConnConfig, error) {
	_, rest, _ := strings.Cut(url, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, &Mismatch{"the ledger's URL has @, /, ? or # in its password or its settings; write them as %40, %2F, %3F and %23, or give the password in PGPASSWORD"}
	}
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, &Mismatch{"the ledger's URL is not one of PostgreSQL's, or names a certificate that cannot be read; write it as postgres://user:${PASSWORD}@host:5432/database"}
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "expunge")
	maps.Copy(config.RuntimeParams, sessionSettings)
	config.DialFunc = (&net.Dialer{Timeout: config.ConnectTimeout, Control: limitSilence}).DialContext
	// A standby's list may be behind, and its locks are not the primary's.
	config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	return config, nil
}

// limitSilence ends a connection whose server has vanished, as in a failover. Linux would go on
// sending for a quarter of an hour, and the process's other updates would wait.
func limitSilence(network, _ string, conn syscall.RawConn) error {
	if runtime.GOOS != "linux" || !strings.HasPrefix(network, "tcp") {
		return nil
	}
	const tcpUserTimeout = 18
	return conn.Control(func(fd uintptr) {
		_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, tcpUserTimeout, int(giveAwayAfter.Milliseconds())) // it only hastens an error
	})
}

func openPostgres(url string) (*sql.DB, dialect, error) {
	config, err := parsePostgres(url)
	if err != nil {
		return nil, nil, err
	}
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(maxPostgresConnections)
	return db, &server{config: config, heartbeat: heartbeatEvery}, nil
}

// hasPostgres does not count the empty tables that a killed command may have left.
func hasPostgres(ctx context.Context, url string) (exists bool, err error) {
	db, _, err := openPostgres(url)
	if err != nil {
		return false, err
	}
	defer db.Close()
	// In this form, a schema that the role may not use is an error.
	if err = db.QueryRowContext(ctx, "SELECT to_regclass($1) IS NOT NULL", store.LedgerSchema+".settings").Scan(&exists); exists {
		err = db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM settings)").Scan(&exists)
	}
	return exists, explainPostgres(err)
}

// prepareSchema leaves one that exists as it is, so that a role needs no right to create one.
const prepareSchema = `DO $$ BEGIN
	IF current_setting('server_encoding') != 'UTF8' THEN RAISE 'it needs a database whose encoding is UTF8'; END IF;
	IF to_regnamespace('` + store.LedgerSchema + `') IS NULL THEN CREATE SCHEMA ` + store.LedgerSchema + `; END IF;
END $$`

func (*server) migrations(db *sql.DB) (*goose.Provider, error) {
	if _, err := db.Exec(prepareSchema); err != nil {
		return nil, explainPostgres(err)
	}
	var all []*goose.Migration
	eachMigration(func(name, text string) {
		version, _ := goose.NumericComponent(name) // SQLite's provider refuses a name without one
		all = append(all, goose.NewGoMigration(version, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, takeWriteLock+";"+translateMigration(text))
			return err
		}}, nil))
	})
	return goose.NewProvider(goose.DialectPostgres, db, nil, goose.WithGoMigrations(all...), goose.WithAllowOutofOrder(true))
}

// lockKey returns the number of an advisory lock, which other users of the database will not have chosen.
func lockKey(name string) int64 {
	sum := sha256.Sum256([]byte("expunge " + name))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// takeWriteLock also keeps a writer that has frozen from holding up the others, and a commit from being acknowledged before it is on disk.
var takeWriteLock = fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d), set_config('idle_in_transaction_session_timeout', '%d', true),
	set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)`, lockKey("write"), (lockTimeout * 3 / 4).Milliseconds())

// begin gives a writer no snapshot, which would date from before it had the lock. With the lock, nothing changes under it.
func (*server) begin(ctx context.Context, conn *sql.Conn, write bool) (statements, error) {
	options := &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	if write {
		options = &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	}
	tx, err := conn.BeginTx(ctx, options)
	if err == nil && write {
		if _, err = tx.ExecContext(ctx, takeWriteLock); err != nil {
			_ = tx.Rollback()
		}
	}
	return postgresTx{tx}, err
}

type postgresTx struct{ *sql.Tx }

func (tx postgresTx) exec(ctx context.Context, query string, args []any) error {
	s := translate(query)
	args, err := s.bind(args)
	if err == nil {
		_, err = tx.ExecContext(ctx, s.text, args...)
	}
	return err
}

func (tx postgresTx) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	s := translate(query)
	args, err := s.bind(args)
	if err != nil {
		return nil, err
	}
	return tx.QueryContext(ctx, s.text, args...)
}

// postgresFailure is an error of the ledger's own database.
type postgresFailure struct{ error }

func (f postgresFailure) Unwrap() error { return f.error }

// ErrUnreachable is in every error that the loss of the ledger's database causes.
var ErrUnreachable = errors.New("the ledger's database cannot be reached")

func explainPostgres(err error) error {
	for _, plain := range []error{nil, context.Canceled, ErrLeaseLost} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	var code, cause string
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		code, cause = failure.Code, failure.Message // its detail can quote a row
	} else {
		lines := strings.Split(err.Error(), "\n") // one for each address and mode that was tried
		cause = strings.TrimSpace(lines[len(lines)-1])
	}
	switch {
	case code == "XX001", code == "XX002":
		err = errCorrupt
	case code == "42P01", code == "42703":
		err = damagedf("a table or a column is missing: %s", cause)
	case code == "42704" && strings.Contains(cause, "idle_session_timeout"):
		err = &Mismatch{"the ledger needs PostgreSQL 14 or later"}
	case code == "53100":
		err = errFull
	case code == "55P03":
		err = errLocked
	case code == "42501", code == "3F000":
		err = &Mismatch{fmt.Sprintf("the ledger's database refused: %s; connect as the owner of the schema %s, or as a role that may create it", cause, store.LedgerSchema)}
	case code == "3D000", code == "P0001", strings.HasPrefix(code, "28"):
		err = &Mismatch{fmt.Sprintf("the ledger cannot be kept in that database: %s; correct its URL", cause)}
	case code == "", code == "53300", code == "25P03", strings.HasPrefix(code, "57"), strings.HasPrefix(code, "08"):
		err = fmt.Errorf("%w: %s; check its URL and that it is running, and try again", ErrUnreachable, cause)
	default:
		err = fmt.Errorf("the ledger failed: %s (SQLSTATE %s)", cause, code)
	}
	return postgresFailure{err}
}
