// Package ledger is expunge's memory: requests, what was done for them, the suppression list,
// and a signed log of it all. No identifier is in it in the clear.
package ledger

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver

	"github.com/expunge-dev/expunge/internal/match"
)

//go:embed migrations/*.sql
var migrations embed.FS

const databaseFile = "ledger.db"

// BatchLease is held by whoever changes datasets, or the state of requests.
const BatchLease = "batch"

// Ledger is safe for concurrent use, by several processes too.
type Ledger struct {
	db      *sql.DB
	dir     string
	Secrets *Secrets

	checkpoint string
	grown      atomic.Bool // since the checkpoint was written
	mapped     [][]byte
	group      group
}

// Config says where the ledger is, and which kinds its tokens must be of.
type Config struct {
	Dir, SecretsDir string
	// Checkpoint, if set, is a file apart from the ledger, by which a rollback is noticed.
	Checkpoint string
	Kinds      map[string]match.Kind
}

// Mismatch reports a configuration that does not fit the ledger.
type Mismatch struct{ Problem string }

func (e *Mismatch) Error() string { return e.Problem }

// Exists reports whether there is a ledger in the folder.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, databaseFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Connect opens the ledger and brings its schema up to date. On first use it creates it, and its secrets.
func Connect(ctx context.Context, config Config) (*Ledger, error) {
	_, err := os.Stat(config.Checkpoint)
	if err == nil && !Exists(config.Dir) {
		return nil, &Mismatch{fmt.Sprintf("there is no ledger in %s, but %s shows that there was one; correct `state` in the map, or run `expunge ledger restore`", config.Dir, config.Checkpoint)}
	}
	return open(ctx, config, true)
}

func dataSource(dir string) string {
	// secure_delete overwrites what is deleted, so a destroyed key leaves nothing in a free page.
	return (&url.URL{Scheme: "file", Path: filepath.Join(dir, databaseFile), RawQuery: url.Values{
		"_pragma": {"busy_timeout(120000)", "journal_mode(WAL)", "synchronous(FULL)", "secure_delete(ON)", "foreign_keys(ON)", "cache_size(-32768)"},
		"_txlock": {"immediate"},
	}.Encode()}).String()
}

func open(ctx context.Context, config Config, create bool) (*Ledger, error) {
	if err := makePrivateFolder(config.Dir); err != nil {
		return nil, fmt.Errorf("cannot make the state folder: %w", err)
	}
	db, err := sql.Open("sqlite", dataSource(config.Dir))
	if err != nil {
		return nil, err
	}
	l := &Ledger{db: db, dir: config.Dir, checkpoint: config.Checkpoint}
	if err = l.prepare(ctx, config, create); err == nil {
		err = l.CheckCheckpoint(ctx)
	}
	if err != nil {
		return nil, errors.Join(explain(err), db.Close())
	}
	return l, nil
}

func (l *Ledger) prepare(ctx context.Context, config Config, create bool) error {
	release, err := l.Lease(ctx, "open", nil)
	if err != nil {
		return err
	}
	defer release()
	if err := l.migrate(ctx, create); err != nil {
		return err
	}
	return l.Update(ctx, func(tx *Tx) error {
		if l.Secrets, err = tx.pinSecrets(config.SecretsDir); err != nil {
			return err
		}
		return tx.checkKinds(config.Kinds)
	})
}

func (l *Ledger) migrate(ctx context.Context, create bool) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, l.db, files)
	if err != nil {
		return err
	}
	current, latest, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case current == 0 && !create:
		return damagedf("it is not a ledger")
	case current > latest:
		return &Mismatch{fmt.Sprintf("the ledger has format %d, and this release reads up to %d; upgrade expunge", current, latest)}
	case current < latest:
		_, err = provider.Up(ctx)
	}
	return err
}

// Close closes the ledger.
func (l *Ledger) Close() error {
	for _, mapped := range l.mapped {
		_ = syscall.Munmap(mapped) // fails only for what is not mapped
	}
	l.mapped = nil
	return errors.Join(l.keepCheckpoint(context.Background()), l.db.Close())
}

// Lease waits until no other process holds the named lease. If it must wait, it first calls
// waiting. A lease ends with its process, however that ends.
func (l *Ledger) Lease(ctx context.Context, name string, waiting func()) (release func(), err error) {
	lock := flock.New(filepath.Join(l.dir, name+".lock"))
	held, err := lock.TryLock()
	if err == nil && !held {
		if waiting != nil {
			waiting()
		}
		_, err = lock.TryLockContext(ctx, 25*time.Millisecond)
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// makePrivateFolder also keeps the folder out of git, since a map usually lives in a repository.
func makePrivateFolder(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(dir))
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}
