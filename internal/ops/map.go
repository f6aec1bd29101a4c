package ops

import (
	"context"
	"slices"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/estate"
	"github.com/expunge-dev/expunge/internal/scope"
	"github.com/expunge-dev/expunge/internal/store/sqldb"
)

// ShowMap is `map`.
var ShowMap = define(Spec{
	Name: "map", Summary: "Show the datasets in scope, and the gaps", Pattern: "GET /map", Roles: access.Staff, Traits: Reads,
}, func(_ context.Context, c *Call, _ None) (Overview, error) { return OverviewOf(c.Scope), nil })

// Discover is `map --discover`.
var Discover = define(Spec{
	Name: "map discover", Summary: "Look for key-like columns that are not in scope", Pattern: "POST /map/discover", Roles: upkeep, Traits: Reads,
}, func(ctx context.Context, c *Call, _ None) (*scope.Discovery, error) {
	return c.Scope.Discover(ctx, estate.Estate{Storage: c.Storage}, sqldb.ReadSchema)
})

// Approving is whose keys to approve.
type Approving struct {
	Datasets []string `json:"datasets,omitzero"`
	All      bool     `json:"all,omitzero" doc:"every dataset that has keys, but for those whose keys are in doubt"`
}

// ApproveKeys is `map approve`.
var ApproveKeys = define(Spec{
	Name: "map approve", Summary: "Approve proposed keys, so that rows are deleted by them", Pattern: "POST /map/approve", Roles: admins, Traits: Changes | Reads,
}, func(ctx context.Context, c *Call, in Approving) (Overview, error) {
	if in.All == (len(in.Datasets) > 0) {
		return Overview{}, mistakef("name the datasets to approve, or give --all")
	}
	if in.All {
		in.Datasets = c.Scope.Approvable()
	}
	if err := c.Scope.Approve(ctx, in.Datasets); err != nil {
		return Overview{}, err
	}
	approved, err := c.Rescope(ctx)
	if err != nil {
		return Overview{}, err
	}
	return OverviewOf(approved), nil
})

// Checkup is what stands in the way of erasures.
type Checkup struct {
	Datasets   []*engine.Diagnosis         `json:"datasets"`
	Healthy    bool                        `json:"healthy"`
	Recipients []engine.RecipientDiagnosis `json:"recipients"`
}

// Doctor is `doctor`.
var Doctor = define(Spec{
	Name: "doctor", Summary: "Check access to each dataset, and that its settings fit the deadline", Pattern: "POST /doctor", Roles: upkeep, Traits: Reads,
}, func(ctx context.Context, c *Call, _ None) (out Checkup, err error) {
	if out.Datasets, err = c.Diagnose(ctx); err != nil {
		return out, err
	}
	out.Recipients = c.DiagnoseRecipients(ctx)
	out.Healthy = !slices.ContainsFunc(out.Recipients, func(d engine.RecipientDiagnosis) bool { return len(d.Obstacles) > 0 }) &&
		!slices.ContainsFunc(out.Datasets, func(d *engine.Diagnosis) bool { return len(d.Obstacles) > 0 })
	return out, nil
})
