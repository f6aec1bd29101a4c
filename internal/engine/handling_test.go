package engine

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
)

func asking(id string, emails ...string) Intake {
	in := Intake{Label: "the person", Identifiers: []match.Identifier{{Kind: "id", Value: id}}}
	for _, email := range emails {
		in.Identifiers = append(in.Identifiers, match.Identifier{Kind: "email", Value: email})
	}
	return in
}

func (w *world) receive(in Intake) Status {
	w.Helper()
	requests, err := w.Receive(w.Context(), []Intake{in}, Options{})
	w.check(err)
	return requests[0]
}

func (w *world) vouchFor(in Intake) Status {
	w.Helper()
	plan, err := w.Engine.Plan(w.Context(), []Intake{in}, Options{})
	w.check(err)
	requests, err := w.Add(w.Context(), plan)
	w.check(err)
	return requests[0]
}

func (w *world) as(actor string) *world {
	w.Actor = actor
	return w
}

func (w *world) approve(id string) error {
	_, err := w.Approve(w.Context(), []string{id}, "", false)
	return err
}

func (w *world) wantSuppressed(tokens int64) {
	w.Helper()
	summary, err := w.ledger.Check(w.Context())
	if w.check(err); summary.Tokens != tokens {
		w.Fatalf("%d identifiers are suppressed, want %d", summary.Tokens, tokens)
	}
}

func (w *world) wantRefusal(err error, words string) {
	w.Helper()
	if _, refused := errors.AsType[*Refusal](err); !refused || !strings.Contains(err.Error(), words) {
		w.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func on(date string) time.Time {
	t, _ := time.Parse(time.DateOnly, date)
	return t
}

func dayOf(t time.Time) string { return t.Format(time.DateOnly) }

func TestReceiptOn31JanuaryAndAnExtension(t *testing.T) {
	w := newWorld(t, 1, 771).as("intake")
	w.clock = on("2026-03-02")
	in := asking("771")
	in.Received, in.Ground = on("2026-01-31"), "consent_withdrawn"
	r := w.vouchFor(in)
	if dayOf(r.Deadline) != "2026-02-28" || !r.Overdue {
		t.Fatalf("the request is %+v", r)
	}
	for _, c := range []struct{ reason, told, refusal string }{
		{"archives", "2026-03-01", "had to be told by 2026-02-28"},
		{"archives", "2026-01-30", "between receipt and today"},
		{"archives", "2026-03-04", "between receipt and today"},
		{" ", "2026-02-28", "needs the reason"},
		{"user 771 has archives", "2026-02-28", "holds their identifier"},
		{"one\ntwo", "2026-02-28", "not one line"},
	} {
		_, err := w.Extend(t.Context(), r.ID, c.reason, on(c.told))
		w.wantRefusal(err, c.refusal)
	}
	r, err := w.as("officer").Extend(t.Context(), r.ID, "archives", on("2026-02-28"))
	if w.check(err); dayOf(r.Deadline) != "2026-04-30" || r.Overdue {
		t.Fatalf("extended, it is %+v", r)
	}
	_, err = w.Extend(t.Context(), r.ID, "more", on("2026-02-28"))
	w.wantRefusal(err, "only once")

	w.erase(Options{PurgeNow: true}, "771")
	w.want(ids{1}, nil, Closed)
	c := w.certificate(r.ID)
	if h := c.Handling; dayOf(c.Deadline) != "2026-04-30" || h.Law != "EU GDPR" || h.Ground != "consent_withdrawn" || h.Verified.By != "intake" ||
		h.Extension.By != "officer" || h.Extension.Note != "archives" || dayOf(h.Extension.FirstDeadline) != "2026-02-28" {
		t.Errorf("certified %+v", c)
	}
}

func TestRegimeSetsTheClockAndTheGrounds(t *testing.T) {
	w, in := newWorld(t, 1), asking("1")
	in.Regime = "dpdp"
	r := w.receive(in)
	if dayOf(r.Deadline) != "2026-05-01" {
		t.Errorf("it is due by %v", r.Deadline)
	}
	_, err := w.Extend(t.Context(), r.ID, "archives", time.Time{})
	w.wantRefusal(err, "allows no extension")
	for refusal, in := range map[string]Intake{"no such ground": {Regime: "dpdp", Ground: "objection"}, "no such regime": {Regime: "eu"}, "only a policy": {Ground: "inactivity"}} {
		_, err := w.Receive(t.Context(), []Intake{in}, Options{})
		w.wantRefusal(err, refusal)
	}
}

func TestNothingHappensUntilIdentityIsVerified(t *testing.T) {
	w := newWorld(t, 1, 2)
	w.before = func(call string) { t.Errorf("%s was called", call) }
	id := w.receive(asking("2")).ID
	w.runAfter(2 * day)
	w.want(ids{1, 2}, nil, Unverified)
	w.wantSuppressed(0)
	w.before = nil
	_, err := w.VerifyIdentity(t.Context(), []string{id}, "signed in", false)
	w.check(err)
	w.wantSuppressed(1)
	w.runAfter(time.Minute)
	if r := w.want(ids{1}, ids{2}, Waiting)[0]; dayOf(r.Deadline) != "2026-02-28" || r.Handling.Verified.Note != "signed in" {
		t.Errorf("the request is %+v", r)
	}
}

func TestEraseBypassesNeitherApprovalNorGrace(t *testing.T) {
	w := newWorld(t, 1, 2, 3).as("intake")
	w.Map.Requests.Approval, w.Map.Requests.Grace = true, 3*day
	w.erase(Options{PurgeNow: true, Force: true}, "2", "3")
	requests := w.want(ids{1, 2, 3}, nil, Unapproved, Unapproved)
	w.wantRefusal(w.as(" Intake").approve(requests[0].ID), "somebody other")
	w.check(errors.Join(w.as("officer").approve(requests[0].ID), w.approve(requests[1].ID)))

	w.Map.Requests.Approval, w.Map.Requests.Grace = false, 0 // what was promised to them stands
	w.erase(Options{PurgeNow: true, Force: true}, "2")
	w.runAfter(3*day - time.Second)
	w.want(ids{1, 2, 3}, nil, Grace, Grace)
	w.wantSuppressed(0)
	_, err := w.Cancel(t.Context(), requests[1].ID)
	w.check(err)
	w.runAfter(time.Second)
	w.want(ids{1, 3}, ids{2}, Waiting, Cancelled)
}

func TestAnIdentifierThatIsAddedNeedsApprovalToo(t *testing.T) {
	w := newWorld(t, 1, 2).as("intake")
	w.Map.Requests.Approval = true
	first := w.vouchFor(asking("2")).ID
	w.check(w.as("officer").approve(first))
	if again := w.vouchFor(asking("2")); again.ID != first || !again.Repeat {
		t.Errorf("a repeat is %+v", again)
	}
	second := w.as("intake").vouchFor(asking("2", "b@example.com")).ID
	w.wantSuppressed(1)
	w.check(w.as("officer").approve(second))
	w.wantSuppressed(2)
	w.want(ids{1, 2}, nil, Queued, Merged)
}

func TestVouchingCoversOnlyTheIdentifiersGiven(t *testing.T) {
	w := newWorld(t, 1, 2, 3)
	w.receive(asking("2", "somebody@example.com"))
	w.receive(asking("3"))
	w.erase(Options{PurgeNow: true}, "2", "3")
	w.want(ids{1}, nil, Unverified, Closed, Closed)
	w.wantSuppressed(2)
}

func TestTheGuardStopsOneOfThoseVerified(t *testing.T) {
	w := newWorld(t, 1, 1, 1, 1, 1, 1, 2)
	_, err := w.VerifyIdentity(t.Context(), []string{w.receive(asking("1")).ID, w.receive(asking("2")).ID}, "signed in", false)
	w.check(err)
	w.runAfter(time.Minute)
	w.want(ids{1, 1, 1, 1, 1, 1}, ids{2}, Blocked, Waiting)
	w.wantSuppressed(1)
	_, err = w.Engine.Run(t.Context(), RunOptions{Force: true, PurgeNow: true})
	w.check(err)
	w.want(nil, nil, Closed, Closed)
}

func TestForcingOneRequestLeavesTheGuardOnTheOthers(t *testing.T) {
	w := newWorld(t, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2)
	submitted, err := w.Submit(t.Context(), []Intake{asking("1"), asking("2")}, Options{})
	w.check(err)
	_, err = w.Engine.Run(t.Context(), RunOptions{ForceRequest: submitted[0].ID, PurgeNow: true})
	w.check(err)
	w.want(ids{2, 2, 2, 2, 2, 2}, nil, Closed, Blocked)
}

func TestASubmissionThatRepeatsARequestCanDeepenIt(t *testing.T) {
	w := newWorld(t, 1, 2)
	for _, id := range []string{w.vouchFor(asking("1")).ID, w.receive(asking("2")).ID} {
		r, err := w.request(t.Context(), id)
		w.check(err)
		_, err = w.Submit(t.Context(), []Intake{{Identifiers: r.Identifiers}}, Options{Deep: true})
		w.check(err)
		r, err = w.request(t.Context(), id)
		if w.check(err); !r.Deep {
			t.Errorf("a request that is %s was not deepened", r.Status)
		}
	}
}

func TestRepeatsAndRefusals(t *testing.T) {
	w := newWorld(t, 1, 2)
	id, earlier := w.receive(asking("2")).ID, asking("2")
	earlier.Received = on("2026-01-15")
	if r := w.receive(earlier); r.ID != id || !r.Repeat || dayOf(r.Deadline) != "2026-02-15" || len(r.Handling.Repeated) != 1 {
		t.Errorf("the repeat gave %+v", r)
	}
	_, err := w.Refuse(t.Context(), id, "they could not show who they are")
	w.check(err)
	if found, _ := w.RequestsOf(t.Context(), earlier.Identifiers); len(found) != 1 || found[0].Handling.Refusal.Note == "" {
		t.Errorf("found %+v", found)
	}
	w.wantSuppressed(0)
	w.erase(Options{}, "2")
	next := w.want(ids{1}, ids{2}, Refused, Waiting)[1]
	if next.Handling.Follows != id {
		t.Errorf("the next is %+v", next)
	}
	_, err = w.Refuse(t.Context(), next.ID, "too late")
	w.wantRefusal(err, "has begun")
}

func TestNamesAndReasonsExpireWithTheEvidence(t *testing.T) {
	w := newWorld(t, 1).as("officer")
	w.Map.Evidence.Retention = 30 * day
	_, err := w.Refuse(t.Context(), w.receive(asking("1")).ID, "archives")
	w.check(err)
	w.runAfter(31 * day)
	if h := w.want(ids{1}, nil, Refused)[0].Handling; !h.Refusal.Done() || h.Refusal.Note+h.Refusal.By+h.Entered.By != "" {
		t.Errorf("%+v is left", h)
	}
}

// tamper changes the ledger behind the engine's back, and requires that its check notices.
func (w *world) tamper(statement string) {
	w.Helper()
	db := w.database()
	var texts int
	count := "SELECT count(*) FROM log WHERE instr(entry, 'officer') OR instr(entry, 'archives')"
	if w.Map.Database != "" {
		count = "SELECT count(*) FROM log WHERE encode(entry, 'escape') ~ 'officer|archives'"
	}
	w.check(db.QueryRow(count).Scan(&texts))
	_, err := db.Exec(statement)
	w.check(err)
	_, err = w.ledger.Check(w.Context())
	if _, damaged := errors.AsType[*ledger.Damaged](err); !damaged || texts > 0 {
		w.Errorf("after %s the check gives %v, and %d entries have free text", statement, err, texts)
	}
}

func TestTheLogVouchesForTheHandlingWithoutHoldingIt(t *testing.T) {
	for _, change := range []string{"deadline = deadline + 1", "handling = replace(handling, 'archives', 'tapes')", "status = 'open'", `handling = replace(handling, ',"needs_approval":true', '')`} {
		w := newWorld(t, 1).as("officer")
		w.Map.Requests.Approval = true
		_, err := w.Extend(t.Context(), w.receive(asking("1")).ID, "archives", time.Time{})
		w.check(err)
		w.want(ids{1}, nil, Unverified)
		w.tamper("UPDATE requests SET " + change)
	}
}
