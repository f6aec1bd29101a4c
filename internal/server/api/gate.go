package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/sieve"
	"github.com/expunge-dev/expunge/internal/wire"
)

// operation is one that keeps the sources open while it runs.
func operation[In, Out any](s *sources, spec ops.Spec, do func(context.Context, *ops.Call, In) (Out, error)) ops.Operation {
	return &ops.Op[In, Out]{Spec: spec, Do: func(ctx context.Context, c *ops.Call, in In) (Out, error) {
		defer s.use()()
		return do(ctx, c, in)
	}}
}

// A report is a sign of life every ten seconds, and no change for the log.
func (s *sources) gateOperations() []ops.Operation {
	return []ops.Operation{
		operation(s, ops.Spec{
			Name: "gate check", Summary: "Ask which of some identifiers are suppressed", Pattern: "POST /gate/check",
			Roles: []access.Role{access.Pipeline, access.Operator}, MaxBody: 8 << 20,
		}, s.check),
		operation(s, ops.Spec{Name: "gate config", Summary: "Get the token secret, and what the map says of each dataset", Pattern: wire.GateConfig, Roles: pipelines, Traits: ops.Secret}, s.config),
		operation(s, ops.Spec{Name: "gate changes", Summary: "Follow the suppression list", Pattern: wire.GateChanges, Roles: pipelines, Traits: ops.Secret}, s.changes),
		operation(s, ops.Spec{Name: "gate report", Summary: "Add a named gate's counts since its last report", Pattern: wire.GateReport, Roles: pipelines}, s.report),
	}
}

const maxChecks = 100_000

// Check is identifiers of one kind.
type Check struct {
	Kind   string     `json:"kind" example:"email"`
	Values []*string  `json:"values,omitzero" doc:"however they are spelled; empty text and null are nobody" maxItems:"100000"`
	Parts  [][]string `json:"parts,omitzero" doc:"for a composite kind, in place of values: each identifier as its parts" maxItems:"100000"`
}

// Checked has an answer for each.
type Checked struct {
	Version    string `json:"list_version"`
	Suppressed []bool `json:"suppressed" doc:"true for whoever must not pass, those who were refused included"`
	Refused    []int  `json:"refused" doc:"the positions, from 0, of values that cannot be checked"`
}

func (s *sources) check(ctx context.Context, c *ops.Call, in Check) (out Checked, err error) {
	_, known := c.Map.Kinds[in.Kind]
	switch {
	case !known:
		return out, ops.Refusef(http.StatusUnprocessableEntity, "kind is one of the map's identifiers (%s)", datamap.Names(c.Map.Kinds))
	case (in.Values == nil) == (in.Parts == nil) || len(in.Values)+len(in.Parts) > maxChecks:
		return out, ops.Refusef(http.StatusUnprocessableEntity, "give either values or parts, and at most %d", maxChecks)
	}
	gate, err := s.openGate(ctx)
	if err == nil {
		err = gate.Refresh()
	}
	if err != nil {
		return out, err
	}
	for _, value := range in.Values {
		in.Parts = append(in.Parts, []string{*cmp.Or(value, new(""))})
	}
	out = Checked{gate.Version().String(), make([]bool, len(in.Parts)), []int{}}
	for i, parts := range in.Parts {
		if out.Suppressed[i], err = gate.Check(in.Kind, parts); errors.Is(err, sieve.ErrRefused) {
			out.Refused = append(out.Refused, i)
		} else if err != nil {
			return Checked{}, err
		}
	}
	return out, nil
}

func (s *sources) config(ctx context.Context, _ *ops.Call, _ ops.None) (*source.Config, error) {
	list, err := s.openList(ctx)
	if err != nil {
		return nil, err
	}
	return list.Config(ctx)
}

// Since is how much of the list the caller has.
type Since struct {
	After int64 `query:"after" json:"-" doc:"the number of the last set of changes that you have"`
}

// feedBytes ends a page. A set of changes is never split.
const feedBytes = 1 << 20

func (s *sources) changes(ctx context.Context, _ *ops.Call, in Since) (feed wire.Feed, err error) {
	if in.After < 0 {
		return feed, badf("after is 0 or more")
	}
	from, err := s.openList(ctx)
	if err != nil {
		return feed, err
	}
	config, err := from.Config(ctx)
	if err != nil {
		return feed, err
	}
	err = from.Follow(ctx, in.After, func(list source.List) error {
		feed = wire.Feed{
			Version: wire.VersionOf(list.Version), Changes: [][]byte{}, SecretID: wire.SecretID(config.Secret), Kinds: config.Kinds,
			KindSets: list.KindSets, Held: map[string]time.Time{}, Filters: list.Standing.Filters,
		}
		maps.Copy(feed.Held, list.Held)
		for _, spared := range list.Standing.Spared {
			feed.Spared = append(feed.Spared, wire.Token{Kind: spared.Kind, Token: spared.Token[:]})
		}
		size := 0
		for changes, err := range list.Changes {
			if feed.Changes, size = append(feed.Changes, slices.Clone(changes)), size+len(changes); err != nil || size >= feedBytes {
				return err
			}
		}
		return nil
	})
	return feed, err
}

func (s *sources) report(ctx context.Context, _ *ops.Call, in wire.Report) (out ops.None, err error) {
	version, whole := in.Version.Source()
	switch c := in.Counts; {
	case !datamap.IsGateName(in.Gate):
		return out, ops.Refusef(http.StatusUnprocessableEntity, "%s", datamap.GateNames)
	case !whole || min(c.Seen, c.Dropped, c.Anonymized, c.Trimmed, c.Stripped, c.Retained, c.Refused) < 0:
		return out, ops.Refusef(http.StatusUnprocessableEntity, "a report has the version that the feed gave, and no count below 0")
	}
	list, err := s.openList(ctx)
	if err != nil {
		return out, err
	}
	return out, list.Report(ctx, source.Report{Gate: in.Gate, Version: version, Counts: in.Counts})
}
