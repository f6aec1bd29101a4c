package site_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/site"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func call(t *testing.T, s *sitetest.Site) *site.Call {
	t.Helper()
	c, err := s.Call(t.Context())
	check(t, err)
	return c
}

func submit(t *testing.T, s *sitetest.Site) engine.Status {
	t.Helper()
	statuses, err := call(t, s).Submit(t.Context(), []engine.Intake{{Label: "them", Identifiers: []match.Identifier{{Kind: "user_id", Value: "2"}}}}, engine.Options{})
	check(t, err)
	return statuses[0]
}

func requests(t *testing.T, s *sitetest.Site) []engine.Status {
	t.Helper()
	all, err := call(t, s).Requests(t.Context())
	check(t, err)
	return all
}

func job(s *sitetest.Site, name string) site.Job {
	if at := slices.IndexFunc(s.Jobs(), func(j site.Job) bool { return j.Name == name }); at >= 0 {
		return s.Jobs()[at]
	}
	return site.Job{}
}

func TestWhatIsDueHappensByItself(t *testing.T) {
	mapFile := sitetest.Small(t, "batch_every: 1s\nserver: {run_every: 1s, sweep_every: 1s, repair: true}")
	s, people := sitetest.Open(t, mapFile), filepath.Join(filepath.Dir(mapFile), "lake")
	erased := func(file string) bool {
		content, err := os.ReadFile(filepath.Join(people, file))
		return err == nil && string(content) == "user_id,email\n1,one@example.com\n3,three@example.com\n" && requests(t, s)[0].State == engine.Closed
	}
	before, err := os.ReadFile(filepath.Join(people, "people.csv"))
	check(t, err)
	submit(t, s) // as a killed server would have left it
	s.Schedule()
	sitetest.Eventually(t, "the erasure", func() bool { return erased("people.csv") })
	check(t, os.WriteFile(filepath.Join(people, "backfill.csv"), before, 0o666))
	sitetest.Eventually(t, "the repair", func() bool { return erased("backfill.csv") })

	check(t, s.Ledger.View(t.Context(), func(tx *ledger.Tx) error {
		lines, err := tx.Lines(0, 1000)
		for _, line := range lines {
			if line.Event == ledger.Certified && line.By != site.Scheduler.Name {
				t.Errorf("a certificate is attributed to %q", line.By)
			}
		}
		return err
	}))
}

func TestSuppressionDoesNotWaitForABatch(t *testing.T) {
	s := sitetest.Open(t, sitetest.Small(t, ""))
	_, release, err := s.Ledger.Lease(t.Context(), ledger.BatchLease, nil)
	check(t, err)
	defer release()
	s.Schedule()
	if first, again := submit(t, s), submit(t, s); first.Repeat || !again.Repeat || first.ID != again.ID {
		t.Errorf("a repeat made %+v of %+v", again, first)
	}
	s.Received()
	sitetest.Eventually(t, "the suppression", func() bool { return !requests(t, s)[0].Accepted.IsZero() })
	if again := submit(t, s); !again.Repeat || len(requests(t, s)) != 1 {
		t.Errorf("a repeat of an accepted request made %+v", again)
	}
}

func TestASubmissionPassesTheGuardAndTheApprover(t *testing.T) {
	for settings, want := range map[string]engine.State{
		"guard: {share_rows: 0, share_percent: 1}": engine.Blocked,
		"requests: {approval: second_person}":      engine.Unapproved,
		"requests: {grace: 1d}":                    engine.Grace,
	} {
		s := sitetest.Open(t, sitetest.Small(t, settings))
		submit(t, s)
		check(t, call(t, s).Admit(t.Context()))
		if got := requests(t, s)[0]; got.State != want || !got.Accepted.IsZero() {
			t.Errorf("with %s it is %s, and was suppressed at %v", settings, got.State, got.Accepted)
		}
	}
}

func TestWhatIsBlockedIsNotReadAtEveryRun(t *testing.T) {
	mapFile := sitetest.Small(t, "batch_every: 1ms\nserver: {run_every: 10ms, sweep_every: 0s}")
	s, torn := sitetest.Open(t, mapFile), filepath.Join(filepath.Dir(mapFile), "lake", "torn.csv")
	check(t, os.WriteFile(torn, []byte("user_id,email\n2,\"two"), 0o666))
	submit(t, s)
	s.Schedule()
	sitetest.Eventually(t, "the block", func() bool { return requests(t, s)[0].State == engine.Blocked })
	check(t, os.Remove(torn))
	for range 2 {
		since := s.Now()
		sitetest.Eventually(t, "another run", func() bool { return job(s, site.RunJob).Started.After(since) })
	}
	if state := requests(t, s)[0].State; state != engine.Blocked {
		t.Fatalf("it was read again, and is %s", state)
	}
	s.Advance(time.Hour)
	sitetest.Eventually(t, "the next look", func() bool { return requests(t, s)[0].State == engine.Closed })
}

func TestServersShareTheTurns(t *testing.T) {
	mapFile := sitetest.Small(t, "server: {run_every: 1s}")
	first, second := sitetest.Open(t, mapFile), sitetest.Open(t, mapFile)
	sweeps := func() (n int) {
		for _, s := range []*sitetest.Site{first, second} {
			if !job(s, site.SweepJob).Started.IsZero() {
				n++
			}
		}
		return n
	}
	first.Schedule()
	second.Schedule()
	started := time.Now()
	sitetest.Eventually(t, "a later run", func() bool {
		return sweeps() > 0 && slices.ContainsFunc([]*sitetest.Site{first, second}, func(s *sitetest.Site) bool {
			return job(s, site.RunJob).Started.After(started.Add(time.Second))
		})
	})
	if sweeps() != 1 {
		t.Error("both servers swept")
	}
}

func TestAFaultyMapStopsTheWorkUntilItIsMended(t *testing.T) {
	mapFile := sitetest.Small(t, "")
	s := sitetest.Open(t, mapFile)
	submit(t, s)
	good, err := os.ReadFile(mapFile)
	check(t, err)
	for want, content := range map[string]string{
		"version: 1":         "version: 2\n",
		"restart the server": string(good) + "secrets: elsewhere\n",
		"has changed or":     strings.Replace(string(good), "{type: integer}", "{type: string}", 1),
	} {
		check(t, os.WriteFile(mapFile, []byte(content), 0o666))
		if _, err := s.Call(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	check(t, os.WriteFile(mapFile, good, 0o666))
	call(t, s)
}

func TestJobsNeitherPileUpNorStopTheServer(t *testing.T) {
	s, proceed := sitetest.Open(t, sitetest.Small(t, "")), make(chan struct{})
	work := func(context.Context, *site.Call) error {
		<-proceed
		panic("two@example.com")
	}
	check(t, errors.Join(s.Start(t.Context(), "work", work), s.Start(t.Context(), "work", work)))
	if err := s.Start(t.Context(), "work", work); !errors.Is(err, site.ErrBusy) {
		t.Errorf("a third run: %v", err)
	}
	close(proceed)
	sitetest.Eventually(t, "their end", func() bool { return job(s, "work").Running == 0 })
	if told := job(s, "work").Failure + s.Logged(); !strings.Contains(told, "a bug in expunge") || strings.Contains(told, "two@") {
		t.Errorf("it told: %s", told)
	}
}

func TestWorkThatHasWaitedDoesNotGoByAnOldMap(t *testing.T) {
	mapFile := sitetest.Small(t, "batch_every: 1ms\nserver: {sweep_every: 0s}")
	s := sitetest.Open(t, mapFile)
	submit(t, s)
	_, release, err := s.Ledger.Lease(t.Context(), ledger.BatchLease, nil)
	check(t, err)
	defer release()
	waiting := call(t, s)
	s.Schedule()
	sitetest.Eventually(t, "the wait", func() bool { return job(s, site.RunJob).Running > 0 && !requests(t, s)[0].Accepted.IsZero() })
	content, err := os.ReadFile(mapFile)
	check(t, err)
	check(t, os.WriteFile(mapFile+".new", []byte(strings.Replace(string(content), "location:", "approved: false, location:", 1)), 0o666))
	check(t, os.Rename(mapFile+".new", mapFile))
	release()

	if _, err := waiting.Run(t.Context(), engine.RunOptions{Now: true}); err == nil || !strings.Contains(err.Error(), "the map changed") {
		t.Errorf("a run by the old map gave %v", err)
	}
	sitetest.Eventually(t, "the scheduled run", func() bool { return job(s, site.RunJob).Running == 0 })
	people, err := os.ReadFile(filepath.Join(filepath.Dir(mapFile), "lake", "people.csv"))
	if check(t, err); !strings.Contains(string(people), "two@") || job(s, site.RunJob).Failure != "" {
		t.Errorf("the file is %q after %+v", people, job(s, site.RunJob))
	}
}

func TestACallerWhoHasGoneGetsAnError(t *testing.T) {
	mapFile := sitetest.Small(t, "")
	s := sitetest.Open(t, mapFile)
	check(t, os.Chtimes(mapFile, time.Time{}, time.Now().Add(time.Hour)))
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Call(gone); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
