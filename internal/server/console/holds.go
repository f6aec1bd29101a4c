package console

import (
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
)

const (
	shownResiduals  = 200
	shownEndedHolds = 20
)

type holdsPage struct {
	// Standing are by their last day, and Ended newest first.
	Standing, Ended []*ledger.Hold
	Residuals       []engine.ResidualDay
	// More is set if later residuals are left out.
	More            bool
	Kinds, Datasets []string
	Now             time.Time
}

func showHolds(v *visit) error {
	holds, err := v.call.Holds(v.r.Context())
	if err != nil {
		return err
	}
	page := holdsPage{Kinds: v.kinds(), Now: v.site.Now()}
	for _, h := range holds {
		if h.Ended.IsZero() {
			page.Standing = append(page.Standing, h)
		} else {
			page.Ended = append(page.Ended, h)
		}
	}
	slices.SortStableFunc(page.Standing, func(a, b *ledger.Hold) int { return a.Until.Compare(b.Until) })
	slices.SortStableFunc(page.Ended, func(a, b *ledger.Hold) int { return b.Ended.Compare(a.Ended) })
	page.Ended = page.Ended[:min(len(page.Ended), shownEndedHolds)]
	if page.Residuals, err = v.call.Residuals(v.r.Context(), shownResiduals+1); err != nil {
		return err
	}
	if page.More = len(page.Residuals) > shownResiduals; page.More {
		page.Residuals = page.Residuals[:shownResiduals]
	}
	for _, d := range v.call.Map.Datasets {
		page.Datasets = append(page.Datasets, d.Name)
	}
	return v.render(view{Template: "holds", Title: "Holds and residuals", Section: "/holds", Page: page})
}

func (v *visit) changedHold(_ *ledger.Hold, err error) error {
	if err != nil {
		return err
	}
	return v.done("/holds", saved)
}

func placeHold(v *visit) (err error) {
	options := engine.HoldOptions{Dataset: v.Value("dataset"), Basis: v.text("basis")}
	if (options.Dataset == "") == (v.text("identifier") == "") {
		return mistakef("identifier", "give a person's identifier or choose a dataset, and not both")
	}
	if options.Dataset == "" {
		id, err := v.identifier(v.Value("kind"), "identifier", v.Value("identifier"))
		if err != nil {
			return err
		}
		options.Identifiers = []match.Identifier{id}
	}
	if options.LastDay, err = v.date("until"); err != nil {
		return err
	}
	return v.changedHold(v.call.PlaceHold(v.r.Context(), options))
}

func extendHold(v *visit) error {
	last, err := v.date("later")
	if err != nil || last.IsZero() {
		return mistakef("", "give the hold's new last day")
	}
	return v.changedHold(v.call.ExtendHold(v.r.Context(), v.r.PathValue("id"), last))
}

func releaseHold(v *visit) error {
	return v.changedHold(v.call.ReleaseHold(v.r.Context(), v.r.PathValue("id"), v.text("reason")))
}
