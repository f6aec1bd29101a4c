package postgres

import (
	"database/sql"
	"os"
	"testing"
)

// ForLedger returns the URL of a new database if EXPUNGE_LEDGER is postgres, and otherwise "",
// which leaves a ledger in its folder.
func ForLedger(t testing.TB) string {
	t.Helper()
	if os.Getenv("EXPUNGE_LEDGER") != "postgres" {
		return ""
	}
	return New(t).URI
}

// StateSetting is ForLedger as a line of a map.
func StateSetting(t testing.TB) string {
	t.Helper()
	if url := ForLedger(t); url != "" {
		return "state: '" + url + "'\n"
	}
	return ""
}

// Folder has a database write its pages out, and returns where they are. The write-ahead log is elsewhere.
func Folder(db *sql.DB) (dir string, err error) {
	if _, err = db.Exec("CHECKPOINT"); err == nil {
		err = db.QueryRow("SELECT current_setting('data_directory') || '/base/' || oid FROM pg_database WHERE datname = current_database()").Scan(&dir)
	}
	return dir, err
}
