// Package enginetest makes large ledgers for tests and benchmarks.
package enginetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/regime"
	"github.com/expunge-dev/expunge/internal/store"
)

const (
	day = 24 * time.Hour
	// Requests close over so many days, up to yesterday. Some of the last week's leave a residual.
	history = 120
)

// Seed fills a new ledger with made-up people's requests, by the engine's map and clock. It opens
// no dataset and tells no recipient. The ledger checks, and a run finds nothing due in it.
//
// The closed requests have certificates, and a few were late. Of the open ones, seven in ten wait
// for a purge, two for the next batch, and one for its identity to be verified; a few are overdue.
func Seed(ctx context.Context, e *engine.Engine, closed, open int) (err error) {
	m := *e.Map
	m.Policies = nil
	today := e.Now().UTC().Truncate(time.Millisecond)
	s := &seeder{today: today}
	s.Engine = &engine.Engine{Map: &m, Watcher: unwatched{}, Now: func() time.Time { return s.clock }}
	if s.ledger, err = s.Ledger(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	for i := range history {
		s.clock = today.Add(-time.Duration(history-i) * day)
		if err := s.add(ctx, closed*(i+1)/history-closed*i/history, s.verified); err != nil {
			return err
		}
		if _, err := s.Run(ctx, engine.RunOptions{}); err != nil {
			return err
		}
	}
	s.clock = today
	return errors.Join(s.ledger.Update(ctx, func(tx *ledger.Tx) error { return tx.StartBatch(today) }), s.add(ctx, open, s.unfinished), e.CatchUp(ctx))
}

type seeder struct {
	*engine.Engine
	ledger       *ledger.Ledger
	today, clock time.Time
	people       int
}

func (s *seeder) add(ctx context.Context, count int, add func(*ledger.Tx) error) error {
	return s.ledger.Update(ctx, func(tx *ledger.Tx) (err error) {
		for i := 0; i < count && err == nil; i++ {
			s.people++
			err = add(tx)
		}
		return err
	})
}

func (s *seeder) verified(tx *ledger.Tx) error {
	took := time.Duration(3*24+s.people*37%(6*24)) * time.Hour
	if s.people%2000 == 0 {
		took = 33 * day
	}
	return s.erased(tx, s.clock.Add(-took), func(a *ledger.Attempt) {
		a.Phase, a.Purged, a.Verified = ledger.Verified, s.clock, s.clock
		a.Coverage = &store.Coverage{Files: 40, Bytes: 1 << 30, Rows: 5_000_000, Checked: []format.Place{format.KeyColumns}}
		if s.people%10 == 0 && s.today.Sub(s.clock) <= 7*day {
			a.Due = s.clock.Add(30 * day)
			a.Residuals = []store.Residual{{What: "an old version", Why: "it is under an object lock", Until: a.Due}}
		}
	})
}

func (s *seeder) unfinished(tx *ledger.Tx) error {
	if s.people%10 > 2 {
		return s.erased(tx, s.clock.Add(-time.Duration(2+s.people%140)*time.Hour), func(a *ledger.Attempt) { a.Phase, a.Due = ledger.Deleted, a.Deleted.Add(7*day) })
	}
	received := s.clock
	if s.people%1000 == 0 {
		received = received.Add(-time.Duration(20+s.people/1000%15) * day)
	}
	r, err := s.request(tx, received)
	if err != nil {
		return err
	}
	if s.people%10 > 0 {
		return tx.Accept(r)
	}
	r.Tokens, r.Accepted, r.Handling.Verified = nil, time.Time{}, regime.Act{}
	return tx.Receive(r, s.clock)
}

// erased adds a request whose rows were deleted an hour after it came, and which has got as far as then says.
func (s *seeder) erased(tx *ledger.Tx, received time.Time, then func(*ledger.Attempt)) error {
	r, err := s.request(tx, received)
	if err != nil {
		return err
	}
	err = tx.Accept(r)
	for _, d := range s.Map.Datasets {
		if err == nil && (d.Reachable() || d.Gap != nil) {
			a := r.Begin(d.Name, s.clock)
			a.Basis, a.Rows, a.Deleted = fmt.Sprintf("%s/%.8s/false", d.Fingerprint, r.Digest()), int64(1+s.people%17), received.Add(time.Hour)
			then(a)
			err = tx.Save(r, a)
		}
	}
	for _, to := range s.Map.Recipients {
		err = cmp.Or(err, tx.SaveReferral(r, ledger.Referral{Recipient: to.Name, Via: string(to.Via), Standing: ledger.NotNotified, Waived: true, Note: "the person was made up"}))
	}
	return err
}

func (s *seeder) request(tx *ledger.Tx, received time.Time) (*ledger.Request, error) {
	id, err := s.identifier()
	if err != nil {
		return nil, err
	}
	rules, _ := s.Map.Requests.Under("")
	act := regime.Act{At: received, By: "intake"}
	r := &ledger.Request{
		Case: fmt.Sprintf("CASE-%06d", s.people), Received: received, Accepted: received, Deadline: rules.Deadline(received),
		Identifiers: []match.Identifier{id}, Tokens: []match.KindToken{s.ledger.Secrets.Token.Token(id)}, Handling: regime.Handling{Entered: act, Verified: act},
	}
	r.Handling.SetGround(rules, regime.Asked)
	return r, tx.PinKind(s.Map.Kinds[id.Kind])
}

// identifier is of the kind that names a person, or else the first that can be made up.
func (s *seeder) identifier() (match.Identifier, error) {
	spellings := map[match.Type]string{match.Integer: "9%011d", match.String: "seeded-%d", match.Email: "seeded-%d@example.com", match.UUID: "5eeded00-0000-4000-8000-%012d"}
	for _, name := range slices.Insert(slices.Sorted(maps.Keys(s.Map.Kinds)), 0, s.Map.Person) {
		if kind := s.Map.Kinds[name]; spellings[kind.Type] != "" {
			return kind.Parse(fmt.Sprintf(spellings[kind.Type], s.people))
		}
	}
	return match.Identifier{}, errors.New("the map has no kind of identifier that can be made up")
}

type unwatched struct{}

func (unwatched) Waiting() {}

func (unwatched) Step(string, string) (func(int64, int64), func()) {
	return func(int64, int64) {}, func() {}
}
