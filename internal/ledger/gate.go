package ledger

import (
	"encoding/json"
	"time"

	"github.com/expunge-dev/expunge/gate/source"
)

// Gate is the sum of a named gate's reports, from however many processes.
type Gate struct {
	source.Counts
	// Version is that of the list in its last report.
	Version  string    `json:"list_version,omitempty"`
	Reported time.Time `json:"reported_at,omitzero"`
	// LastHit is when it last reported a row of somebody on the list, and SeenSince counts the rows after that.
	LastHit   time.Time `json:"last_hit_at,omitzero"`
	SeenSince int64     `json:"seen_since_last_hit"`
}

// ReportGate adds a report to its gate's.
func (tx *Tx) ReportGate(report source.Report, at time.Time) error {
	var gate Gate
	state, err := value[string](tx, "SELECT state FROM gates WHERE name = ?", report.Gate)
	if err == nil && state != "" {
		err = json.Unmarshal([]byte(state), &gate)
	}
	if err != nil {
		return err
	}
	gate.Add(report.Counts)
	gate.Version, gate.Reported, gate.SeenSince = report.Version.String(), at, gate.SeenSince+report.Seen-report.Refused
	if report.Hits() > 0 {
		gate.LastHit, gate.SeenSince = at, 0
	}
	if err := tx.AddFigure(Figure{Series: GateRows, Moment: Day(at), Label: report.Gate, Things: report.Seen, Amount: report.Hits()}); err != nil {
		return err
	}
	sum, _ := json.Marshal(gate)
	return tx.exec("INSERT INTO gates VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET state = excluded.state", report.Gate, string(sum))
}

// Gates returns those that have reported, by name.
func (tx *Tx) Gates() (map[string]Gate, error) {
	var name string
	var state []byte
	gates := map[string]Gate{}
	err := tx.each("SELECT name, state FROM gates", nil, []any{&name, &state}, func() error {
		var gate Gate
		err := json.Unmarshal(state, &gate)
		gates[name] = gate
		return err
	})
	return gates, err
}

// ResetGate forgets a gate's reports, and reports whether there were any.
func (tx *Tx) ResetGate(name string) (known bool, err error) {
	return value[bool](tx, "DELETE FROM gates WHERE name = ? RETURNING true", name)
}
