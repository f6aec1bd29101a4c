package engine

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// twin is a world in which things happen by chance, and whose runs may go by glances.
type twin struct {
	*world
	chance  *rand.Rand
	vendor  *vendor
	dueOnly bool
}

func newTwin(t *testing.T, seed uint64, dueOnly bool) *twin {
	w := &twin{world: newWorld(t), chance: rand.New(rand.NewPCG(seed, 0)), vendor: &vendor{}, dueOnly: dueOnly}
	for id := range int64(40) {
		w.live = append(w.live, 1+id)
	}
	w.Map.Guard.Percent, w.Map.Alerts.DueWithin, w.Map.Alerts.StalledAfter, w.Map.Evidence.Retention = 100, 7*day, 3*day, 20*day
	if seed%2 == 0 {
		w.vendor, _ = w.world.vendor("crm", saysDone)
	}
	if seed%3 == 0 {
		w.Map.Requests.Grace, w.Map.Backups = 2*day, []datamap.Backup{{Name: "nightly", Covers: datamap.Sources{"t"}, Retention: 9 * day}}
	}
	return w
}

// happen ignores refusals, which both twins meet alike.
func (w *twin) happen() {
	person := []match.Identifier{{Kind: "id", Value: strconv.Itoa(1 + w.chance.IntN(45))}}
	requests, err := w.Requests(w.Context())
	w.check(err)
	some := Status{}
	if len(requests) > 0 {
		some = requests[w.chance.IntN(len(requests))]
	}
	switch w.chance.IntN(16) {
	case 0, 1, 2, 3:
		_, err = w.Add(w.Context(), w.plan(Options{}, person[0].Value))
	case 4:
		_, err = w.Receive(w.Context(), []Intake{{Identifiers: person, Received: w.clock.Add(-22 * day)}}, Options{})
	case 5, 6:
		_, err = w.VerifyIdentity(w.Context(), []string{some.ID}, "by letter", false)
	case 7:
		_, err = w.Cancel(w.Context(), some.ID)
	case 8:
		w.fail = []error{nil, nil, errors.New("the disk is full")}[w.chance.IntN(3)]
	case 9:
		w.lockedUntil = w.clock.Add(10 * day)
	case 10:
		w.vendor.says([]string{saysDone, "down", "", `{"status":"residual","until":"` + w.clock.Add(5*day).Format(time.RFC3339) + `"}`}[w.chance.IntN(4)])
	case 11:
		w.hold(person[0].Value, 6)
	case 12:
		if len(w.Map.Datasets) == 1 && len(requests) > 8 {
			w.grow("later", 1, 2, 3)
		}
	}
	if _, refused := errors.AsType[*Refusal](err); !refused {
		w.check(err)
	}
	w.clock = w.clock.Add([]time.Duration{time.Minute, 5 * time.Hour, day, 3 * day}[w.chance.IntN(4)])
}

func (w *twin) alerts() (seen []string) {
	alerts, err := w.Alert(w.Context())
	w.check(err)
	for _, alert := range alerts.Alerts {
		seen = append(seen, fmt.Sprint(alert.Topic, alert.Raised, alert.Cleared))
	}
	return slices.Sorted(slices.Values(seen))
}

// tick is the scheduler's, and returns all that it leaves.
func (w *twin) tick() string {
	before := w.alerts()
	_, err := w.Engine.Run(w.Context(), RunOptions{DueOnly: w.dueOnly})
	w.check(err)
	text := fmt.Sprintln(w.live, w.history, w.commits, len(w.vendor.keys), before, w.alerts())
	requests, err := w.Requests(w.Context())
	w.check(err)
	states := map[State]int64{}
	for _, r := range requests {
		states[r.State]++
		text += fmt.Sprint(r.State, r.Ended, r.Expired)
		for _, d := range r.Datasets {
			text += fmt.Sprint(" ", d.State, d.Number)
		}
		text += "\n"
	}
	if w.dueOnly {
		if counted := w.counted(); !maps.Equal(counted, states) {
			w.Fatalf("counted %v, and there are %v", counted, states)
		}
	}
	return text
}

func (w *world) counted() map[State]int64 {
	counts, err := w.Counts(w.Context())
	w.check(err)
	states := map[State]int64{}
	for _, count := range counts.States {
		if count.Requests > 0 {
			states[count.State] = count.Requests
		}
	}
	return states
}

func TestARunOfWhatIsDueDoesAllThatAFullOneDoes(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			full, quick := newTwin(t, seed, false), newTwin(t, seed, true)
			for step := range 60 {
				full.happen()
				quick.happen()
				if want, got := full.tick(), quick.tick(); got != want {
					t.Fatalf("step %d left\n%s\nwhere a full run left\n%s", step, got, want)
				}
			}
		})
	}
}

func TestAnObstacleIsLeftUntilItsDate(t *testing.T) {
	w := newWorld(t, 1)
	w.add("1")
	w.check(w.update(t.Context(), func(tx *ledger.Tx) error {
		requests, err := tx.Requests(ledger.All)
		w.check(err)
		a := requests[0].Begin("t", w.clock)
		a.Basis, a.Obstacles = basis(requests[0], w.Map.Datasets[0]), []store.Obstacle{{Cause: "it is locked", Until: w.clock.Add(day)}}
		return tx.Save(requests[0], a)
	}))
	scheduled := func() {
		_, err := w.Engine.Run(t.Context(), RunOptions{DueOnly: true, LeaveBlocked: true})
		w.check(err)
	}
	scheduled()
	w.want(ids{1}, nil, Waiting)
	w.clock = w.clock.Add(day)
	scheduled()
	w.want(nil, ids{1}, Waiting)
}
