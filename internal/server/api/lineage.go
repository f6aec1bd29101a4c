package api

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/expunge-dev/expunge/internal/lineage"
	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/site"
)

// events is a body as it was sent, since OpenLineage has more fields than we know.
type events []byte

// Schema implements huma.SchemaProvider.
func (events) Schema(huma.Registry) *huma.Schema {
	event := &huma.Schema{Type: huma.TypeObject, Description: "An OpenLineage RunEvent, JobEvent or DatasetEvent"}
	return &huma.Schema{OneOf: []*huma.Schema{event, {Type: huma.TypeArray, Items: event}}}
}

// Taken is what became of events.
type Taken struct {
	Status string `json:"status" enum:"success"`
	Events int    `json:"events"`
	New    bool   `json:"new" doc:"whether they said anything that earlier ones had not"`
}

// Only an event that says something new is a change for the log. Most repeat yesterday's run.
func lineageOperations(s *site.Site) []ops.Operation {
	inbox := &lineage.Inbox{}
	take := func(ctx context.Context, c *ops.Call, in events) (Taken, error) {
		at := slices.IndexFunc(c.Map.Lineage.Events, func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && info.IsDir()
		})
		if at < 0 {
			return Taken{}, ops.Refusef(http.StatusConflict, "the map has nowhere to keep events; make a folder, and name it under lineage.openlineage")
		}
		reduced, err := lineage.Reduce(in)
		if err != nil {
			return Taken{}, badf("%v", err)
		}
		isNew, err := inbox.Keep(c.Map.Lineage.Events[at], reduced, s.Now())
		if isNew {
			s.Rescope()
			err = errors.Join(err, s.Ledger.Act(context.WithoutCancel(ctx), "lineage", s.Now().UTC()))
		}
		return Taken{"success", len(reduced), isNew}, err
	}
	return []ops.Operation{
		&ops.Op[events, Taken]{Do: take, Spec: ops.Spec{Name: "lineage", Summary: "Take in an OpenLineage event", Pattern: "POST /lineage", Roles: pipelines, MaxBody: 16 << 20}},
		&ops.Op[events, Taken]{Do: take, Spec: ops.Spec{Name: "lineage batch", Summary: "Take in OpenLineage events, all or none", Pattern: "POST /lineage/batch", Roles: pipelines, MaxBody: 16 << 20}},
	}
}
