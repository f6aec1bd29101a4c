package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/evidence"
)

type requestPage struct {
	queued
	Path     string
	Grid     []gridRow
	Timeline []event
	Remains  []evidence.Remainder
	// Certificate is set while one stands.
	Certificate *evidence.Certificate
	// Guarded is set if the over-deletion guard is among what blocks it. OwnWork is, if the user may not be its second person.
	Guarded, OwnWork bool
	// Plan and Task answer a form.
	Plan *planView
	Task *engine.Task
}

// Running reports whether the request can still be extended, refused or cancelled.
func (p requestPage) Running() bool { return running(p.Status) }

func showRequest(v *visit) error { return v.renderRequest(requestPage{}) }

func (v *visit) renderRequest(page requestPage) error {
	s, history, err := v.call.Request(v.r.Context(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	page.queued, page.Path = v.queued(s), requestPath(s.ID)
	page.Grid, page.Timeline, page.Remains = v.grid(s), timeline(s, history, v.site.Now()), remainsOf(s)
	page.OwnWork = strings.EqualFold(v.User.Name, s.Handling.Entered.By) || strings.EqualFold(v.User.Name, s.Handling.Verified.By)
	page.Guarded = slices.ContainsFunc(s.Obstacles, engine.IsGuard) ||
		slices.ContainsFunc(s.Datasets, func(d engine.DatasetStatus) bool { return slices.ContainsFunc(d.Obstacles, engine.IsGuard) })
	if s.State == engine.Closed && s.Expired.IsZero() {
		signed, _, err := v.call.Certificate(v.r.Context(), s.ID)
		if err != nil {
			return err
		}
		if page.Certificate, err = evidence.Verify(signed, v.site.Ledger.Secrets.Verifier); err != nil {
			return err
		}
		page.Remains = page.Certificate.Remainders()
	}
	return v.render(view{Template: "request", Title: cmp.Or(s.Case, s.ID), Section: "/requests", Source: page.Path, Page: page})
}

// remainsOf is what a certificate would list from the attempts so far.
func remainsOf(s engine.Status) []evidence.Remainder {
	var draft evidence.Certificate
	for _, d := range s.Datasets {
		draft.Datasets = append(draft.Datasets, evidence.Dataset{Name: d.Dataset, Retained: (*evidence.Retained)(d.Retained)})
		for _, residual := range d.Residuals {
			draft.Residuals = append(draft.Residuals, evidence.Residual{Dataset: d.Dataset, Residual: residual})
		}
	}
	return draft.Remainders()
}

// planRequest shows an approver the counts, and an operator the rows too.
func planRequest(v *visit) error {
	var options engine.Options
	if v.Can(access.Operator) {
		options.Sample = sampleRows
	}
	plan, err := v.call.PlanRequest(v.r.Context(), v.r.PathValue("id"), options)
	if err != nil {
		return err
	}
	return v.renderRequest(requestPage{Plan: viewOfPlan(plan)})
}

func showTask(v *visit) error {
	task, err := v.call.ShowTask(v.r.Context(), v.r.PathValue("id"), v.r.PathValue("name"))
	if err != nil {
		return err
	}
	return v.renderRequest(requestPage{Task: task})
}
