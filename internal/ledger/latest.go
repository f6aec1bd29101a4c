package ledger

import "encoding/json"

// LatestQueries selects the last of a dataset's queries that came before one, or before now if there is no such query.
func LatestQueries(dataset, before string, most int) QuerySelection {
	return QuerySelection{`number IN (SELECT number FROM queries WHERE dataset = ?
		AND number < coalesce((SELECT number FROM queries WHERE id = ?), ?) ORDER BY number DESC LIMIT ?)`, []any{dataset, before, int64(1 << 62), most}}
}

// LatestAlerts returns the messages of the active alerts on some topics, newest first.
func (tx *Tx) LatestAlerts(topics []string, most int) (messages []string, err error) {
	list, _ := json.Marshal(topics)
	var message string
	err = tx.each("SELECT message FROM alerts WHERE cleared_at = 0 AND topic IN (SELECT value FROM json_each(?)) ORDER BY raised_at DESC, topic, subject LIMIT ?",
		[]any{string(list), most}, []any{&message}, func() error {
			messages = append(messages, message)
			return nil
		})
	return messages, err
}
