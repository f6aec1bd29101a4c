package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/regime"
)

// Intake is one person as they were asked for.
type Intake struct {
	// Label tells the user which person is meant without naming them, such as "line 3".
	Label       string
	Identifiers []match.Identifier
	Case        string
	// Received is when the clock started; zero is now.
	Received time.Time
	// Regime and Ground are names, or empty for the defaults. VerifiedHow says how the actor knows who they are.
	Regime, Ground, VerifiedHow string

	// synthetic is set for a drill's person, for whom there is nobody to approve or to cancel.
	synthetic bool
}

// Options are the user's choices for an erasure.
type Options struct {
	// Force passes the over-deletion guard, Deep verifies every column, and PurgeNow skips the wait.
	Force, Deep, PurgeNow bool
	// Sample is how many matched rows of each dataset a plan shows.
	Sample int
}

// tidy checks the intakes, and drops those that repeat an earlier one.
func (e *Engine) tidy(intakes []Intake) ([]Intake, error) {
	var kept []Intake
	seen := map[string]int{}
	for _, in := range intakes {
		in.Identifiers = slices.Compact(slices.SortedFunc(slices.Values(in.Identifiers), match.Identifier.Compare))
		in.Received = cmp.Or(in.Received, e.now()).UTC().Truncate(time.Millisecond)
		if err := e.checkIntake(in); err != nil {
			return nil, err
		}
		var key strings.Builder
		for _, id := range in.Identifiers {
			fmt.Fprintf(&key, "%s=%q", id.Kind, id.Value)
		}
		if first, repeated := seen[key.String()]; !repeated {
			seen[key.String()], kept = len(kept), append(kept, in)
		} else if in.Received.Before(kept[first].Received) {
			kept[first].Received = in.Received
		}
	}
	return kept, nil
}

func (e *Engine) checkIntake(in Intake) error {
	rules, known := e.Map.Requests.Under(in.Regime)
	switch {
	case e.inFuture(in.Received):
		return refusef("the request for %s was received in the future; give the date on which it arrived", in.Label)
	case !known:
		return refusef("there is no such regime; choose from %s, or add it under regimes in the map", datamap.Names(e.Map.Requests.Regimes()))
	case in.Ground == regime.Inactivity:
		return refusef("only a policy erases for inactivity, since it sends the notice first; see `expunge inactivity --help`")
	case in.Ground != "" && rules.Grounds[in.Ground] == "":
		return refusef("%s has no such ground; choose from %s, or add it under regimes in the map", rules.Name, datamap.Names(rules.Grounds))
	}
	person := &ledger.Request{Identifiers: in.Identifiers}
	return cmp.Or(e.checkText(person, "the case reference for "+in.Label, in.Case, maxCaseBytes),
		e.checkText(person, "the note on the identity of "+in.Label, in.VerifiedHow, maxNoteBytes), e.checkActor(person, in.Label))
}

// inFuture allows for a date without a zone, which may be ahead of UTC.
func (e *Engine) inFuture(t time.Time) bool { return t.After(e.now().Add(14 * time.Hour)) }

func allIdentifiers(intakes []Intake) (all []match.Identifier) {
	for _, in := range intakes {
		all = append(all, in.Identifiers...)
	}
	return all
}

// matcher seeks the requests' people. Request i is its subject i.
func (e *Engine) matcher(requests []*ledger.Request) *match.Matcher {
	people := make([]match.Person, len(requests))
	for i, r := range requests {
		people[i] = r.Person()
	}
	var secret match.Secret
	if e.ledger != nil { // without one, nobody is known by token
		secret = e.ledger.Secrets.Token
	}
	return match.New(e.Map.Kinds, secret, people)
}

// deadline is that of the map's default regime.
func (e *Engine) deadline(received time.Time) time.Time {
	rules, _ := e.Map.Requests.Under("")
	return rules.Deadline(received)
}
