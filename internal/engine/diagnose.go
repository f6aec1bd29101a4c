package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// shortestMonth is the least time that a deadline of one calendar month gives.
const shortestMonth = 28 * 24 * time.Hour

// Check is the answer to one question about a dataset.
type Check string

// The answers.
const (
	Yes      Check = "yes"
	No       Check = "no"
	NotTried Check = "not tried"
)

// Diagnosis says whether an erasure from a dataset could go through, and in time.
type Diagnosis struct {
	Name   string `json:"name"`
	Format string `json:"format"`
	Read   Check  `json:"read"`
	Write  Check  `json:"write"`
	Delete Check  `json:"delete"`
	// Days is the longest that the settings let a request take, from its receipt to its purge.
	Days      float64          `json:"longest_days"`
	InTime    Check            `json:"fits_deadline"`
	Obstacles []store.Obstacle `json:"obstacles"`
	Notices   []string         `json:"notices,omitempty"`
}

// Diagnose checks every dataset. It writes and deletes an empty, hidden file in those that may be erased from.
func (e *Engine) Diagnose(ctx context.Context) ([]*Diagnosis, error) {
	// A ledger in a database has a URL, a role and secrets that this machine may have wrong.
	if e.Map.Database != "" {
		exists, err := e.HasLedger(ctx)
		if exists {
			_, err = e.Ledger(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	var diagnoses []*Diagnosis
	for _, dataset := range e.Map.Datasets {
		if !inPlay(dataset) {
			continue
		}
		d := &Diagnosis{Name: dataset.Name, Read: No, Write: NotTried, Delete: NotTried, InTime: NotTried}
		obstacles, _ := screen(dataset, match.New(nil, nil, nil), nil)
		d.Obstacles = append([]store.Obstacle{}, obstacles...)
		if dataset.Gap != nil {
			d.Read = NotTried
		} else if description, err := e.Open(dataset.Spec).Describe(ctx); err != nil {
			d.Obstacles = append(d.Obstacles, store.ObstacleFrom("", err))
		} else {
			d.Read, d.Format, d.Notices = Yes, description.Format, description.Notices
			d.Obstacles = append(d.Obstacles, description.Obstacles...)
			// A database has checked the keys, and rehearsed the statements.
			if !dataset.InDatabase() {
				d.checkKeys(dataset.Keys, description.Columns)
			} else if !dataset.Observe && len(description.Obstacles) == 0 {
				d.Write, d.Delete = Yes, Yes
			}
			d.checkTime(e.Map.BatchEvery, dataset, description)
			for i := 0; !dataset.Observe && i < len(description.Folders) && d.Write != No && d.Delete != No; i++ {
				d.checkRights(ctx, e.Storage, description.Folders[i])
			}
		}
		diagnoses = append(diagnoses, d)
	}
	return diagnoses, ctx.Err()
}

func (d *Diagnosis) checkKeys(keys []format.Key, columns []format.Column) {
	for _, key := range keys {
		// The last name may be that of an entry in a map.
		names := key.Path.Names
		if len(names) > 0 && len(key.Parts) == 0 && len(columns) > 0 && !slices.ContainsFunc(columns, func(c format.Column) bool {
			have := strings.Join(c.Path.Names, ".")
			return strings.EqualFold(have, strings.Join(names, ".")) || strings.EqualFold(have, strings.Join(names[:len(names)-1], ".")+".value")
		}) {
			d.Notices = append(d.Notices, fmt.Sprintf("the key %s is in none of the files that were sampled; check its spelling in the map", key.Path))
		}
	}
}

func (d *Diagnosis) checkTime(batchEvery time.Duration, dataset datamap.Dataset, description *store.Description) {
	var wait time.Duration
	if description.KeepsHistory {
		wait = max(dataset.PurgeAfter, description.Retention, dataset.WriterGrace)
	}
	if len(dataset.Upstream) > 0 {
		wait = max(wait, dataset.ArrivesWithin)
	}
	const day = 24 * time.Hour
	d.Days, d.InTime = float64(batchEvery+wait)/float64(day), Yes
	if batchEvery+wait > shortestMonth {
		d.InTime = No
		d.Obstacles = append(d.Obstacles, store.Obstacle{
			Cause: fmt.Sprintf("a request can wait %.3g days for its batch and %.3g to be purged, and a month can be %d days",
				float64(batchEvery)/float64(day), float64(wait)/float64(day), shortestMonth/day),
			Remedy: "shorten batch_every, purge_after, writer_grace or the table's own retention, or erase with --purge-now",
		})
	}
}

func (d *Diagnosis) checkRights(ctx context.Context, storage blob.Storage, folder string) {
	d.Write = No
	probe, err := storage.Create(ctx, blob.Join(folder, ".expunge-doctor-"+rand.Text()), blob.Bytes(nil))
	if err == nil {
		d.Write, d.Delete = Yes, No
		err = storage.Delete(ctx, probe)
	}
	if err != nil {
		d.Obstacles = append(d.Obstacles, store.ObstacleFrom("a test file", err))
		return
	}
	d.Delete = Yes
}
