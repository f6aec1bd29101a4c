package ledger

func (tx *Tx) wakeCallbacks(r *Request) error {
	return tx.exec("UPDATE callbacks SET due_at = 1 WHERE request = ? AND due_at = 0", r.ID)
}
