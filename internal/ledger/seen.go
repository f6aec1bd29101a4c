package ledger

// Seen returns a summary of each of a dataset's files in which a sweep found nobody, by the file's key.
func (tx *Tx) Seen(dataset string) (map[string]string, error) {
	seen, file, summary := map[string]string{}, []byte(nil), ""
	return seen, tx.each("SELECT file, summary FROM seen WHERE dataset = ?", []any{dataset}, []any{&file, &summary}, func() error {
		seen[string(file)] = summary
		return nil
	})
}

// SetSeen changes what Seen returns from before to after.
func (tx *Tx) SetSeen(dataset string, before, after map[string]string) error {
	for file := range before {
		if _, kept := after[file]; !kept {
			if err := tx.exec("DELETE FROM seen WHERE dataset = ? AND file = ?", dataset, []byte(file)); err != nil {
				return err
			}
		}
	}
	for file, summary := range after {
		if before[file] != summary {
			if err := tx.exec("INSERT INTO seen VALUES (?, ?, ?) ON CONFLICT (dataset, file) DO UPDATE SET summary = excluded.summary", dataset, []byte(file), summary); err != nil {
				return err
			}
		}
	}
	return nil
}

// ForgetAllSeen has the next sweep read every file.
func (tx *Tx) ForgetAllSeen() error { return tx.exec("DELETE FROM seen") }

// ClosedWithout reports whether somebody who is suppressed has a closed request that never came to a dataset.
func (tx *Tx) ClosedWithout(dataset string) (bool, error) {
	return value[bool](tx, `SELECT EXISTS (SELECT 1 FROM requests r WHERE status = 'closed'
		AND NOT EXISTS (SELECT 1 FROM attempts WHERE request = r.number AND dataset = ?)
		AND EXISTS (SELECT 1 FROM suppressions WHERE request = r.number AND NOT lifted))`, dataset)
}
