package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
)

// condition returns what is wrong now, as a message for each subject.
type condition func(e *Engine, tx *ledger.Tx) (map[string]string, error)

// conditions are the topics of the alerts that Alert raises and clears. Sweeps and drills set their own.
var conditions = map[string]condition{
	"gate":       (*Engine).gateAlerts,
	"recipient":  (*Engine).recipientAlerts,
	"task":       (*Engine).taskAlerts,
	"retraining": (*Engine).retrainingAlerts,
	"inactivity": (*Engine).policyAlerts,
	"superseded": (*Engine).supersededAlerts,
}

// resendFor is how long an alert that has cleared is still worth sending, and showing.
const resendFor = 7 * 24 * time.Hour

// Alerts are the active and recent ones.
type Alerts struct {
	Alerts []ledger.Alert `json:"alerts"`
	// Undelivered says why some have not been sent. The next Alert tries again.
	Undelivered []string `json:"undelivered,omitempty"`
}

// Alert brings the alerts up to date, and sends each to every channel that has not had it.
func (e *Engine) Alert(ctx context.Context) (*Alerts, error) {
	l, err := e.existingLedger(ctx)
	if err != nil {
		return nil, err
	}
	ctx, release, err := l.Lease(ctx, "alerts", nil)
	if err != nil {
		return nil, err
	}
	defer release()
	result := &Alerts{}
	if err := l.Update(ctx, func(tx *ledger.Tx) error {
		for topic, check := range conditions {
			messages, err := check(e, tx)
			if err != nil {
				return err
			}
			if err := tx.SetAlerts(topic, messages, e.now()); err != nil {
				return err
			}
		}
		if err := e.setRequestAlerts(tx); err != nil {
			return err
		}
		result.Alerts, err = tx.Alerts(e.now().Add(-resendFor))
		return err
	}); err != nil {
		return nil, err
	}
	for _, c := range e.channels() {
		if err := e.deliver(ctx, c, result); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (e *Engine) supersededAlerts(tx *ledger.Tx) (map[string]string, error) {
	requests, err := tx.Requests(ledger.ClosedAndSuperseded)
	if err != nil || len(requests) == 0 {
		return nil, err
	}
	return map[string]string{"certificates": fmt.Sprintf("Certificates are superseded, because their people were found again: %s, the first of which is %s. `expunge sweep --repair` erases them.",
		plural(len(requests), "request"), requests[0].ID)}, nil
}

// existingLedger is for the commands to which a new ledger would pass for an empty list.
func (e *Engine) existingLedger(ctx context.Context) (*ledger.Ledger, error) {
	if exists, err := e.HasLedger(ctx); err != nil {
		return nil, err
	} else if !exists {
		return nil, refusef("there is no ledger in %s, so nobody is known to have been erased; correct `state` in the map, or run `expunge ledger restore`", ledger.ConfigOf(e.Map).Place())
	}
	return e.Ledger(ctx)
}
