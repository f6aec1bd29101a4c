package ledger

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Alert is something that a person should know of. It holds no identifier.
type Alert struct {
	Number int64 `json:"number"`
	// Topic is the sort of alert, and Subject what it is about. A pair is raised once until it clears.
	Topic   string    `json:"topic"`
	Subject string    `json:"subject"`
	Message string    `json:"message"`
	Raised  time.Time `json:"raised_at"`
	Cleared time.Time `json:"cleared_at,omitzero"`
	// SentTo names the channels that have taken it.
	SentTo []string `json:"sent_to"`
}

// SetAlerts makes a topic's active alerts those of messages, by subject, and clears its others.
func (tx *Tx) SetAlerts(topic string, messages map[string]string, at time.Time) error {
	var subject, message string
	active := map[string]string{}
	err := tx.each("SELECT subject, message FROM alerts WHERE topic = ? AND cleared_at = 0", []any{topic}, []any{&subject, &message}, func() error {
		active[subject] = message
		return nil
	})
	for subject := range active {
		if _, stays := messages[subject]; !stays && err == nil {
			err = tx.exec("UPDATE alerts SET cleared_at = ? WHERE topic = ? AND subject = ? AND cleared_at = 0", toMillis(at), topic, subject)
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(messages)) {
		if message, raised := active[subject]; (!raised || message != messages[subject]) && err == nil {
			err = tx.exec(`INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?, 0, '[]')
				ON CONFLICT (topic, subject) WHERE cleared_at = 0 DO UPDATE SET message = excluded.message`, topic, subject, messages[subject], toMillis(at))
		}
	}
	return err
}

// Alerts returns those that are active or were raised since a time, oldest first.
func (tx *Tx) Alerts(since time.Time) ([]Alert, error) {
	var a Alert
	var sentTo []byte
	alerts := []Alert{}
	err := tx.each("SELECT * FROM alerts WHERE cleared_at = 0 OR raised_at >= ? ORDER BY number", []any{toMillis(since)},
		[]any{&a.Number, &a.Topic, &a.Subject, &a.Message, millis{&a.Raised}, millis{&a.Cleared}, &sentTo}, func() error {
			alerts = append(alerts, a)
			return json.Unmarshal(sentTo, &alerts[len(alerts)-1].SentTo)
		})
	return alerts, err
}

// MarkSent records that a channel has taken an alert.
func (tx *Tx) MarkSent(alert Alert, channel string) error {
	return tx.exec("UPDATE alerts SET sent_to = "+tx.either("json_insert(sent_to, '$[#]', ?)", "sent_to::jsonb || to_jsonb(?::text)")+" WHERE number = ?", channel, alert.Number)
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

// CountAlerts counts those that are active, by topic.
func (tx *Tx) CountAlerts() (map[string]int64, error) {
	counts, topic, active := map[string]int64{}, "", int64(0)
	return counts, tx.each("SELECT topic, count(*) FROM alerts WHERE cleared_at = 0 GROUP BY topic", nil, []any{&topic, &active}, func() error {
		counts[topic] = active
		return nil
	})
}
