package engine

import "context"

// PlanRequest works out what is left to do for a request, for whoever is to approve it or to pass the guard.
func (e *Engine) PlanRequest(ctx context.Context, id string, options Options) (*Plan, error) {
	r, err := e.request(ctx, id)
	if err != nil {
		return nil, err
	}
	if len(r.Identifiers) == 0 {
		return nil, refusef("the identifiers of %s have been destroyed, so there is no plan to show", r.ID)
	}
	options.Force = options.Force || r.Forced
	return e.Plan(ctx, []Intake{{Label: "the person", Identifiers: r.Identifiers, Received: r.Received, Regime: r.Handling.Regime}}, options)
}

// Force passes the over-deletion guard where it has stopped the plan. A plan that it has not stopped stays under it.
func (p *Plan) Force() {
	if len(p.Guard) > 0 {
		p.options.Force, p.Guard = true, []string{}
	}
}
