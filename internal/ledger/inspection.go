package ledger

import (
	"encoding/json"
	"time"
)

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
