package ops

import (
	"context"
	"slices"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/store"
)

// Search is whom to look for.
type Search struct {
	People
	Deep bool `json:"deep,omitzero" doc:"also search every other column for distinctive identifiers, such as emails"`
}

// Found is where people are.
type Found struct {
	*engine.Report
	Lingering []string `json:"lingering_in,omitempty" doc:"the datasets in which they were seen in a copy that ends on a date"`
	People    int      `json:"people,omitzero" doc:"how many were sought"`
}

func found(report *engine.Report, err error) (Found, error) {
	out := Found{Report: report}
	for i := 0; err == nil && i < len(report.Datasets); i++ {
		out.Lingering = noteLingering(out.Lingering, report.Datasets[i])
	}
	return out, err
}

// noteLingering adds a dataset if the search itself saw somebody in a copy such as a topic's old records.
func noteLingering(names []string, d *engine.DatasetReport) []string {
	if slices.ContainsFunc(d.Residuals, func(r store.Residual) bool { return r.Subjects != nil && !r.Until.IsZero() }) {
		return append(names, d.Name)
	}
	return names
}

// Find is `find`.
var Find = define(Spec{
	Name: "find", Summary: "List every place where people still are", Pattern: "POST /find", Roles: operators, Traits: Reads, MaxBody: maxPeopleBody,
}, func(ctx context.Context, c *Call, in Search) (Found, error) {
	intakes, err := in.intakes(Particulars{}, c.Map.Kinds)
	if err != nil {
		return Found{}, err
	}
	out, err := found(c.Find(ctx, intakes, in.Deep))
	out.People = len(intakes)
	return out, err
})

// Recheck is whom to look for again. With nobody, it is everybody who is suppressed.
type Recheck struct {
	Requests []string `json:"requests,omitzero" doc:"in place of people, the ids of their requests"`
	Search
}

// Verify is `verify`.
var Verify = define(Spec{
	Name: "verify", Summary: "Look again for people who were erased, and log the result",
	Pattern: "POST /verify", Roles: operators, Traits: Changes | Reads, MaxBody: maxPeopleBody,
}, func(ctx context.Context, c *Call, in Recheck) (_ Found, err error) {
	recheck := engine.Recheck{IDs: in.Requests, Deep: in.Deep}
	if in.File != nil || len(in.Identifiers) > 0 {
		if len(in.Requests) > 0 {
			return Found{}, mistakef("give either requests or people")
		}
		if recheck.People, err = in.intakes(Particulars{}, c.Map.Kinds); err != nil {
			return Found{}, err
		}
	}
	return found(c.Verify(ctx, recheck))
})
