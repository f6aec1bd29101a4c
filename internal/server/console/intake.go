package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/regime"
)

type intakePage struct {
	Identifiers []identifierField
	Regimes     []option
	Grounds     []option
	Rules       datamap.Requests
	Plan        *planView
	Seal        string
}

type identifierField struct {
	Name string
	Kind match.Kind
}

type option struct {
	Value, Label string
	Chosen       bool
}

func identifierFieldOf(kind string) string { return "id." + kind }

func showIntake(v *visit) error { return v.renderIntake(intakePage{}) }

func (v *visit) renderIntake(page intakePage) error {
	page.Rules = v.call.Map.Requests
	for _, kind := range v.kinds() {
		page.Identifiers = append(page.Identifiers, identifierField{identifierFieldOf(kind), v.call.Map.Kinds[kind]})
	}
	usual, _ := page.Rules.Under("")
	regimes, grounds := page.Rules.Regimes(), map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(regimes)) {
		page.Regimes = append(page.Regimes, option{name, regimes[name].Law, name == cmp.Or(v.Value("regime"), usual.Name)})
		maps.Copy(grounds, regimes[name].Grounds)
	}
	delete(grounds, regime.Inactivity)
	for _, name := range slices.Sorted(maps.Keys(grounds)) {
		page.Grounds = append(page.Grounds, option{name, label(grounds[name]), name == cmp.Or(v.Value("ground"), regime.Asked)})
	}
	return v.render(view{Template: "intake", Title: "New request", Section: "/requests", Page: page})
}

func (v *visit) intake() (in engine.Intake, err error) {
	in = engine.Intake{Label: "the person", Case: v.text("case"), Regime: v.text("regime"), Ground: v.text("ground"), VerifiedHow: v.text("how")}
	for _, kind := range v.kinds() {
		if field := identifierFieldOf(kind); v.text(field) != "" {
			id, err := v.identifier(kind, field, v.Value(field))
			if err != nil {
				return in, err
			}
			in.Identifiers = append(in.Identifiers, id)
		}
	}
	if len(in.Identifiers) == 0 {
		return in, mistakef(identifierFieldOf(v.kinds()[0]), "give at least one of their identifiers")
	}
	in.Received, err = v.date("received")
	return in, err
}

// plan works out what the form asks for.
func (v *visit) plan() (*engine.Plan, proposal, error) {
	in, err := v.intake()
	if err != nil {
		return nil, proposal{}, err
	}
	plan, err := v.call.Plan(v.r.Context(), []engine.Intake{in}, engine.Options{Deep: v.checked("deep"), Sample: sampleRows})
	if err != nil {
		return nil, proposal{}, err
	}
	terms := []any{in.Case, in.Received, in.Regime, in.Ground, in.VerifiedHow, v.checked("deep"), plan.Identifiers, len(plan.Guard)}
	for _, id := range in.Identifiers {
		terms = append(terms, id.Kind, id.Value)
	}
	for _, d := range plan.Datasets {
		terms = append(terms, d.Name, d.Action, d.Writable)
	}
	return plan, proposal{terms, plan.Rows + plan.Anonymized}, nil
}

func planIntake(v *visit) error {
	plan, proposed, err := v.plan()
	if err != nil {
		return err
	}
	return v.renderIntake(intakePage{Plan: viewOfPlan(plan), Seal: v.seal(proposed)})
}

func addRequest(v *visit) error {
	plan, proposed, err := v.plan()
	if err != nil {
		return err
	}
	switch {
	case !v.agreedTo(proposed):
		v.Problem = "Nothing was recorded, because the form, the map or the data has changed since the plan was shown. This is the plan as it is now"
	case plan.Refusal() != nil && !v.checked("force"):
		v.Problem = "Nothing was recorded, because the over-deletion guard stops this plan. Look at the rows, and confirm that they are all theirs"
	default:
		plan.Force()
		return v.recorded(v.call.Add(v.r.Context(), plan))
	}
	v.status = http.StatusConflict
	return v.renderIntake(intakePage{Plan: viewOfPlan(plan), Seal: v.seal(proposed)})
}

// receiveRequest starts the clock for somebody whose identity is not verified yet.
func receiveRequest(v *visit) error {
	in, err := v.intake()
	if err != nil {
		return err
	}
	if in.VerifiedHow != "" {
		return mistakef("how", "you have said how their identity was verified; show the plan, or empty this to record them as unverified")
	}
	return v.recorded(v.call.Receive(v.r.Context(), []engine.Intake{in}, engine.Options{Deep: v.checked("deep")}))
}

func (v *visit) recorded(requests []engine.Status, err error) error {
	if err != nil {
		return err
	}
	if requests[0].Repeat {
		return v.done(requestPath(requests[0].ID), repeated)
	}
	return v.done(requestPath(requests[0].ID), recorded)
}
