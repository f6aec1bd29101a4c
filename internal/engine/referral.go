package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// referral returns where a recipient stands with an open request: as it is stored, or as a new
// round would begin.
func (e *Engine) referral(r *ledger.Request, to datamap.Recipient) ledger.Referral {
	last, known := r.Referrals[to.Name]
	basis := r.DigestOf(to.Kinds)[:8]
	gained := last.Basis != basis && len(givenTo(to, r)) > 0
	cameBack := to.OnRepair && !r.Superseded.IsZero() && !r.Superseded.Equal(last.Repair)
	switch {
	case !known:
	case last.Standing == ledger.NotNotified:
		if last.Waived || r.Reopened {
			return last
		}
	case last.Standing == ledger.SaidDone, last.Standing == ledger.SaidResidual && last.Until.After(e.now()):
		if !gained && !cameBack {
			return last
		}
	}
	next := ledger.Referral{Recipient: to.Name, Via: string(to.Via), Round: last.Round, Basis: basis, Repair: r.Superseded, Told: last.Told, Kinds: last.Kinds}
	if next.Note = excuse(r, to, known); next.Note != "" {
		next.Standing = ledger.NotNotified
	} else if !r.HeldUntil.IsZero() {
		next.Standing, next.Until = ledger.Withheld, r.HeldUntil
	} else if last.Outstanding() && last.Basis == basis && last.Via == next.Via {
		return last
	} else {
		next.Standing, next.Round = ledger.Untold, last.Round+1
	}
	return next
}

// excuse returns why a recipient is not told of a request, if it is not.
func excuse(r *ledger.Request, to datamap.Recipient, known bool) string {
	switch {
	case to.Via == datamap.NotNotified:
		return to.Text
	case r.Docket.Synthetic && !to.OnDrill:
		return "the person was made up for a drill"
	case !known && !r.Docket.Expired.IsZero():
		return "the record of what it was told when the request first closed has expired"
	case !known && r.Reopened:
		return "it entered the map after the request had first closed"
	case len(givenTo(to, r)) > 0:
		return ""
	case r.Unsought(to.Kinds):
		return "the person has no identifier of a kind that it takes"
	case len(r.Identifiers) == 0 || r.Reopened:
		return "the identifiers that it takes are no longer kept"
	default:
		return ""
	}
}

// givenTo returns the only identifiers of a request that a recipient may have.
func givenTo(to datamap.Recipient, r *ledger.Request) []match.Identifier {
	return slices.DeleteFunc(slices.Clone(r.Identifiers), func(id match.Identifier) bool { return !slices.Contains(to.Kinds, id.Kind) })
}

func unknownTo(to datamap.Recipient) store.Obstacle {
	return store.Obstacle{
		Cause:  fmt.Sprintf("it takes %s, and they are known by no identifier of that kind", strings.Join(to.Kinds, " or ")),
		Remedy: fmt.Sprintf("give the same identifiers again, adding %s=VALUE, or record why it is not told with `expunge recipient waive`", to.Kinds[0]),
	}
}

// noticeKey is the same for each sending of one round's notice.
func noticeKey(r *ledger.Request, n ledger.Referral) string {
	return fmt.Sprintf("%s_%s_%d", r.ID, n.Recipient, n.Round)
}

func (e *Engine) recipient(name string) (datamap.Recipient, bool) {
	for _, to := range e.Map.Recipients {
		if to.Name == name {
			return to, true
		}
	}
	return datamap.Recipient{}, false
}

// awaitsRecipients reports whether one has yet to be told, or to answer.
func (e *Engine) awaitsRecipients(r *ledger.Request) bool {
	return slices.ContainsFunc(e.Map.Recipients, func(to datamap.Recipient) bool { return e.referral(r, to).Outstanding() })
}

// willTellAgain reports whether a recipient may still need the identifiers of a request that is closing.
func (e *Engine) willTellAgain(r *ledger.Request) bool {
	return slices.ContainsFunc(e.Map.Recipients, func(to datamap.Recipient) bool {
		n := r.Referrals[to.Name]
		return !n.Until.IsZero() || to.OnRepair && n.Standing == ledger.SaidDone
	})
}

// The states that only a recipient has. Neither is ever Verified.
const (
	Acknowledged State = "acknowledged" // on its own word
	NotNotified  State = "not_notified"
)

// RecipientStatus is a referral, with its state.
type RecipientStatus struct {
	State State `json:"state"`
	// Key is that of its notice.
	Key string `json:"key,omitempty"`
	ledger.Referral
}

// recipientStatuses goes by today's map for an open request, and by what was done for any other.
func (e *Engine) recipientStatuses(r *ledger.Request) (statuses []RecipientStatus) {
	if r.Status != ledger.Open {
		for _, name := range slices.Sorted(maps.Keys(r.Referrals)) {
			statuses = append(statuses, e.recipientStatus(r, r.Referrals[name]))
		}
		return statuses
	}
	for _, to := range e.Map.Recipients {
		statuses = append(statuses, e.recipientStatus(r, e.referral(r, to)))
	}
	return statuses
}

func (e *Engine) recipientStatus(r *ledger.Request, n ledger.Referral) RecipientStatus {
	s := RecipientStatus{Referral: n}
	if n.Tries > 0 {
		s.Key = noticeKey(r, n)
	}
	if to, mapped := e.recipient(n.Recipient); mapped && r.Status == ledger.Open && e.silent(n, to) {
		s.Obstacles = append(slices.Clip(s.Obstacles), store.Obstacle{
			Cause:  "it was asked on " + n.Asked.Format(time.DateOnly) + ", and has not answered",
			Remedy: "ask " + cmp.Or(to.Owner, "it") + ", and record the answer with `expunge recipient ack`",
		})
	}
	switch {
	case len(s.Obstacles) > 0:
		s.State = stateOf(&ledger.Attempt{Obstacles: s.Obstacles})
	case n.Standing == ledger.Untold && len(r.Attempts) == 0:
		s.State = Queued
	case n.Outstanding():
		s.State = Waiting
	case n.Standing == ledger.Withheld:
		s.State = Retained
	case n.Standing == ledger.NotNotified:
		s.State = NotNotified
	default:
		s.State = Acknowledged
	}
	return s
}

func (e *Engine) silent(n ledger.Referral, to datamap.Recipient) bool {
	return n.Standing == ledger.Unanswered && !n.Asked.Add(to.AnswerWithin).After(e.now())
}
