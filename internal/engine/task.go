package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/recipient"
)

// Errand is a recipient that an open request waits for. It is a task if a person must tell it.
type Errand struct {
	Request  string    `json:"request"`
	Deadline time.Time `json:"deadline"`
	Owner    string    `json:"owner,omitempty"`
	RecipientStatus
}

// IsTask reports whether the recipient's owner has it to do.
func (s RecipientStatus) IsTask() bool {
	return s.Via == string(datamap.ViaManual) && s.Standing == ledger.Unanswered
}

func (e *Engine) errands(requests []*ledger.Request) []Errand {
	errands := []Errand{}
	for _, r := range requests {
		for _, to := range e.Map.Recipients {
			if n := e.referral(r, to); r.Status == ledger.Open && n.Outstanding() {
				errands = append(errands, Errand{r.ID, r.Deadline, to.Owner, e.recipientStatus(r, n)})
			}
		}
	}
	return errands
}

// Task is an errand with all that its owner needs, the person's identifiers included.
type Task struct {
	Errand
	Instructions string                 `json:"instructions"`
	Identifiers  []recipient.Identifier `json:"identifiers"`
}

// ShowTask returns an open task, and logs that its identifiers were shown.
func (e *Engine) ShowTask(ctx context.Context, id, name string) (task *Task, err error) {
	err = e.withReferral(ctx, id, name, func(tx *ledger.Tx, r *ledger.Request, to datamap.Recipient) error {
		for _, errand := range e.errands([]*ledger.Request{r}) {
			if errand.Recipient == to.Name && errand.IsTask() {
				task = &Task{errand, to.Text, recipient.Spell(e.Map.Kinds, givenTo(to, r))}
				return tx.Log(ledger.Entry{Time: e.now(), Event: ledger.Shown, Request: r.ID, Recipient: to.Name})
			}
		}
		return refusef("%s has no open task for %s; `expunge task list` shows those that are", r.ID, to.Name)
	})
	return task, err
}

// errandsWhere returns the errands that pass a test, which must be one for an alert, by recipient.
func (e *Engine) errandsWhere(tx *ledger.Tx, test func(Errand) bool) (map[string][]Errand, error) {
	if len(e.Map.Recipients) == 0 {
		return nil, nil
	}
	requests, err := e.worrying(tx)
	byRecipient := map[string][]Errand{}
	for _, errand := range e.errands(requests) {
		if test(errand) {
			byRecipient[errand.Recipient] = append(byRecipient[errand.Recipient], errand)
		}
	}
	return byRecipient, err
}

// taskAlerts has one for each batch that gave an owner tasks.
func (e *Engine) taskAlerts(tx *ledger.Tx) (map[string]string, error) {
	tasks, err := e.errandsWhere(tx, Errand.IsTask)
	messages := map[string]string{}
	for name, open := range tasks {
		byBatch := map[time.Time][]Errand{}
		for _, task := range open {
			byBatch[task.Asked] = append(byBatch[task.Asked], task)
		}
		for asked, batch := range byBatch {
			first := slices.MinFunc(batch, func(a, b Errand) int { return a.Deadline.Compare(b.Deadline) })
			messages[name+" "+asked.Format(time.RFC3339Nano)] = fmt.Sprintf(
				"For %s: %s to have a person erased at %s. The first is due by %s: `expunge task show %s %[3]s` says what to do, and `expunge task list` has them all.",
				first.Owner, plural(len(batch), "task"), name, first.Deadline.Format(time.DateOnly), first.Request)
		}
	}
	return messages, err
}

// recipientAlerts has one for each recipient that is down, is silent, or cannot be told.
func (e *Engine) recipientAlerts(tx *ledger.Tx) (map[string]string, error) {
	stuck, err := e.errandsWhere(tx, func(errand Errand) bool { return len(errand.Obstacles) > 0 })
	messages := map[string]string{}
	for name, errands := range stuck {
		first := errands[0].Obstacles[0]
		messages[name] = fmt.Sprintf("The recipient %s holds %s open. For %s, %s; %s.",
			name, plural(len(errands), "request"), errands[0].Request, first.Cause, cmp.Or(first.Remedy, "`expunge run` tries again"))
	}
	return messages, err
}
