package ledger

import (
	"cmp"
	"context"
	"fmt"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/match"
)

// Config says where the ledger is, and which kinds its tokens must be of.
type Config struct {
	// Dir has the ledger, unless Database is set. It then has only what can be made again.
	Dir, SecretsDir string
	// Database is a PostgreSQL URL. It may have a password, so only Place is ever shown.
	Database string
	// Checkpoint, if set, is a file apart from the ledger, by which a rollback is noticed.
	Checkpoint string
	Kinds      map[string]match.Kind

	// anyState lets in to a ledger that has moved, or is arriving.
	anyState bool
}

func (c Config) shared() bool { return c.Database != "" }

// ConfigOf returns the configuration of a map's ledger.
func ConfigOf(m *datamap.Map) Config {
	return Config{Dir: m.State, Database: m.Database, SecretsDir: m.Secrets, Checkpoint: m.Checkpoint, Kinds: m.Kinds}
}

// Place names where the ledger is, without any credentials.
func (c Config) Place() string {
	if !c.shared() {
		return c.Dir
	}
	parsed, err := parsePostgres(c.Database)
	if err != nil {
		return "PostgreSQL"
	}
	return fmt.Sprintf("postgres://%s:%d/%s", parsed.Host, parsed.Port, cmp.Or(parsed.Database, parsed.User))
}

// Exists reports whether there is a ledger. A database that cannot be asked is an error, and never a no.
func (c Config) Exists(ctx context.Context) (bool, error) {
	if !c.shared() {
		return c.Dir != "" && hasSQLite(c.Dir), nil
	}
	return hasPostgres(ctx, c.Database)
}

// inFolder returns the configuration of a working copy.
func (c Config) inFolder(dir string) Config {
	c.Dir, c.Database, c.Checkpoint, c.anyState = dir, "", "", true
	return c
}

// Mismatch reports a configuration that does not fit the ledger.
type Mismatch struct{ Problem string }

func (e *Mismatch) Error() string { return e.Problem }
