package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
)

// Import is what became of people who were erased before expunge was adopted.
type Import struct {
	People      int `json:"people_imported"`
	Identifiers int `json:"identifiers_imported"`
	// Known counts the people whose every identifier was suppressed already, and Lifted the identifiers
	// that were left out because a new account uses them.
	Known  int `json:"people_already_suppressed"`
	Lifted int `json:"identifiers_lifted"`
	// Unsought counts, by dataset, the people who have no identifier by which it is keyed.
	Unsought map[string]int `json:"people_unsought"`
}

// Import suppresses people without making requests. agree sees what would be done first.
func (e *Engine) Import(ctx context.Context, intakes []Intake, agree func(*Import) error) (*Import, error) {
	intakes, err := e.tidy(intakes)
	if err != nil {
		return nil, err
	}
	ctx, release, err := e.lease(ctx) // a sweep that is running must not remember files as seen
	if err != nil {
		return nil, err
	}
	defer release()
	people, result, err := e.toImport(ctx, intakes)
	if err != nil || len(people) == 0 {
		return result, err
	}
	if err := agree(result); err != nil {
		return nil, err
	}
	return result, e.update(ctx, func(tx *ledger.Tx) error {
		kinds := &ledger.Request{}
		for _, person := range people {
			for _, token := range person.Tokens {
				if !slices.ContainsFunc(kinds.Tokens, func(t match.KindToken) bool { return t.Kind == token.Kind }) {
					kinds.Tokens = append(kinds.Tokens, token)
				}
			}
		}
		if err := e.pinKinds(tx, kinds); err != nil {
			return err
		}
		return tx.Import(people, e.now())
	})
}

func (e *Engine) toImport(ctx context.Context, intakes []Intake) (people []*ledger.Imported, result *Import, err error) {
	list, err := e.ledger.List(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	var lifted, provisional map[match.Token]bool
	if err := e.ledger.View(ctx, func(tx *ledger.Tx) error {
		if lifted, err = tx.LiftedTokens(); err == nil {
			provisional, err = tx.Provisional()
		}
		return err
	}); err != nil {
		return nil, nil, err
	}
	result, byKinds := &Import{Unsought: map[string]int{}}, map[string]int{}
	for _, in := range intakes {
		tokens := slices.DeleteFunc(e.tokensOf(in.Identifiers), func(t match.KindToken) bool { return lifted[t.Token] && !list.Get(&t.Token).Suppressed() })
		result.Lifted += len(in.Identifiers) - len(tokens)
		if !slices.ContainsFunc(tokens, func(t match.KindToken) bool { return !list.Get(&t.Token).Suppressed() || provisional[t.Token] }) {
			result.Known++
			continue
		}
		people = append(people, &ledger.Imported{Received: in.Received, Tokens: tokens})
		result.People, result.Identifiers = result.People+1, result.Identifiers+len(tokens)
		byKinds[strings.Join(match.Person{Tokens: tokens}.Kinds(), " ")]++
	}
	for _, dataset := range e.Map.Datasets {
		for kinds, n := range byKinds {
			if keyed := dataset.Kinds(); len(keyed) > 0 && len(without(keyed, strings.Fields(kinds))) == len(keyed) {
				result.Unsought[dataset.Name] += n
			}
		}
	}
	return people, result, nil
}

// ListStatus is the suppression list, and what has been done to keep it in force.
type ListStatus struct {
	Version     string        `json:"list_version"`
	Identifiers int64         `json:"suppressed_identifiers"`
	Lifts       []ledger.Lift `json:"lifts"`
	// These are the latest, newest first.
	Sweeps  []Inspection `json:"sweeps"`
	Replays []Inspection `json:"replays"`
	Drills  []Drill      `json:"drills"`
}

const shownInspections = 5

// ListStatus changes nothing.
func (e *Engine) ListStatus(ctx context.Context) (*ListStatus, error) {
	l, err := e.existingLedger(ctx)
	if err != nil {
		return nil, err
	}
	version, size, err := l.ListSize(ctx)
	if err != nil {
		return nil, err
	}
	s := &ListStatus{Version: version.String(), Identifiers: size}
	return s, l.View(ctx, func(tx *ledger.Tx) error {
		var errs [4]error
		s.Lifts, errs[0] = tx.Lifts()
		s.Sweeps, errs[1] = ledger.Recorded[Inspection](tx, ledger.Swept, shownInspections)
		s.Replays, errs[2] = ledger.Recorded[Inspection](tx, ledger.Replayed, shownInspections)
		s.Drills, errs[3] = ledger.Recorded[Drill](tx, ledger.Drilled, shownInspections)
		return cmp.Or(errs[:]...)
	})
}
