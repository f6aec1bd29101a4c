package ops

import (
	"context"

	"github.com/expunge-dev/expunge/internal/engine"
)

// PolicyPreview is what to count.
type PolicyPreview struct {
	Policies []string `json:"policies,omitzero" doc:"by default, all"`
	Sample   int      `json:"sample,omitzero" doc:"how many of the people to show"`
}

// Policies is what was done, or would be, for each.
type Policies struct {
	Reports []engine.PolicyReport `json:"inactivity"`
	Alerted
}

// PreviewInactivity is `inactivity preview`. It is a change, since the ledger keeps its counts for force.
var PreviewInactivity = define(Spec{
	Name: "inactivity preview", Summary: "Count who would get a notice or be erased", Pattern: "POST /inactivity/preview", Roles: operators, Traits: Changes | Reads | Secret,
}, func(ctx context.Context, c *Call, in PolicyPreview) (Policies, error) {
	reports, err := c.Inactivity(ctx, engine.InactivityOptions{Policies: in.Policies, Preview: true, Sample: min(in.Sample, MaxSample)})
	return Policies{Reports: reports}, err
})

// PolicyRun is what to carry out.
type PolicyRun struct {
	Policies []string `json:"policies,omitzero" doc:"by default, all"`
	Force    bool     `json:"force,omitzero" doc:"pass the guards, after a preview"`
	Consent
}

// RunInactivity is `inactivity run`.
var RunInactivity = define(Spec{
	Name: "inactivity run", Summary: "Send the notices that are due, and suppress those whose notice has run out",
	Pattern: "POST /inactivity/run", Roles: operators, Traits: Changes | Reads,
}, func(ctx context.Context, c *Call, in PolicyRun) (Policies, error) {
	if err := c.askIf(ctx, in.Force, "Everybody whom the preview counted gets a notice, or is erased if theirs has run out."); err != nil {
		return Policies{}, err
	}
	reports, err := c.Inactivity(ctx, engine.InactivityOptions{Policies: in.Policies, Force: in.Force})
	if err != nil {
		return Policies{}, err
	}
	return Policies{reports, c.sendAlerts(ctx)}, nil
})
