// Package postgres gives tests a real PostgreSQL on loopback.
package postgres

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver pgx

	"github.com/expunge-dev/expunge/internal/testenv"
	"github.com/expunge-dev/expunge/internal/testenv/daemon"
)

// Superuser is the role that New connects as. Every role is trusted without a password.
const Superuser = "postgres"

const script = `"$BIN/initdb" -D data -U ` + Superuser + ` -A trust -E UTF8 --locale=C --no-sync
exec "$BIN/postgres" -D data -h 127.0.0.1 -p "$PORT" -k '' -c fsync=off -c autovacuum=off -c shared_buffers=32MB -c max_parallel_workers_per_gather=0`

func initdb() string { return daemon.Find("initdb", "/usr/lib/postgresql/*/bin") }

var shared = sync.OnceValues(func() (*Database, error) {
	server, err := daemon.Start(script, "QUIT", "BIN="+filepath.Dir(initdb()))
	if err != nil {
		return nil, err
	}
	admin, err := open(server, "postgres")
	if err != nil {
		return nil, err
	}
	return admin, server.Await(admin.DB)
})

// Database is one database of the server, with a superuser's connections to it.
type Database struct {
	*sql.DB
	Name, URI string
	// DataDir is the whole server's.
	DataDir string
	server  daemon.Server
}

func open(server daemon.Server, name string) (d *Database, err error) {
	d = &Database{Name: name, DataDir: filepath.Join(server.Dir, "data"), server: server}
	d.URI = d.URIFor(Superuser)
	d.DB, err = sql.Open("pgx", d.URI+"&application_name=test")
	return d, err
}

// URIFor returns the database's URI for a role.
func (d *Database) URIFor(role string) string {
	return fmt.Sprintf("postgres://%s@127.0.0.1:%d/%s?sslmode=disable", role, d.server.Port, d.Name)
}

// New returns an empty database, which is dropped when the test ends. The first call starts the
// test binary's one server, which stops when the binary ends, however it ends.
func New(t testing.TB) *Database {
	t.Helper()
	if initdb() == "" {
		testenv.Missing(t, "PostgreSQL is not installed")
	}
	admin, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	d, err := open(admin.server, "test_"+strings.ToLower(rand.Text()[:10]))
	if err == nil {
		_, err = admin.Exec("CREATE DATABASE " + d.Name)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = d.Close()
		if _, err := admin.Exec("DROP DATABASE " + d.Name + " WITH (FORCE)"); err != nil {
			t.Error(err)
		}
	})
	return d
}
