package ops

import (
	"context"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
)

// Alerted is part of the result of work that raises alerts.
type Alerted struct {
	Undelivered []string `json:"alerts_undelivered,omitempty" doc:"why some alerts could not be sent"`
}

// sendAlerts follows work that is done, and so only warns if it fails.
func (c *Call) sendAlerts(ctx context.Context) Alerted {
	alerts, err := c.Alert(ctx)
	if err != nil {
		return Alerted{[]string{"cannot raise alerts: " + err.Error()}}
	}
	return Alerted{alerts.Undelivered}
}

// Alerts is `alerts`.
var Alerts = define(Spec{
	Name: "alerts", Summary: "List what needs attention, and send what has not been sent", Pattern: "POST /alerts", Roles: upkeep, Traits: Changes | Reads,
}, func(ctx context.Context, c *Call, _ None) (*engine.Alerts, error) { return c.Alert(ctx) })

// Gates is `gates`.
var Gates = define(Spec{
	Name: "gates", Summary: "List the named gates, and the jobs that lack one", Pattern: "GET /gates", Roles: access.Staff,
}, func(ctx context.Context, c *Call, _ None) (*engine.Gates, error) { return c.Gates(ctx) })

// OfGate names a gate.
type OfGate struct {
	Name string `json:"name"`
}

// ResetGate is `gates reset`.
var ResetGate = define(Spec{
	Name: "gates reset", Summary: "Forget what a gate has reported", Pattern: "POST /gates/reset", Roles: upkeep, Traits: Changes,
}, func(ctx context.Context, c *Call, in OfGate) (OfGate, error) { return in, c.ResetGate(ctx, in.Name) })

// Sweeping is where to look.
type Sweeping struct {
	Datasets []string `json:"datasets,omitzero" doc:"by default, all"`
	Full     bool     `json:"full,omitzero" doc:"also read the files that earlier sweeps have seen"`
	Repair   bool     `json:"repair,omitzero" doc:"erase again whoever is found"`
	Haste
}

// Swept is who has come back.
type Swept struct {
	*engine.Sweep
	Lingering []string `json:"lingering_in,omitempty" doc:"the datasets in which somebody was seen in a copy that ends on a date"`
	Alerted
}

// SweptOf completes a sweep.
func SweptOf(sweep *engine.Sweep) Swept {
	out := Swept{Sweep: sweep}
	for _, d := range sweep.Datasets {
		out.Lingering = noteLingering(out.Lingering, &d.DatasetReport)
	}
	return out
}

// Sweep is `sweep`.
var Sweep = define(Spec{
	Name: "sweep", Summary: "Look for anybody who was ever erased, in the files that are new", Pattern: "POST /sweep", Roles: operators, Traits: Changes | Reads,
}, func(ctx context.Context, c *Call, in Sweeping) (Swept, error) {
	if err := c.askIf(ctx, in.Repair && in.PurgeNow, writersIdle); err != nil {
		return Swept{}, err
	}
	sweep, err := c.Sweep(ctx, engine.SweepOptions{Datasets: in.Datasets, Full: in.Full, Repair: in.Repair, RunOptions: engine.RunOptions{PurgeNow: in.PurgeNow, Force: in.Force}})
	if err != nil {
		return Swept{}, err
	}
	out := SweptOf(sweep)
	out.Alerted = c.sendAlerts(ctx)
	return out, nil
})

// Drilling is how to rehearse.
type Drilling struct {
	PurgeNow bool `json:"purge_now,omitzero" doc:"purge history without waiting; other writers must be idle"`
	Consent
}

// Drilled is how a rehearsal went.
type Drilled struct {
	*engine.Drill
	Alerted
}

// Drill is `drill`.
var Drill = define(Spec{
	Name: "drill", Summary: "Rehearse with a synthetic person, through the map's commands", Pattern: "POST /drill", Roles: operators, Traits: Changes | Reads,
}, func(ctx context.Context, c *Call, in Drilling) (Drilled, error) {
	if err := c.askIf(ctx, c.Map.Drill != nil, warnIf(in.PurgeNow, "Run the map's drill commands, and erase a synthetic person from its datasets?")); err != nil {
		return Drilled{}, err
	}
	drill, err := c.Drill(ctx, in.PurgeNow, c.Output)
	if err != nil {
		return Drilled{}, err
	}
	return Drilled{drill, c.sendAlerts(ctx)}, nil
})
