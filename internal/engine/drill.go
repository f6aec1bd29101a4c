package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
)

// Drill is the result of a rehearsal with a synthetic person.
type Drill struct {
	Started time.Time `json:"started_at"`
	// Passed is set if they were planted, erased, and found nowhere after any later step.
	Passed bool `json:"passed"`
	// Failure is why the drill could not be finished.
	Failure string      `json:"failure,omitempty"`
	Request string      `json:"request,omitempty"`
	Steps   []DrillStep `json:"steps"`
	// Untested are the datasets that the person never reached.
	Untested []string `json:"datasets_untested"`
}

// DrillStep is one command, or the erasure, and where the person was afterwards.
type DrillStep struct {
	Name    string   `json:"name"`
	Seconds float64  `json:"seconds"`
	Found   []string `json:"found_in,omitempty"`
	// Unread are the datasets that they could not be ruled out of.
	Unread []string `json:"not_ruled_out_of,omitempty"`
}

// EraseStep names a drill's own step.
const EraseStep = "erase"

type drill struct {
	*Engine
	Drill
	person   Intake
	purgeNow bool
	output   io.Writer
}

// Drill plants a synthetic person through the user's commands, erases them, runs the commands that
// could bring them back, and looks after each. The commands' output goes to output.
func (e *Engine) Drill(ctx context.Context, purgeNow bool, output io.Writer) (*Drill, error) {
	if e.Map.Drill == nil {
		return nil, refusef("the map has no `drill:`; docs/staying-erased.md shows one")
	}
	if _, err := e.Ledger(ctx); err != nil {
		return nil, err
	}
	e.CheckMap = nil // whatever is planted must be erased, by the map that it was planted under
	d := &drill{Engine: e, Drill: Drill{Started: e.now(), Steps: []DrillStep{}, Untested: []string{}}, purgeNow: purgeNow, output: output}
	if err := d.invent(ctx); err != nil {
		return nil, err
	}
	if err := d.rehearse(ctx); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		d.Passed, d.Failure = false, err.Error()
	}
	return &d.Drill, e.update(ctx, func(tx *ledger.Tx) error {
		messages := map[string]string{}
		if !d.Passed {
			messages["drill"] = "The last drill did not pass. `expunge suppression status` shows its steps."
		}
		return errors.Join(tx.SetAlerts("drill", messages, e.now()), tx.Record(ledger.Drilled, d.Drill, nil, e.now()))
	})
}

// invent makes up a person, and makes sure that they are nobody.
func (d *drill) invent(ctx context.Context) error {
	d.person = Intake{Label: "the synthetic person", Case: "drill"}
	for _, kind := range slices.Sorted(maps.Keys(d.Map.Drill.Person)) {
		text := d.Map.Drill.Person[kind]
		for strings.Contains(text, datamap.RandomDigit) {
			text = strings.Replace(text, datamap.RandomDigit, fmt.Sprint(rand.IntN(10)), 1)
		}
		id, err := d.Map.Kinds[kind].Parse(text)
		if err != nil {
			return refusef("the drill's pattern for %s gave no identifier: %v", kind, err)
		}
		d.person.Identifiers = append(d.person.Identifiers, id)
	}
	holders, err := d.holdersOf(ctx, d.tokensOf(d.person.Identifiers))
	if err != nil {
		return err
	}
	report, err := d.Find(ctx, []Intake{d.person}, false)
	if err != nil {
		return err
	}
	if len(holders) > 0 || slices.ContainsFunc(report.Datasets, func(part *DatasetReport) bool { return len(part.Hits) > 0 }) {
		return refusef("somebody already has an identifier that was drawn for the drill, so nothing was done; use patterns that no real person can have")
	}
	for _, part := range report.Datasets {
		for _, obstacle := range part.Obstacles {
			if obstacle.Subjects == nil { // any other is for want of an identifier that planting may give them
				return refusef("%s cannot be read, so the drill was not started: %s", part.Name, obstacle.Error())
			}
		}
	}
	return nil
}

func (d *drill) rehearse(ctx context.Context) error {
	var planting error
	for _, step := range d.Map.Drill.Before {
		if planting = d.command(ctx, step); planting != nil {
			break
		}
	}
	// Whatever was planted is erased, even if a command failed.
	started := d.Now()
	plan, err := d.erase(ctx)
	if err := errors.Join(planting, err); err != nil {
		return err
	}
	for _, part := range plan.Datasets {
		if inPlay(part.entry) && (part.plan == nil || len(part.plan.Hits) == 0) {
			d.Untested = append(d.Untested, part.Name)
		}
	}
	if !slices.ContainsFunc(plan.Datasets, func(part *DatasetPlan) bool { return part.plan != nil && len(part.plan.Hits) > 0 }) {
		return errors.New("the person reached no dataset, so the drill would prove nothing; have its plant command write them to one")
	}
	d.Steps, d.Passed = append(d.Steps, DrillStep{Name: EraseStep, Seconds: d.Now().Sub(started).Seconds()}), true
	if err := d.look(ctx, plan); err != nil || !d.Passed {
		return errors.Join(err, fmt.Errorf("the person could not be erased; `expunge request show %s` says why", d.Drill.Request))
	}
	for _, step := range d.Map.Drill.After {
		if err := errors.Join(d.command(ctx, step), d.look(ctx, plan)); err != nil {
			return err
		}
	}
	return nil
}

func (d *drill) erase(ctx context.Context) (*Plan, error) {
	d.person.synthetic = true
	plan, err := d.Plan(ctx, []Intake{d.person}, Options{PurgeNow: d.purgeNow})
	if err != nil {
		return nil, err
	}
	accepted, err := d.accept(ctx, plan)
	if err != nil {
		return nil, err
	}
	accepted[0].Docket.Synthetic = true // so that no recipient is troubled with them
	if err := d.update(ctx, func(tx *ledger.Tx) error { return tx.SaveDocket(accepted[0]) }); err != nil {
		return nil, err
	}
	outcome, err := d.Erase(ctx, plan)
	if err == nil {
		d.Drill.Request = outcome.Requests[0].ID
	}
	return plan, err
}

// look completes the last step. If it finds them, it erases them, so that the next is judged on its own.
func (d *drill) look(ctx context.Context, plan *Plan) error {
	report, err := d.Engine.look(ctx, looking{requests: plan.drafts, labels: []string{d.person.Label}, since: d.Started})
	if err != nil {
		return err
	}
	step := &d.Steps[len(d.Steps)-1]
	for _, part := range report.Datasets {
		// Without --purge-now, history holds them until its wait is over.
		if slices.ContainsFunc(part.Hits, func(hit Hit) bool { return !hit.Retained && (hit.Live || d.purgeNow) }) {
			step.Found = append(step.Found, part.Name)
		} else if len(part.Obstacles) > 0 {
			step.Unread = append(step.Unread, part.Name)
		}
	}
	if d.Passed = d.Passed && step.Found == nil && step.Unread == nil; step.Found != nil && step.Name != EraseStep {
		_, err = d.erase(ctx)
	}
	return err
}

func (d *drill) command(ctx context.Context, step datamap.Step) error {
	ctx, cancel := context.WithTimeout(ctx, d.Map.Drill.Timeout)
	defer cancel()
	command := exec.CommandContext(ctx, step.Command[0], step.Command[1:]...)
	command.Dir, command.Env, command.Stdout, command.Stderr = d.Map.Drill.Dir, os.Environ(), d.output, d.output
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	for _, id := range d.person.Identifiers {
		command.Env = append(command.Env, drillVariables(d.Map.Kinds[id.Kind], id)...)
	}
	started := d.Now()
	err := command.Run()
	d.Steps = append(d.Steps, DrillStep{Name: step.Name, Seconds: d.Now().Sub(started).Seconds()})
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("its %s command outlasted the timeout of %s", step.Name, d.Map.Drill.Timeout)
	default:
		return fmt.Errorf("its %s command failed: %w", step.Name, err)
	}
}

// drillVariables has one for an identifier, or one for each of its parts.
func drillVariables(kind match.Kind, id match.Identifier) (variables []string) {
	for i, value := range kind.Split(id.Value) {
		name := kind.Name
		if kind.Type == match.Composite {
			name += "_" + kind.Parts[i].Name
		}
		variables = append(variables, "DRILL_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+value)
	}
	return variables
}
