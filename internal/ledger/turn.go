package ledger

import (
	"context"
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

// KeepCheckpoint does what Close does, for a process that stays.
func (l *Ledger) KeepCheckpoint(ctx context.Context) error { return l.keepCheckpoint(ctx) }

// Ready returns nil if the ledger can be read, is as it was last signed, and has not been rolled back.
func (l *Ledger) Ready(ctx context.Context) error {
	if err := l.CheckCheckpoint(ctx); err != nil {
		return err
	}
	return l.View(ctx, func(tx *Tx) error {
		_, err := tx.Head()
		return err
	})
}
