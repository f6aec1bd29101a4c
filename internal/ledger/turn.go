package ledger

import (
	"encoding/json"
	"time"
)

// Turn is the last time that any server's scheduler did a job.
type Turn struct {
	Started time.Time `json:"started_at"`
	Failed  bool      `json:"failed,omitempty"`
}

// LastTurn is zero for a job that has never run.
func (tx *Tx) LastTurn(job string) (turn Turn, err error) {
	stored, err := tx.setting("turn_" + job)
	if err == nil && stored != "" && json.Unmarshal([]byte(stored), &turn) != nil {
		err = damagedf("the time of the last %s was changed", job)
	}
	return turn, err
}

// EndTurn records one.
func (tx *Tx) EndTurn(job string, turn Turn) error {
	stored, _ := json.Marshal(turn)
	return tx.set("turn_"+job, string(stored))
}
