package sieve

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/suppression"
)

// View returns a list that is within the bound of freshness, or ErrStale.
func (g *Gate) View() (*View, error) {
	if v := g.view.Load(); g.isFresh(v) {
		return v, nil
	}
	return g.viewAfter(time.Time{})
}

func (g *Gate) isFresh(v *View) bool { return time.Since(v.asked) <= g.options.Freshness }

// viewAfter polls until the list is fresh, and was asked for no earlier than a moment.
func (g *Gate) viewAfter(moment time.Time) (*View, error) {
	ctx, cancel := context.WithTimeoutCause(g.life, g.options.Patience, errors.New("its source is too slow to answer"))
	defer cancel()
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		if v := g.view.Load(); g.isFresh(v) && !v.asked.Before(moment) {
			return v, nil
		}
		if err := g.poll(ctx); err != nil && ctx.Err() == nil {
			return nil, fmt.Errorf("%w: %w", ErrStale, err)
		}
	}
	return nil, fmt.Errorf("%w: %w", ErrStale, context.Cause(ctx))
}

var errNoAnswer = errors.New("its source answered with no list")

// poll needs the turn.
func (g *Gate) poll(ctx context.Context) error {
	held, next := g.view.Load(), &View{asked: time.Now()}
	err := g.source.Follow(ctx, held.Version.Number, func(list source.List) (err error) {
		next.kindSets, next.held = list.KindSets, list.Held
		if next.standing, err = held.standing.update(list.Standing); err != nil {
			return err
		}
		next.List, err = held.Update(suppression.Version(list.Version), func(apply func(suppression.Changes) error) error {
			for changes, err := range list.Changes {
				if err == nil {
					err = apply(changes)
				}
				if err != nil {
					return err
				}
				for pin := range g.pins {
					pin.note(changes)
				}
			}
			return nil
		})
		return err
	})
	switch {
	case errors.Is(err, suppression.ErrForked):
		g.expire()
	case err != nil:
	case next.List == nil:
		return errNoAnswer
	default:
		g.view.Store(next)
	}
	return err
}

// expire needs the turn.
func (g *Gate) expire() {
	expired := *g.view.Load()
	expired.asked = time.Time{}
	g.view.Store(&expired)
}

// Refresh asks for the list now, so that the next check knows of whoever has been suppressed.
func (g *Gate) Refresh() error {
	_, err := g.viewAfter(time.Now())
	return err
}
