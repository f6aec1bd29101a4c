package console

import (
	"slices"

	"github.com/expunge-dev/expunge/internal/engine"
)

type queryPage struct {
	engine.QueryReport
	Path    string
	Guarded bool
}

func showQuery(v *visit) error {
	q, err := v.call.Query(v.r.Context(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	page := queryPage{q, queryPath(q.ID), slices.ContainsFunc(q.Obstacles, engine.IsGuard)}
	return v.render(view{Template: "query", Title: q.ID, Section: "/map", Source: page.Path, Page: page})
}

func (v *visit) changedQuery(q engine.QueryReport, err error) error {
	if err != nil {
		return err
	}
	return v.done(queryPath(q.ID), saved)
}

func cancelQuery(v *visit) error {
	return v.changedQuery(v.call.CancelQuery(v.r.Context(), v.r.PathValue("id")))
}

func liftQuery(v *visit) error {
	return v.changedQuery(v.call.LiftQuery(v.r.Context(), v.r.PathValue("id")))
}

func decideQuery(v *visit) error {
	later := v.Value("later")
	if later != "include" && later != "leave" {
		return mistakef("", "choose what becomes of the rows in doubt")
	}
	return v.changedQuery(v.call.DecideQuery(v.r.Context(), v.r.PathValue("id"), later == "include"))
}
