package ledger

import (
	"errors"
	"time"
)

// Expired is the event of a request's evidence being removed.
const Expired Event = "expired"

// EndedBy selects the requests that had ended by a time, and still have their evidence.
func EndedBy(cutoff time.Time) Selection {
	return Selection{"(ended_at BETWEEN 1 AND ? AND NOT EXISTS (SELECT 1 FROM dockets WHERE request = number AND expired_at > ended_at))", []any{toMillis(cutoff)}}
}

// Expire removes all of an ended request but its dates, its status and its suppression.
func (tx *Tx) Expire(r *Request, at time.Time) error {
	for _, table := range []string{"certificates", "attempts", "referrals", "refusals"} {
		if err := tx.exec("DELETE FROM "+table+" WHERE request = ?", r.number); err != nil {
			return err
		}
	}
	r.Case, r.Attempts, r.Referrals, r.Resolution.Obstacles = "", nil, nil, nil
	r.Docket.Expired, r.Docket.Review, r.Docket.Registers = at, time.Time{}, ""
	for _, act := range r.Handling.Acts() {
		act.By, act.Note = "", ""
	}
	return errors.Join(tx.Obstruct(r), tx.setStatus(r, r.Status, r.Ended, false), tx.SaveDocket(r), tx.Handle(r, Expired, at))
}

// ExpireRemarks removes the free text up to a time that belongs to no request.
func (tx *Tx) ExpireRemarks(cutoff time.Time) error {
	started := tx.either("unixepoch(result ->> 'started_at')", "floor(extract(epoch FROM (result ->> 'started_at')::timestamptz))::bigint")
	at := toMillis(cutoff)
	for statement, args := range map[string][]any{
		"UPDATE lifts SET record = " + tx.withMember("record", "reason") + " WHERE lifted_at <= ? AND record ->> 'reason' != ''": {"", at},
		"UPDATE holds SET basis = '', reason = '' WHERE ended_at BETWEEN 1 AND ? AND basis != ''":                                {at},
		"DELETE FROM alerts WHERE cleared_at != 0 AND cleared_at <= ?":                                                           {at},
		"DELETE FROM inspections WHERE " + started + " * 1000 <= ?":                                                              {at},
	} {
		changed, err := value[bool](tx, statement+" RETURNING true", args...)
		if err != nil {
			return err
		}
		tx.destroyed = tx.destroyed || changed
	}
	return nil
}
