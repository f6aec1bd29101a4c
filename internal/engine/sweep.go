package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/store"
)

// SweepOptions are the user's choices for Sweep.
type SweepOptions struct {
	// Datasets, if any, are the only ones to sweep.
	Datasets []string
	// Full reads the files that were seen before too. Repair erases again whoever is found.
	Full, Repair bool
	RunOptions
}

// Sweep is a search of datasets for everybody who was ever erased.
type Sweep struct {
	Started time.Time `json:"started_at"`
	// Clean is set only if nobody was found and everything could be read.
	Clean       bool            `json:"clean"`
	List        string          `json:"list_version"`
	Identifiers int64           `json:"suppressed_identifiers"`
	Datasets    []*SweptDataset `json:"datasets"`
	// Returned names the requests and the imported people who were found.
	Returned []string `json:"returned"`
	// Breaches are the rows that standing filters match.
	Breaches []Breach `json:"standing_filters_matched,omitempty"`
	// Repair is where erasing them again left their requests.
	Repair *Outcome `json:"repair,omitempty"`
}

// SweptDataset is a sweep's part for one dataset. Its coverage includes the files that were skipped.
type SweptDataset struct {
	DatasetReport
	SkippedFiles int64 `json:"files_seen_before"`
	SkippedBytes int64 `json:"bytes_seen_before"`
	// Hold, if set, keeps whoever is found in the dataset.
	Hold string `json:"hold,omitempty"`
	// Pending counts the people who are there because their requests have not got so far, or are held.
	Pending int `json:"people_pending"`
}

// returns has, for each person who was found, the datasets.
type returns map[*holder][]string

func (s *listSearch) newSweep() *Sweep {
	return &Sweep{Started: s.now(), Clean: true, List: s.list.Version.String(), Identifiers: s.list.Len(), Datasets: []*SweptDataset{}, Returned: []string{}}
}

func (s *Sweep) add(part *SweptDataset, found []*holder, returned returns) {
	s.Datasets, s.Clean = append(s.Datasets, part), s.Clean && len(part.Hits)+len(part.Obstacles) == 0
	for _, h := range found {
		if returned[h] == nil {
			s.Returned = append(s.Returned, h.label)
		}
		returned[h] = append(returned[h], part.Name)
	}
}

// Sweep looks for people who have come back. It supersedes their certificates, and raises alerts.
func (e *Engine) Sweep(ctx context.Context, options SweepOptions) (*Sweep, error) {
	for _, name := range options.Datasets {
		if _, known := e.dataset(name); !known {
			return nil, refusef("the map has no dataset of that name; `expunge map` lists them")
		}
	}
	if _, err := e.existingLedger(ctx); err != nil {
		return nil, err
	}
	ctx, release, err := e.leaseToErase(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	search, err := e.searchList(ctx, options.Full)
	if err != nil {
		return nil, err
	}
	sweep, returned := search.newSweep(), returns{}
	for _, dataset := range e.Map.Datasets {
		if inPlay(dataset) && (len(options.Datasets) == 0 || slices.Contains(options.Datasets, dataset.Name)) {
			part, found, err := search.sweepDataset(ctx, dataset, options.Full)
			if err != nil {
				return nil, err
			}
			sweep.add(part, found, returned)
		}
	}
	if err := e.sweepStanding(ctx, sweep); err != nil {
		return nil, err
	}
	if err := e.update(ctx, func(tx *ledger.Tx) error { return e.recordSweep(tx, sweep, returned) }); err != nil || !options.Repair {
		return sweep, err
	}
	if sweep.Repair, err = e.repair(ctx, returned, options.RunOptions); err != nil {
		return sweep, err
	}
	return sweep, e.repairBreaches(ctx, sweep, options.RunOptions)
}

func (s *listSearch) sweepDataset(ctx context.Context, dataset datamap.Dataset, full bool) (*SweptDataset, []*holder, error) {
	use, err := s.useOfSeen(ctx, dataset, full)
	if err != nil {
		return nil, nil, err
	}
	seen, err := s.seenFiles(ctx, dataset.Name, use)
	if err != nil {
		return nil, nil, err
	}
	part, sightings, err := s.searchDataset(ctx, dataset, s.Open, seen)
	if err != nil {
		return nil, nil, err
	}
	for _, size := range seen.skipped {
		part.SkippedFiles, part.SkippedBytes = part.SkippedFiles+1, part.SkippedBytes+size
	}
	found := s.report(part, sightings, func(h *holder, sighting sighting) bool { return notYetErased(h, dataset, sighting) })
	return part, found, s.saveSeen(ctx, dataset.Name, seen)
}

// notYetErased reports whether a request has never claimed that what was sighted is gone.
func notYetErased(h *holder, dataset datamap.Dataset, sighting sighting) bool {
	last := current(h.Request, dataset)
	switch {
	case h.imported():
		return false
	case last == nil: // or its evidence has expired, and with it the record of a residual that has no end
		return h.Status == ledger.Open || h.EvidenceGone() && sighting.residual != nil && sighting.residual.Until.IsZero()
	case sighting.residual != nil && slices.ContainsFunc(last.Residuals, func(r store.Residual) bool { return r.What == sighting.residual.What }):
		return true
	case last.Retained != nil && keptByHold(last, sighting.Hit):
		return true
	case settled(last):
		return last.Retained != nil && last.Hold == "" && sighting.dutyEnded // the next run deletes
	default:
		return h.Status == ledger.Open && (last.Phase == ledger.Pending || !sighting.Live)
	}
}

const sweepTopic = "sweep"

func (e *Engine) recordSweep(tx *ledger.Tx, sweep *Sweep, returned returns) error {
	for h, datasets := range returned {
		if !h.imported() && h.Status == ledger.Closed && h.Superseded.IsZero() {
			if err := tx.Supersede(h.Request, e.now()); err != nil {
				return err
			}
		} else if h.Status == ledger.Open {
			if err := e.restart(tx, h.Request, datasets); err != nil {
				return err
			}
		}
	}
	active, err := tx.Alerts(e.now().Add(time.Hour))
	if err != nil {
		return err
	}
	messages := map[string]string{}
	for _, alert := range active {
		if _, mapped := e.dataset(alert.Subject); alert.Topic == sweepTopic && mapped {
			messages[alert.Subject] = alert.Message
		}
	}
	for _, part := range sweep.Datasets {
		switch delete(messages, part.Name); {
		case len(part.Hits) > 0:
			messages[part.Name] = fmt.Sprintf("A sweep found erased people in %s, in %s. Put a gate on the job that brought them back, and run `expunge sweep --repair`.", part.Name, plural(len(part.Hits), "place"))
		case len(part.Obstacles) > 0:
			messages[part.Name] = fmt.Sprintf("A sweep could not rule erased people out of %s. `expunge sweep %[1]s` says why.", part.Name)
		}
	}
	return errors.Join(tx.SetAlerts(sweepTopic, messages, e.now()), tx.Record(ledger.Swept, sweep.summary(), map[string][]string{"found": sweep.Returned}, e.now()))
}

// Inspection is what the ledger keeps of a sweep or a replay. It has no path.
type Inspection struct {
	Started  time.Time `json:"started_at"`
	Clean    bool      `json:"clean"`
	List     string    `json:"list_version"`
	Datasets []string  `json:"datasets"`
	// Found counts the people, Unread the obstacles, and Obstructed the datasets that have any.
	Found      int `json:"people_found"`
	Unread     int `json:"obstacles"`
	Obstructed int `json:"datasets_unread,omitempty"`
}

func (s *Sweep) summary() Inspection {
	summary := Inspection{Started: s.Started, Clean: s.Clean, List: s.List, Found: len(s.Returned)}
	for _, part := range s.Datasets {
		summary.Datasets, summary.Unread = append(summary.Datasets, part.Name), summary.Unread+len(part.Obstacles)
		summary.Obstructed += min(1, len(part.Obstacles))
	}
	return summary
}

func plural(n int, noun string) string { return english.Plural(n, noun, "") }
