package ledger

import (
	"encoding/json"
	"time"
)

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

// Record keeps the result of a sweep, a replay or a drill, and logs its digest and outcomes.
func (tx *Tx) Record(event Event, result any, outcomes map[string][]string, at time.Time) error {
	content, err := json.Marshal(result)
	if err != nil {
		return err
	}
	if err := tx.exec("INSERT INTO inspections VALUES (NULL, ?, ?)", string(event), string(content)); err != nil {
		return err
	}
	return tx.Log(Entry{Time: at, Event: event, Digest: digest(content), Outcomes: outcomes})
}

// Recorded returns the last results that Record kept for an event, newest first.
func Recorded[T any](tx *Tx, event Event, most int) ([]T, error) {
	results, content := []T{}, []byte(nil)
	err := tx.each("SELECT result FROM inspections WHERE event = ? ORDER BY number DESC LIMIT ?", []any{string(event), most}, []any{&content}, func() error {
		results = append(results, *new(T))
		return json.Unmarshal(content, &results[len(results)-1])
	})
	return results, err
}
