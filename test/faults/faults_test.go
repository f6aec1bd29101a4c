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
	}...)
}

func TestFaults(t *testing.T) {
	for _, s := range scenarios() {
		t.Run(s.String(), func(t *testing.T) {
			w := newWorld(t, s)
			random := rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(s.String())))))
			w.tryFaults(t, random)
			w.tryKills(t, random)
		})
	}
}

func (w *world) run(t *testing.T, trap *trap) ending {
	if w.reset(t); w.s3 {
		return w.breakS3(t, trap)
	}
	return w.breakDisk(t, trap)
}

func (w *world) wantSound(t *testing.T, end ending) {
	t.Helper()
	if err := w.judge(t, end); err != nil {
		t.Fatalf("%v\n\nThe broken command exited with %d after\n%s", err, end.code, end.output)
	}
}

// tryFaults learns the steps from a run that nothing disturbs, and then breaks each in a run of its own.
func (w *world) tryFaults(t *testing.T, random *rand.Rand) {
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
	t.Logf("%d steps", len(survey.steps))
	if !*all {
		random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		faults = faults[:min(*sample, len(faults))]
	}
	for _, f := range faults {
		t.Run(f.String(), func(t *testing.T) {
			trap := &trap{fault: f}
			end := w.run(t, trap)
			if w.wantSound(t, end); !trap.sprung {
				t.Log("missed: tasks ran in another order, with fewer steps")
			} else if f.effect == kill && end.code != killed {
				t.Errorf("the command outlived its kill, and exited with %d", end.code)
			}
		})
	}
}

// tryKills sends SIGKILL at random times to a process that is not traced.
func (w *world) tryKills(t *testing.T, random *rand.Rand) {
	limit := time.Minute // until a run has shown how long one takes
	killAfter := func(t *testing.T, delay time.Duration) ending {
		w.reset(t)
		return w.launch(t, func(command *exec.Cmd) (int, error) {
			if err := command.Start(); err != nil {
				return 0, err
			}
			defer func(start time.Time) { limit = time.Since(start) }(time.Now())
			defer time.AfterFunc(delay, func() { _ = command.Process.Kill() }).Stop()
			return wait(command)
		})
	}
	w.wantSound(t, killAfter(t, limit))
	whole := limit
	for n := range *kills {
		t.Run(fmt.Sprint("kill-", n+1), func(t *testing.T) {
			end := killAfter(t, time.Duration(random.Float64()*float64(whole)))
			if w.wantSound(t, end); end.code != killed {
				t.Log("missed: the command had ended")
			}
		})
	}
}
