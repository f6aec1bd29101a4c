// Package ledger is expunge's memory: requests, what was done for them, the suppression list,
// and a signed log of it all. No identifier is in it in the clear.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
)

// Ledger is safe for concurrent use, by several processes too. On PostgreSQL they may be on any machine.
type Ledger struct {
	db      *sql.DB
	dialect dialect
	config  Config
	Secrets *Secrets

	// turns has a channel for each lease, and one for writing, so that a process queues without holding connections.
	turns sync.Map
	grown atomic.Bool // since the checkpoint was written
	group group
}

// dialect is all that differs between SQLite and PostgreSQL. Statements are written for SQLite.
type dialect interface {
	migrations(db *sql.DB) (*goose.Provider, error)
	// begin starts a transaction. Only one that writes runs at a time, among all processes.
	begin(ctx context.Context, conn *sql.Conn, write bool) (statements, error)
	// lock takes a lease from other processes. lost is called if it ends before it is released.
	lock(ctx context.Context, name string, waiting func(), lost func()) (lock, error)
	// scrub removes the copies of destroyed keys from the database's files, as far as it can.
	scrub(ctx context.Context, l *Ledger, when occasion) error
}

// occasion is a time at which a dialect may scrub.
type occasion int

const (
	afterDestroying occasion = iota
	afterBatch
	atClose
)

const (
	maxIdleTime = time.Minute
	// lockTimeout is how long an update waits for another process's.
	lockTimeout = 2 * time.Minute
)

// Connect opens the ledger and brings its schema up to date. On first use it creates it, and its secrets.
func Connect(ctx context.Context, config Config) (*Ledger, error) {
	if _, err := os.Stat(config.Checkpoint); err == nil {
		if exists, err := config.Exists(ctx); err != nil {
			return nil, err
		} else if !exists {
			return nil, &Mismatch{fmt.Sprintf("there is no ledger in %s, but %s shows that there was one; correct `state` in the map, or bring it here with `expunge ledger move` or `expunge ledger restore`", config.Place(), config.Checkpoint)}
		}
	}
	return open(ctx, config, true)
}

func open(ctx context.Context, config Config, create bool) (*Ledger, error) {
	l, err := reach(config)
	if err != nil {
		return nil, err
	}
	if err = l.prepare(ctx, create); err == nil {
		err = l.CheckCheckpoint(ctx)
	}
	if err != nil {
		return nil, errors.Join(explain(err), l.db.Close())
	}
	return l, nil
}

// reach returns a ledger of which nothing has been read, and which has no secrets yet.
func reach(config Config) (l *Ledger, err error) {
	l = &Ledger{config: config}
	if !config.shared() {
		l.db, l.dialect, err = openSQLite(config.Dir)
	} else {
		l.db, l.dialect, err = openPostgres(config.Database)
	}
	if err != nil {
		return nil, err
	}
	l.db.SetMaxIdleConns(l.db.Stats().MaxOpenConnections)
	l.db.SetConnMaxIdleTime(maxIdleTime)
	return l, nil
}

func (l *Ledger) prepare(ctx context.Context, create bool) error {
	ctx, release, err := l.lease(ctx, openLease, nil)
	if err != nil {
		return err
	}
	defer release()
	if err := l.migrate(ctx, create); err != nil {
		return err
	}
	return l.Update(ctx, func(tx *Tx) error {
		if l.Secrets, err = tx.pinSecrets(l.config.SecretsDir); err != nil {
			return err
		}
		return tx.checkKinds(l.config.Kinds)
	})
}

// Close closes the ledger.
func (l *Ledger) Close() error {
	ctx := context.Background()
	return errors.Join(l.KeepCheckpoint(ctx), l.dialect.scrub(ctx, l, atClose), l.db.Close())
}

// makePrivateFolder also keeps the folder out of git, since a map usually lives in a repository.
func makePrivateFolder(dir string) error {
	// A folder that has nothing else may be what a killed command left.
	ignore := filepath.Join(dir, ".gitignore")
	entries, _ := os.ReadDir(dir)
	info, _ := os.Stat(ignore)
	if len(entries) > 1 || len(entries) == 1 && (info == nil || info.Size() > 0) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(ignore, []byte("*\n"), 0o600); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(dir))
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}
