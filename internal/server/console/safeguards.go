package console

import (
	"errors"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
)

const shownInspections = 10

type safeguardsPage struct {
	Gates           *engine.Gates
	Sweeps, Replays []engine.Inspection
	Drills          []engine.Drill
	CanDrill        bool
}

func showSafeguards(v *visit) (err error) {
	page := safeguardsPage{CanDrill: v.call.Map.Drill != nil}
	if page.Gates, err = v.call.Gates(v.r.Context()); err != nil {
		return err
	}
	if err := v.site.Ledger.View(v.r.Context(), func(tx *ledger.Tx) error {
		var errs [3]error
		page.Sweeps, errs[0] = ledger.Recorded[engine.Inspection](tx, ledger.Swept, shownInspections)
		page.Replays, errs[1] = ledger.Recorded[engine.Inspection](tx, ledger.Replayed, shownInspections)
		page.Drills, errs[2] = ledger.Recorded[engine.Drill](tx, ledger.Drilled, shownInspections)
		return errors.Join(errs[:]...)
	}); err != nil {
		return err
	}
	return v.render(view{Template: "safeguards", Title: "Safeguards", Section: "/safeguards", Source: "/safeguards", Page: page})
}

func resetGate(v *visit) error {
	if err := v.call.ResetGate(v.r.Context(), v.Value("gate")); err != nil {
		return err
	}
	return v.done("/safeguards", saved)
}
