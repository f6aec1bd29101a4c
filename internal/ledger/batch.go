package ledger

import (
	"errors"
	"time"
)

// LastBatch returns when queued requests were last taken up.
func (tx *Tx) LastBatch() (last time.Time, err error) {
	text, err := tx.setting("last_batch")
	if err == nil && text != "" {
		err = last.UnmarshalText([]byte(text))
	}
	return last, err
}

// StartBatch records that queued requests are being taken up.
func (tx *Tx) StartBatch(at time.Time) error {
	return errors.Join(tx.set("last_batch", at.Format(time.RFC3339Nano)), tx.exec("UPDATE glances SET stale_at = 1 WHERE queued = 1"))
}

// AppliedScope names the datasets to which every closed request has been applied, or is empty.
func (tx *Tx) AppliedScope() (string, error) { return tx.setting("applied_scope") }

// SetAppliedScope sets what AppliedScope returns.
func (tx *Tx) SetAppliedScope(scope string) error { return tx.set("applied_scope", scope) }
