package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// ResidualDay is something of erased people's that stays in one place, for one reason, until one day.
type ResidualDay struct {
	// Until is zero if it has no date.
	Until time.Time `json:"until,omitzero"`
	// Kind is residual, retained, backup, recipient or cannot_erase, and Place the name of the map's entry.
	Kind     string `json:"kind"`
	Place    string `json:"place"`
	Why      string `json:"why"`
	Owner    string `json:"owner,omitempty"`
	Requests int64  `json:"requests"`
}

// Residuals returns the first so many by date, and then as many of those that have none.
func (e *Engine) Residuals(ctx context.Context, most int) ([]ResidualDay, error) {
	if _, err := e.renew(ctx, renewedForPage); err != nil {
		return nil, err
	}
	most = cmp.Or(max(most, 0), maxPage)
	residuals := []ResidualDay{}
	err := e.view(ctx, func(tx *ledger.Tx) error {
		dated, err := tx.FiguresFrom(ledger.Remains, time.UnixMilli(1), most)
		if err != nil {
			return err
		}
		first, err := tx.FiguresFrom(ledger.Remains, time.Time{}, most)
		for _, f := range slices.Concat(dated, slices.DeleteFunc(first, func(f ledger.Figure) bool { return !f.Moment.IsZero() })) {
			var label [4]string
			err = cmp.Or(err, json.Unmarshal([]byte(f.Label), &label))
			residuals = append(residuals, ResidualDay{f.Moment, label[0], label[1], label[2], label[3], f.Things})
		}
		return err
	})
	return residuals, err
}

func (d ResidualDay) figure() ledger.Figure {
	// The label is part of a key, whose length a database limits.
	label, _ := json.Marshal([4]string{d.Kind, d.Place, fmt.Sprintf("%.300s", d.Why), d.Owner})
	return ledger.Figure{Series: ledger.Remains, Moment: ledger.Day(d.Until), Label: string(label), Things: 1}
}

// residualsOf returns what stays of one request, with exact times. Many files that stay for one reason count once.
func (e *Engine) residualsOf(r *ledger.Request, s Status) (residuals []ResidualDay) {
	if r.Status != ledger.Open && r.Status != ledger.Closed || r.EvidenceGone() {
		return nil
	}
	counted := map[ledger.Figure]bool{}
	add := func(until time.Time, kind, place, why, owner string) {
		if residual := (ResidualDay{until, kind, place, why, owner, 1}); !counted[residual.figure()] {
			counted[residual.figure()], residuals = true, append(residuals, residual)
		}
	}
	for _, d := range s.Datasets {
		if len(d.Residuals) == 0 && d.Retained == nil {
			continue
		}
		var owner string
		if i := slices.IndexFunc(e.Map.Datasets, func(entry datamap.Dataset) bool { return entry.Name == d.Dataset }); i >= 0 {
			owner = e.Map.Datasets[i].Owner
		}
		for _, residual := range d.Residuals {
			add(residual.Until, "residual", d.Dataset, residual.Why, cmp.Or(residual.Owner, owner))
		}
		if d.Retained != nil {
			add(d.Retained.Until, "retained", d.Dataset, d.Retained.Duty, owner)
		}
	}
	for _, n := range s.Recipients {
		if to, _ := e.recipient(n.Recipient); n.Standing == ledger.SaidResidual {
			add(n.Until, "recipient", n.Recipient, "it says that some copies remain", to.Owner)
		}
	}
	if r.Status == ledger.Open {
		return residuals
	}
	for _, d := range e.Map.Datasets {
		if d.Residual == nil {
			continue
		}
		if end := d.Residual.End(r.Received); end.IsZero() || end.After(e.now()) {
			add(end, "residual", d.Name, d.Residual.Why, d.Owner)
		}
	}
	for _, b := range e.backupsOf(r) {
		add(b.Until, "backup", b.Name, "it was made before the erasure", b.Owner)
	}
	for _, u := range e.unerasableOf(r) {
		add(u.RetrainOn, "cannot_erase", u.Name, u.Why, u.Owner)
	}
	return residuals
}
