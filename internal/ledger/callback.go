package ledger

import "time"

// Callback is somewhere that is told how an order stands.
type Callback struct {
	Order, Target []byte
	// Told is the last status that it took.
	Told string
	// Due is zero while it waits for the request to change. Failures counts those in a row.
	Due      time.Time
	Failures int

	id []byte
}

// wakeCallbacks leaves those that are failing to their own time.
func (tx *Tx) wakeCallbacks(r *Request) error {
	return tx.exec("UPDATE callbacks SET due_at = 1 WHERE request = ? AND due_at = 0", r.ID)
}

// DueCallbacks returns at most so many, from the longest due.
func (tx *Tx) DueCallbacks(now time.Time, most int) (due []Callback, err error) {
	var c Callback
	err = tx.each("SELECT id, order_id, target, told, due_at, failures FROM callbacks WHERE due_at != 0 AND due_at <= ? ORDER BY due_at LIMIT ?", []any{toMillis(now), most},
		[]any{&c.id, &c.Order, &c.Target, &c.Told, millis{&c.Due}, &c.Failures}, func() (err error) {
			c.Target, err = tx.unseal(c.Target, string(c.id), "a callback's address")
			due = append(due, c)
			return err
		})
	return due, err
}

// SaveCallback stores how far a callback has got.
func (tx *Tx) SaveCallback(c Callback) error {
	return tx.exec("UPDATE callbacks SET told = ?, due_at = ?, failures = ? WHERE id = ?", c.Told, toMillis(c.Due), c.Failures, c.id)
}

// EndCallback forgets one, with its address.
func (tx *Tx) EndCallback(c Callback) error {
	return tx.exec("DELETE FROM callbacks WHERE id = ?", c.id)
}

// FailingCallbacks counts those whose last try failed.
func (tx *Tx) FailingCallbacks() (int64, error) {
	return value[int64](tx, "SELECT count(*) FROM callbacks WHERE due_at != 0 AND failures > 0")
}
