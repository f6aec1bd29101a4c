package ledger

import (
	"bytes"
	"encoding/hex"
	"time"
)

// CallsLast is how long an idempotency key is remembered.
const CallsLast = 24 * time.Hour

// Call is an earlier use of an idempotency key.
type Call struct {
	// Same is set if it had the same content.
	Same    bool
	Started time.Time
	// Answer is nil until it has one.
	Answer []byte
}

// EarlierCall returns nil for a key that is new. The id and the content are keyed hashes.
func (tx *Tx) EarlierCall(id, content []byte, now time.Time) (earlier *Call, err error) {
	var call Call
	var known, sealed []byte
	err = tx.each("SELECT content, started_at, answer FROM calls WHERE id = ? AND started_at > ?", []any{id, toMillis(now.Add(-CallsLast))},
		[]any{&known, millis{&call.Started}, &sealed}, func() (err error) {
			if earlier, call.Same = &call, bytes.Equal(known, content); sealed != nil {
				call.Answer, err = tx.unseal(sealed, hex.EncodeToString(id), "the answer to a call")
			}
			return err
		})
	return earlier, err
}

// BeginCall records that a key is in use.
func (tx *Tx) BeginCall(id, content []byte, now time.Time) error {
	return tx.exec(`INSERT INTO calls VALUES (?, ?, ?, NULL)
		ON CONFLICT (id) DO UPDATE SET content = excluded.content, started_at = excluded.started_at, answer = NULL`, id, content, toMillis(now))
}

// EndCall keeps a call's answer. Without one, it frees the key.
func (tx *Tx) EndCall(id, answer []byte) error {
	if answer == nil {
		return tx.exec("DELETE FROM calls WHERE id = ?", id)
	}
	return tx.exec("UPDATE calls SET answer = ? WHERE id = ?", tx.seal(answer, hex.EncodeToString(id)), id)
}

// ForgetCalls removes those that have had their time.
func (tx *Tx) ForgetCalls(now time.Time) error {
	return tx.exec("DELETE FROM calls WHERE started_at <= ?", toMillis(now.Add(-CallsLast)))
}
