package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/regime"
	"github.com/expunge-dev/expunge/internal/store"
)

// State is the one word that users see for a request, or for a dataset within one.
type State string

// The states of a dataset. An open request takes the first of them that any of its datasets has.
const (
	Blocked  State = "blocked" // a person must act
	Failed   State = "failed"  // it will be tried again
	Queued   State = "queued"
	Waiting  State = "waiting" // for the purge, for changes upstream to arrive, or for an obstacle that ends by itself
	Verified State = "verified"
	Retained State = "retained" // their rows stay, under a duty
)

// The states of a request that is not yet accepted. Its clock runs, and nobody is suppressed.
const (
	Unverified State = "unverified"
	Unapproved State = "unapproved"
	Grace      State = "grace"
)

// The states of a request that has ended.
const (
	Closed     State = "closed"
	Superseded State = "superseded" // closed, but the person has been found since
	Cancelled  State = "cancelled"
	Refused    State = "refused"
	Merged     State = "merged" // into an open request of the same person
)

// Status is a request as users see it. It holds no identifier.
type Status struct {
	ID       string    `json:"id"`
	Case     string    `json:"case,omitempty"`
	State    State     `json:"state"`
	Open     bool      `json:"open"`
	Kinds    []string  `json:"identifier_kinds"`
	Received time.Time `json:"received_at"`
	Accepted time.Time `json:"suppressed_at,omitzero"`
	Deadline time.Time `json:"deadline"`
	Ended    time.Time `json:"ended_at,omitzero"`
	// Overdue is set for a request that has passed its deadline without ending.
	Overdue bool `json:"overdue,omitempty"`
	// Reopened is set once it has been taken up again after closing, which starts no clock.
	Reopened bool `json:"reopened,omitempty"`
	// Superseded is when the person was found again, until they have been erased again.
	Superseded time.Time `json:"superseded_at,omitzero"`
	// Repeat is set, in answer to a submission, if the request was there already.
	Repeat   bool            `json:"repeat,omitempty"`
	Handling regime.Handling `json:"handling"`
	// Rows counts those removed so far.
	Rows     int64           `json:"rows_removed"`
	Datasets []DatasetStatus `json:"datasets"`
	// Recipients are told, and never searched.
	Recipients []RecipientStatus `json:"recipients,omitempty"`
	// Expired is set once its certificate, attempts and free text are no longer kept.
	Expired time.Time `json:"evidence_expired_at,omitzero"`
	// Obstacles stop the whole request. Questions are about identifiers that may be somebody else's too.
	Obstacles []store.Obstacle `json:"obstacles,omitempty"`
	Questions []Question       `json:"questions,omitempty"`
}

// Question is a ledger.Question without its identifier.
type Question struct {
	Number   int             `json:"number"`
	Kind     string          `json:"kind"`
	Given    bool            `json:"given"`
	Why      string          `json:"why"`
	Decision ledger.Decision `json:"decision,omitempty"`
}

func questionsOf(r *ledger.Request) (questions []Question) {
	for i, q := range r.Questions {
		questions = append(questions, Question{i + 1, q.Identifier.Kind, q.Given, q.Why, q.Decision})
	}
	return questions
}

// DatasetStatus is the last attempt on a dataset, with its state.
type DatasetStatus struct {
	State State `json:"state"`
	ledger.Attempt
}

func statusOf(a *ledger.Attempt) DatasetStatus {
	s := DatasetStatus{stateOf(a), *a}
	if s.Phase == ledger.Pending {
		s.Deleted = time.Time{} // some of their rows may have gone, but queries are not clean
	}
	return s
}

func stateOf(a *ledger.Attempt) State {
	switch {
	case slices.ContainsFunc(a.Obstacles, func(o store.Obstacle) bool { return !o.Failed && o.Until.IsZero() }):
		return Blocked
	case slices.ContainsFunc(a.Obstacles, func(o store.Obstacle) bool { return o.Failed }):
		return Failed
	case len(a.Obstacles) > 0:
		return Waiting
	case a.Phase == ledger.Verified && a.Retained != nil:
		return Retained
	case a.Phase == ledger.Verified:
		return Verified
	case a.Phase == ledger.Deleted:
		return Waiting
	default:
		return Queued
	}
}

func (e *Engine) status(r *ledger.Request) Status {
	s := Status{
		ID: r.ID, Case: r.Case, Open: r.Status == ledger.Open || r.Status == ledger.Submitted, Kinds: r.Person().Kinds(), Datasets: e.datasetStatuses(r),
		Received: r.Received, Accepted: r.Accepted, Deadline: r.Deadline, Ended: r.Ended, Questions: questionsOf(r),
		Handling: r.Handling, Overdue: running(r) && e.now().After(r.Deadline), Reopened: r.Reopened, Superseded: r.Superseded,
	}
	if s.Recipients = e.recipientStatuses(r); r.EvidenceGone() {
		s.Expired = r.Docket.Expired
	}
	for _, d := range s.Datasets {
		s.Rows += d.Rows
	}
	switch {
	case r.Handling.MergedInto != "":
		s.State = Merged
	case r.Status == ledger.Refused:
		s.State = Refused
	case r.Status == ledger.Submitted && e.awaits(r) != "":
		s.State = e.awaits(r)
	case r.Status == ledger.Cancelled:
		s.State = Cancelled
	case !r.Superseded.IsZero() && !s.Open:
		s.State = Superseded
	case r.Status == ledger.Closed:
		s.State = Closed
	case len(r.Resolution.Obstacles) > 0:
		s.State, s.Obstacles = stateOf(&ledger.Attempt{Obstacles: r.Resolution.Obstacles}), r.Resolution.Obstacles
	default:
		s.State = Queued
		for _, state := range []State{Blocked, Failed, Queued, Waiting} {
			if s.has(state) {
				s.State = state
				break
			}
		}
	}
	return s
}

// datasetStatuses goes by today's map for an open request, and by what was done for any other.
func (e *Engine) datasetStatuses(r *ledger.Request) []DatasetStatus {
	statuses := []DatasetStatus{}
	if r.Status != ledger.Open {
		for _, name := range slices.Sorted(maps.Keys(r.Attempts)) {
			if last := r.Latest(name); settled(last) || r.Status == ledger.Cancelled {
				statuses = append(statuses, statusOf(last))
			}
		}
		return statuses
	}
	for _, dataset := range e.Map.Datasets {
		if !inPlay(dataset) {
			continue
		}
		a := current(r, dataset)
		if a == nil {
			a = &ledger.Attempt{Dataset: dataset.Name, Action: actionOf(dataset), Phase: ledger.Pending}
			if last := r.Latest(dataset.Name); last != nil {
				a.Number, a.Rows, a.Anonymized = last.Number, last.Rows, last.Anonymized
			}
		}
		statuses = append(statuses, statusOf(a))
	}
	return statuses
}

func (e *Engine) statuses(requests []*ledger.Request) []Status {
	statuses := make([]Status, len(requests))
	for i, r := range requests {
		statuses[i] = e.status(r)
	}
	return statuses
}

// has reports whether a dataset or a recipient of the request is in a state.
func (s Status) has(state State) bool {
	return slices.ContainsFunc(s.Datasets, func(d DatasetStatus) bool { return d.State == state }) ||
		slices.ContainsFunc(s.Recipients, func(to RecipientStatus) bool { return to.State == state })
}
