package engine

import (
	"context"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
)

// Recheck says whom to look for again. With neither field, it is everybody who is suppressed.
type Recheck struct {
	IDs []string
	// People are found by token, and their identifiers let a closed request be tested in full.
	People []Intake
	Deep   bool
}

// Verify looks again for the people of some requests, and records what it finds. A hit sends an
// open request back to the start in that dataset, and supersedes a closed one's certificate.
func (e *Engine) Verify(ctx context.Context, recheck Recheck) (*Report, error) {
	ctx, release, err := e.lease(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	requests, err := e.toRecheck(ctx, recheck)
	if err != nil {
		return nil, err
	}
	l := e.lookingFor(requests, recheck.People)
	if l.deep = recheck.Deep; len(l.requests) == 0 {
		return nil, refusef("there is no request to verify; to look for somebody, run `expunge find KIND=VALUE`")
	}
	report, err := e.look(ctx, l)
	if err != nil {
		return nil, err
	}
	return report, e.update(ctx, func(tx *ledger.Tx) error { return e.recordRecheck(tx, requests, len(l.requests), report, recheck.Deep) })
}

func (e *Engine) toRecheck(ctx context.Context, recheck Recheck) ([]*ledger.Request, error) {
	selection := ledger.All
	for _, id := range recheck.IDs {
		if _, err := e.request(ctx, id); err != nil {
			return nil, err
		}
		selection = ledger.ByID(recheck.IDs...)
	}
	if len(recheck.People) > 0 {
		selection = e.ledger.ByIdentifier(allIdentifiers(recheck.People)...)
	}
	requests, err := e.load(ctx, selection)
	return slices.DeleteFunc(requests, func(r *ledger.Request) bool { return len(r.Tokens) == 0 }), err
}

// lookingFor seeks each request, with what plain identifiers the user gave for its tokens, and then
// each intake that has an identifier which no request has.
func (e *Engine) lookingFor(requests []*ledger.Request, intakes []Intake) (l looking) {
	plain, suppressed := map[match.KindToken]match.Identifier{}, map[match.Identifier]bool{}
	for _, id := range allIdentifiers(intakes) {
		plain[e.ledger.Secrets.Token.Token(id)] = id
	}
	for _, r := range requests {
		sought := *r
		for _, token := range r.Tokens {
			if id, given := plain[token]; given {
				suppressed[id], sought.Identifiers = true, append(without(sought.Identifiers, []match.Identifier{id}), id)
			}
		}
		if l.requests, l.labels = append(l.requests, &sought), append(l.labels, r.ID); r.Accepted.After(l.since) {
			l.since = r.Accepted
		}
	}
	for _, in := range intakes {
		if slices.ContainsFunc(in.Identifiers, func(id match.Identifier) bool { return !suppressed[id] }) {
			l.requests, l.labels = append(l.requests, &ledger.Request{Identifiers: in.Identifiers, Received: e.now()}), append(l.labels, in.Label)
		}
	}
	return l
}

func (e *Engine) recordRecheck(tx *ledger.Tx, requests []*ledger.Request, people int, report *Report, deep bool) error {
	for _, part := range report.Datasets {
		var outcomes []string
		mark := func(subjects []match.Subject, outcome string) {
			if subjects == nil {
				outcomes = slices.Repeat([]string{outcome}, people)
			}
			for _, subject := range subjects {
				outcomes[subject] = outcome
			}
		}
		mark(nil, "absent")
		for _, obstacle := range part.Obstacles {
			mark(obstacle.Subjects, "not ruled out")
		}
		for _, hit := range part.Hits {
			mark(append([]match.Subject{}, hit.subjects...), "found")
		}
		entry := ledger.Entry{Time: e.now(), Event: ledger.Rechecked, Dataset: part.Name, Outcomes: map[string][]string{}}
		for i, r := range requests {
			entry.Outcomes[outcomes[i]] = append(entry.Outcomes[outcomes[i]], r.ID)
			if outcomes[i] == "found" {
				if err := e.recordFound(tx, r, part.Name, deep); err != nil {
					return err
				}
			}
		}
		if err := tx.Log(entry); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) recordFound(tx *ledger.Tx, r *ledger.Request, dataset string, deep bool) error {
	if r.Status == ledger.Closed {
		if !r.Superseded.IsZero() {
			return nil
		}
		return tx.Supersede(r, e.now())
	}
	// Otherwise a shallower verification would close the request over what this one found.
	if deep && !r.Deep {
		if err := tx.Deepen(r); err != nil {
			return err
		}
	}
	if last := r.Latest(dataset); last == nil || !settled(last) {
		return nil
	}
	it := item{Attempt: r.Begin(dataset, e.now())}
	it.startOver()
	it.Due = time.Time{}
	return tx.Save(r, it.Attempt)
}
