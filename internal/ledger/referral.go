package ledger

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// The events of recipients.
const (
	Referred     Event = "referred" // one for each recipient of a batch
	Acknowledged Event = "acknowledged"
	Waived       Event = "waived"
	Shown        Event = "shown" // a task's identifiers, to whoever does it
)

// Standing is how far a recipient has got with a request.
type Standing string

// The standings. What a recipient has done is only ever what it said.
const (
	Untold       Standing = "untold"
	Unanswered   Standing = "unanswered"
	SaidDone     Standing = "said_done"
	SaidResidual Standing = "said_residual" // some copies remain until a date
	NotNotified  Standing = "not_notified"
	Withheld     Standing = "withheld" // while the person is under a hold
)

// Referral is the state of one request with one recipient.
type Referral struct {
	Recipient string   `json:"recipient"`
	Via       string   `json:"via"`
	Standing  Standing `json:"standing"`
	// Round counts the times that it was asked anew, each under a key of its own.
	Round int `json:"round"`
	// Basis names the identifiers of this round, and Repair the return of the person that it answers.
	Basis  string    `json:"basis"`
	Repair time.Time `json:"repair_of,omitzero"`
	Kinds  []string  `json:"identifier_kinds,omitempty"`

	// Told is when it first took a notice, and Asked when it first took this round's.
	Told     time.Time `json:"told_at,omitzero"`
	Asked    time.Time `json:"asked_at,omitzero"`
	Answered time.Time `json:"answered_at,omitzero"`
	Until    time.Time `json:"until,omitzero"`
	// By is who recorded the answer, or the waiver. Note is their remark, or why it is not told.
	By     string `json:"by,omitempty"`
	Note   string `json:"note,omitempty"`
	Waived bool   `json:"waived,omitempty"`

	Obstacles []store.Obstacle `json:"obstacles,omitempty"`
	// Due is when it is sent again. Tries counts the sendings, and Failures those in a row that failed.
	Due      time.Time `json:"due_at,omitzero"`
	Tries    int       `json:"tries,omitempty"`
	Failures int       `json:"failures,omitempty"`
}

// Outstanding reports whether the referral holds its request open.
func (n Referral) Outstanding() bool { return n.Standing == Untold || n.Standing == Unanswered }

// DigestOf is Digest, for the tokens of some kinds.
func (r *Request) DigestOf(kinds []string) string {
	return digestTokens(slices.DeleteFunc(slices.Concat(r.Tokens, r.Lifted), func(t match.KindToken) bool { return !slices.Contains(kinds, t.Kind) }))
}

// SaveReferral stores a referral.
func (tx *Tx) SaveReferral(r *Request, n Referral) error {
	r.note(n)
	state, _ := json.Marshal(n)
	return tx.change(r, "INSERT INTO referrals VALUES (?, ?, ?) ON CONFLICT (request, recipient) DO UPDATE SET state = excluded.state", r.number, n.Recipient, string(state))
}

func (r *Request) note(n Referral) {
	if r.Referrals == nil {
		r.Referrals = map[string]Referral{}
	}
	r.Referrals[n.Recipient] = n
}

// RefreshReferrals reads again what can change without the batch's lease: answers, and holds.
func (tx *Tx) RefreshReferrals(requests []*Request) error {
	byNumber, numbers := map[int64]*Request{}, []int64{}
	for _, r := range requests {
		byNumber[r.number], numbers, r.HeldUntil = r, append(numbers, r.number), time.Time{}
	}
	list, _ := json.Marshal(numbers)
	return tx.loadReferrals(string(list), byNumber)
}

func (tx *Tx) loadReferrals(numbers string, requests map[int64]*Request) error {
	var number int64
	var until time.Time
	if err := tx.each(`SELECT request, max(until) FROM hold_tokens JOIN holds ON number = hold CROSS JOIN suppressions USING (token)
		WHERE NOT lifted GROUP BY request`, nil, []any{&number, millis{&until}}, func() error {
		if r := requests[number]; r != nil {
			r.HeldUntil = until
		}
		return nil
	}); err != nil {
		return err
	}
	var state []byte
	return tx.each("SELECT request, state FROM referrals WHERE request IN (SELECT value FROM json_each(?))", []any{numbers}, []any{&number, &state}, func() error {
		var n Referral
		if json.Unmarshal(state, &n) != nil {
			return damagedf("a referral of %s was changed", requests[number].ID)
		}
		requests[number].note(n)
		return nil
	})
}
