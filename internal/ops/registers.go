package ops

import (
	"cmp"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
)

// Registered is an entry of one of the map's registers, as `expunge map` shows it.
type Registered struct {
	Name string `json:"name"`
	// Register is recipient, backup or cannot_erase.
	Register string `json:"register"`
	Owner    string `json:"owner,omitempty"`
	Holds    string `json:"holds"`
	Handling string `json:"handling"`
}

func registersOf(m *datamap.Map) (entries []Registered) {
	const all = "every dataset"
	for _, to := range m.Recipients {
		handling := string(to.Via) + ", given " + strings.Join(to.Kinds, ", ")
		if to.Via == datamap.NotNotified {
			handling = "not notified: " + to.Text
		}
		entries = append(entries, Registered{to.Name, "recipient", to.Owner, to.Received, handling})
	}
	for _, b := range m.Backups {
		entries = append(entries, Registered{b.Name, "backup", b.Owner, cmp.Or(strings.Join(b.Covers, ", "), all), "expires after " + span(b.Retention) + "; restored by " + b.RestoredBy})
	}
	for _, u := range m.CannotErase {
		handling := u.Mitigation
		if !u.RetrainOn.IsZero() {
			handling += "; to be retrained by " + u.RetrainOn.Format(time.DateOnly)
		}
		entries = append(entries, Registered{u.Name, "cannot_erase", u.Owner, cmp.Or(strings.Join(u.From, ", "), all), handling})
	}
	return entries
}
