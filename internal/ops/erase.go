package ops

import (
	"context"
	"slices"

	"github.com/expunge-dev/expunge/internal/engine"
)

// MaxSample is the most rows that are shown.
const MaxSample = 1000

// Planning is whom to erase, and how.
type Planning struct {
	People
	Particulars
	Sample   int  `json:"sample,omitzero" doc:"how many matched rows of each dataset to show" maximum:"1000"`
	Force    bool `json:"force,omitzero" doc:"pass the over-deletion guard"`
	PurgeNow bool `json:"purge_now,omitzero" doc:"purge history without waiting; other writers must be idle"`
}

func (c *Call) plan(ctx context.Context, in Planning, deep bool) (*engine.Plan, error) {
	if in.Sample < 0 || in.Sample > MaxSample {
		return nil, mistakef("--sample shows from 0 to %d rows", MaxSample)
	}
	intakes, err := in.intakes(in.Particulars, c.Map.Kinds)
	if err != nil {
		return nil, err
	}
	return c.Plan(ctx, intakes, engine.Options{Force: in.Force, PurgeNow: in.PurgeNow, Deep: deep, Sample: in.Sample})
}

// Plan is `plan`.
var Plan = define(Spec{
	Name: "plan", Summary: "Show what erasing people would do", Pattern: "POST /plan", Roles: operators, Traits: Reads | Secret, MaxBody: maxPeopleBody,
}, func(ctx context.Context, c *Call, in Planning) (*engine.Plan, error) { return c.plan(ctx, in, false) })

// Erasure is a plan that is to be carried out.
type Erasure struct {
	Planning
	Deep bool `json:"deep,omitzero" doc:"before closing, also search every other column for distinctive identifiers"`
	Consent
}

// Erased is a plan, and where it left its requests.
type Erased struct {
	Plan *engine.Plan `json:"plan"`
	*engine.Outcome
	Alerted
}

// Erase is `erase`.
var Erase = define(Spec{
	Name: "erase", Summary: "Suppress, erase, verify and certify, in a batch of their own",
	Pattern: "POST /erase", Roles: operators, Traits: Changes | Reads | Secret, MaxBody: maxPeopleBody,
}, func(ctx context.Context, c *Call, in Erasure) (out Erased, err error) {
	if out.Plan, err = c.plan(ctx, in.Planning, in.Deep); err != nil {
		return out, err
	}
	purging := in.PurgeNow && slices.ContainsFunc(out.Plan.Datasets, func(d *engine.DatasetPlan) bool { return len(d.Loses) > 0 })
	if err := c.askUnless(ctx, out.Plan.Refusal(), Review{Question: warnIf(purging, "Erase "+Count(out.Plan.People, "person")+"?"), Plan: out.Plan}); err != nil {
		return out, err
	}
	if out.Outcome, err = c.Erase(ctx, out.Plan); err == nil && len(out.Plan.Recipients) > 0 { // a task goes to its owner as an alert
		out.Alerted = c.sendAlerts(ctx)
	}
	return out, err
})

// Haste is how far a batch may go.
type Haste struct {
	Force    bool `json:"force,omitzero" doc:"pass the over-deletion guard"`
	PurgeNow bool `json:"purge_now,omitzero" doc:"purge history without waiting; other writers must be idle"`
	Consent
}

// Batch is how to run one.
type Batch struct {
	Now bool `json:"now,omitzero" doc:"take up queued and failed requests before they are due"`
	Haste
}

// Ran is where a batch left its requests.
type Ran struct {
	*engine.Outcome
	Alerted
}

// Run is `run`.
var Run = define(Spec{
	Name: "run", Summary: "Process all that is due, as one batch", Pattern: "POST /run", Roles: operators, Traits: Changes | Reads,
}, func(ctx context.Context, c *Call, in Batch) (Ran, error) {
	if err := c.askIf(ctx, in.PurgeNow, writersIdle); err != nil {
		return Ran{}, err
	}
	outcome, err := c.Run(ctx, engine.RunOptions{Now: in.Now, PurgeNow: in.PurgeNow, Force: in.Force})
	if err != nil {
		return Ran{}, err
	}
	return Ran{outcome, c.sendAlerts(ctx)}, nil
})
