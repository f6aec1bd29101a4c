package faults

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os/exec"
	"testing"
	"time"
)

func scenarios() []scenario {
	quick := []scenario{{sort: "files"}, {sort: "delta"}, {sort: "iceberg"}, {sort: "files", query: true}, {sort: "delta", s3: true}}
	if !*all {
		return quick
	}
	return append(quick, []scenario{
		{sort: "hadoop"}, {sort: "delta", query: true}, {sort: "iceberg", query: true},
		{sort: "files", s3: true}, {sort: "iceberg", s3: true}, {sort: "files", firstUse: true},
		{sort: "delta", firstUse: true, postgres: true}, {sort: "files", query: true, firstUse: true, postgres: true},
	}...)
}

func TestFaults(t *testing.T) {
	for _, s := range scenarios() {
		t.Run(s.String(), func(t *testing.T) {
			w := newWorld(t, s)
			random := rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(s.String())))))
			steps, faults := w.tryFaults(t, random)
			t.Logf("in all: %d steps, %d faults and %d kills at random", steps, faults, w.tryKills(t, random))
		})
	}
}

func (w *world) run(t *testing.T, trap *trap) ending {
	switch w.reset(t); {
	case w.s3:
		return w.breakS3(t, trap)
	case w.postgres:
		return w.breakPostgres(t, trap)
	default:
		return w.breakDisk(t, trap)
	}
}

func (w *world) wantSound(t *testing.T, end ending) {
	t.Helper()
	if err := w.judge(t, end); err != nil {
		t.Fatalf("%v\n\nThe broken command exited with %d after\n%s", err, end.code, end.output)
	}
}

// tryFaults learns the steps from a run that nothing disturbs, and then breaks each in a run of its own.
// A fault is not counted if its step never came, as when tasks ran in another order.
func (w *world) tryFaults(t *testing.T, random *rand.Rand) (steps, sprung int) {
	var survey trap
	if end := w.run(t, &survey); end.code != 0 || len(survey.steps) == 0 {
		t.Fatalf("with no fault, the command takes %d steps, and exits with %d after\n%s", len(survey.steps), end.code, end.output)
	}
	var faults []fault
	for _, step := range survey.steps {
		for _, effect := range step.effects() {
			faults = append(faults, fault{step, effect})
		}
	}
	if !*all {
		random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		faults = faults[:min(*sample, len(faults))]
	}
	for _, f := range faults {
		t.Run(f.String(), func(t *testing.T) {
			trap := &trap{fault: f}
			end := w.run(t, trap)
			if w.wantSound(t, end); !trap.sprung {
				return
			}
			if sprung++; f.effect == kill && end.code != killed {
				t.Errorf("the command outlived its kill, and exited with %d", end.code)
			}
		})
	}
	return len(survey.steps), sprung
}

// tryKills sends SIGKILL at random times to a process that is not traced, and counts those that came before its end.
func (w *world) tryKills(t *testing.T, random *rand.Rand) (hits int) {
	_, whole := w.killAfter(t, time.Hour)
	for n := range *kills {
		t.Run(fmt.Sprint("kill-", n+1), func(t *testing.T) {
			end, _ := w.killAfter(t, time.Duration(random.Float64()*float64(whole)))
			if w.wantSound(t, end); end.code == killed {
				hits++
			}
		})
	}
	return hits
}

func (w *world) killAfter(t *testing.T, delay time.Duration) (end ending, took time.Duration) {
	w.reset(t)
	start := time.Now()
	end = w.launch(t, func(command *exec.Cmd) (int, error) {
		if err := command.Start(); err != nil {
			return 0, err
		}
		defer time.AfterFunc(delay, func() { _ = command.Process.Kill() }).Stop()
		return wait(command)
	})
	return end, time.Since(start)
}
