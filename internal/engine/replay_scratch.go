package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// scratchFor returns an engine for the copy, with a ledger of its own that lasts until the copy is verified.
func (e *Engine) scratchFor(restored Copy) *Engine {
	m, name := *e.Map, sha256.New()
	m.Datasets, m.Database, m.Checkpoint = slices.Clone(restored.Datasets), "", ""
	for i, dataset := range m.Datasets {
		m.Datasets[i].Upstream = nil // nothing flows through a copy
		if fmt.Fprintln(name, dataset.Name, dataset.Location); dataset.Store != nil {
			fmt.Fprintln(name, e.ledger.Secrets.Token.Token(match.Identifier{Value: dataset.Store.URI}).Token)
		}
	}
	m.State = filepath.Join(e.Map.State, fmt.Sprintf("replay-%.8x", name.Sum(nil)))
	return &Engine{Map: &m, Open: restored.Open, Executor: e.Executor, Watcher: e.Watcher, Now: e.Now, principal: e}
}

// eraseFromCopy is the scratch engine's. It takes each person through the datasets where they were found.
func (e *Engine) eraseFromCopy(ctx context.Context, search *listSearch, returned returns, force bool) ([]*ReplayedDataset, error) {
	var requests []*ledger.Request
	if err := e.update(ctx, func(tx *ledger.Tx) (err error) {
		requests, err = e.standIns(tx, search, returned)
		return err
	}); err != nil {
		return nil, err
	}
	if err := e.attempt(ctx, requests, RunOptions{Now: true, PurgeNow: true, Force: force}, func(r *ledger.Request, d datamap.Dataset) bool {
		last := r.Latest(d.Name)
		return last != nil && !settled(last)
	}); err != nil {
		return nil, err
	}
	parts := []*ReplayedDataset{}
	for _, dataset := range e.Map.Datasets {
		part := &ReplayedDataset{Name: dataset.Name}
		for _, r := range requests {
			if last := r.Latest(dataset.Name); last != nil {
				part.Rows, part.Anonymized, part.Keys = part.Rows+last.Rows, part.Anonymized+last.Anonymized, part.Keys+last.Keys
				if last.Hold != "" && last.Retained != nil {
					part.Hold = last.Hold
				}
				part.Obstacles = appendNew(part.Obstacles, last.Obstacles, func(o store.Obstacle) string { return o.Path + o.Cause })
				part.Residuals = appendNew(part.Residuals, last.Residuals, func(r store.Residual) string { return r.What })
			}
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// standIns returns the scratch ledger's request for each person, whose Case is their label.
func (e *Engine) standIns(tx *ledger.Tx, search *listSearch, returned returns) ([]*ledger.Request, error) {
	requests, err := tx.Requests(ledger.All)
	if err != nil {
		return nil, err
	}
	byLabel := map[string]*ledger.Request{}
	for _, r := range requests {
		byLabel[r.Case], r.Tokens = r, slices.DeleteFunc(r.Tokens, func(t match.KindToken) bool { return !search.list.Get(&t.Token).Suppressed() })
		if h := search.byLabel[r.Case]; h != nil && len(h.Resolution.Obstacles) > 0 {
			r.Tokens = nil
		} else if h != nil {
			r.Tokens = h.Tokens
		}
	}
	for h, datasets := range returned {
		if len(h.Resolution.Obstacles) > 0 {
			continue
		}
		r := byLabel[h.label]
		if r == nil {
			r = &ledger.Request{Case: h.label, Forced: h.Forced, Received: h.Received, Accepted: e.now(), Tokens: h.Tokens}
			if requests, err = append(requests, r), tx.Accept(r); err != nil {
				return nil, err
			}
		}
		if err := e.restart(tx, r, datasets); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(requests, func(r *ledger.Request) bool { return len(r.Tokens) == 0 }), nil
}

func appendNew[T any](known, more []T, key func(T) string) []T {
	for _, item := range more {
		if len(known) < maxObstacles && !slices.ContainsFunc(known, func(other T) bool { return key(other) == key(item) }) {
			known = append(known, item)
		}
	}
	return known
}
