package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

// Copy is restored data: the map's datasets in other places, and stores that reach nothing else.
type Copy struct {
	Datasets []datamap.Dataset
	Open     func(store.Spec) store.Dataset
}

// Replay is the suppression list applied to a copy.
type Replay struct {
	// Verified is set only if nothing stood in the way, and the last reading found nobody.
	Verified bool `json:"verified"`
	// Found is the first reading, and Final the last.
	Found      *Sweep             `json:"found"`
	Final      *Sweep             `json:"final"`
	Datasets   []*ReplayedDataset `json:"datasets"`
	NotCovered []string           `json:"datasets_not_covered"`
	// Holds are those in force, whose people and retained rows stay in the copy.
	Holds []string `json:"holds,omitempty"`
	// Reassigned names the identifiers, by kind and request, that the copy gives to somebody else. Their rows stay.
	Reassigned []string `json:"identifiers_reassigned,omitempty"`
}

// ReplayedDataset is what was done in one dataset of the copy.
type ReplayedDataset struct {
	Name       string `json:"name"`
	Rows       int64  `json:"rows_removed"`
	Anonymized int64  `json:"rows_anonymized"`
	Keys       int64  `json:"keys_destroyed,omitempty"`
	// Hold, if set, has kept rows or history of somebody who was erased.
	Hold      string           `json:"hold,omitempty"`
	Obstacles []store.Obstacle `json:"obstacles,omitempty"`
	Residuals []store.Residual `json:"residuals,omitempty"`
}

// maxReplays bounds the chase after people who are suppressed while a replay runs.
const maxReplays = 3

// Replay erases everybody on the suppression list from a copy, history included, and reads it again.
// agree sees what was found before anything changes. No request or certificate changes.
func (e *Engine) Replay(ctx context.Context, restored Copy, force bool, agree func(*Sweep) error) (*Replay, error) {
	if _, err := e.existingLedger(ctx); err != nil {
		return nil, err
	}
	ctx, release, err := e.lease(ctx) // so that nobody is lifted or cancelled meanwhile
	if err != nil {
		return nil, err
	}
	defer release()
	scratch := e.scratchFor(restored)
	defer scratch.Close()
	// A replay that was killed may have deleted rows, and not yet purged them.
	unfinished, err := scratch.HasLedger(ctx)
	if err != nil {
		return nil, err
	}
	replay := &Replay{Datasets: []*ReplayedDataset{}, NotCovered: []string{}}
	for round := 0; ; round++ {
		search, returned, err := e.readCopy(ctx, restored, replay)
		if err != nil {
			return nil, err
		}
		needed := len(returned) > 0 || round == 0 && unfinished
		if !needed || round == maxReplays || round > 0 && (replay.obstructed() || replay.held()) {
			break
		}
		if round == 0 {
			if err := agree(replay.Found); err != nil {
				return nil, err
			}
		}
		if replay.Datasets, err = scratch.eraseFromCopy(ctx, search, returned, force); err != nil {
			return nil, err
		}
	}
	for _, dataset := range e.Map.Datasets {
		if inPlay(dataset) && !slices.ContainsFunc(restored.Datasets, func(d datamap.Dataset) bool { return d.Name == dataset.Name }) {
			replay.NotCovered = append(replay.NotCovered, dataset.Name)
		}
	}
	if replay.Verified = replay.Final.Clean && !replay.obstructed(); replay.Verified {
		if err := errors.Join(scratch.Close(), os.RemoveAll(scratch.Map.State)); err != nil {
			return nil, err
		}
	}
	summary := replay.Final.summary()
	summary.Clean, summary.Found = replay.Verified, len(replay.Found.Returned)
	return replay, e.update(ctx, func(tx *ledger.Tx) error {
		return tx.Record(ledger.Replayed, summary, map[string][]string{"found": replay.Found.Returned, "left": replay.Final.Returned}, e.now())
	})
}

func (r *Replay) obstructed() bool {
	return slices.ContainsFunc(r.Datasets, func(d *ReplayedDataset) bool { return len(d.Obstacles) > 0 })
}

func (r *Replay) held() bool {
	return slices.ContainsFunc(r.Datasets, func(d *ReplayedDataset) bool { return d.Hold != "" })
}

// readCopy reads every file, with the list as it is now.
func (e *Engine) readCopy(ctx context.Context, restored Copy, replay *Replay) (*listSearch, returns, error) {
	search, err := e.searchList(ctx, replay.Found == nil)
	if err != nil {
		return nil, nil, err
	}
	sweep, returned := search.newSweep(), returns{}
	parts, sightings := make([]*SweptDataset, len(restored.Datasets)), make([][]sighting, len(restored.Datasets))
	for i, dataset := range restored.Datasets {
		if parts[i], sightings[i], err = search.searchDataset(ctx, dataset, restored.Open, nil); err != nil {
			return nil, nil, err
		}
	}
	if replay.Reassigned, err = search.passOverReassigned(ctx, restored); err != nil {
		return nil, nil, err
	}
	for i, part := range parts {
		// Under a hold, the copy may have whom production has.
		found := search.report(part, sightings[i], func(h *holder, sighting sighting) bool {
			return part.Hold != "" && notYetErased(h, restored.Datasets[i], sighting)
		})
		for _, h := range found {
			if len(h.Resolution.Obstacles) > 0 && len(part.Obstacles) < maxObstacles {
				why := h.Resolution.Obstacles[0]
				part.Obstacles = append(part.Obstacles, store.Obstacle{Cause: fmt.Sprintf("nothing may be deleted yet for %s: %s", h.label, why.Cause), Remedy: why.Remedy})
			}
		}
		sweep.add(part, found, returned)
	}
	replay.Holds = nil
	for _, h := range search.standing {
		replay.Holds = append(replay.Holds, h.ID)
	}
	if replay.Final = sweep; replay.Found == nil {
		replay.Found = sweep
	}
	return search, returned, nil
}
