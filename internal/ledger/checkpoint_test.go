package ledger

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestAnOpenLedgerDoesNotHideARollback(t *testing.T) { onBoth(t, doesNotHideARollback) }

func doesNotHideARollback(t *testing.T, newConfig func(*testing.T) Config) {
	config := newConfig(t)
	config.Checkpoint = filepath.Join(t.TempDir(), "checkpoint")
	l, old := connect(t, config), config.inFolder(t.TempDir())
	_, err := accept(t, l, "first@example.com")
	copyErr := l.copyInto(t.Context(), old.Dir)
	_, secondErr := accept(t, l, "second@example.com")
	must(t, err, copyErr, secondErr, connect(t, old).install(t.Context(), config, true))

	_, _, leasing := l.Lease(t.Context(), BatchLease, nil)
	_, writing := accept(t, l, "third@example.com")
	_, opening := Connect(t.Context(), config)
	for _, err := range []error{leasing, writing, opening} {
		if _, noticed := errors.AsType[*RolledBack](err); !noticed {
			t.Errorf("after the rollback, the ledger gave %v", err)
		}
	}
}
