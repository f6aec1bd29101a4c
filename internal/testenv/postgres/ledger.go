package postgres

import (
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
