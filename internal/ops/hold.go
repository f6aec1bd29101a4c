package ops

import (
	"context"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// Holding is what to hold.
type Holding struct {
	Person
	Dataset string `json:"dataset,omitzero" doc:"in place of a person, a whole dataset"`
	Basis   string `json:"basis" doc:"why, as the person's certificate is to say it"`
	Until   string `json:"until" doc:"the last day" example:"2027-06-30"`
}

// PlaceHold is `hold add`.
var PlaceHold = define(Spec{
	Name: "hold add", Summary: "Stop deletion for a person or a dataset", Pattern: "POST /holds", Roles: operators, Traits: Changes | Reads,
}, func(ctx context.Context, c *Call, in Holding) (_ *ledger.Hold, err error) {
	options := engine.HoldOptions{Dataset: in.Dataset, Basis: in.Basis}
	if options.Identifiers, err = in.parse(c.Map.Kinds); err != nil {
		return nil, err
	}
	if options.LastDay, err = parseDate("--until", in.Until); err != nil {
		return nil, err
	}
	return c.PlaceHold(ctx, options)
})

// HoldPage is a page of holds.
type HoldPage struct {
	Holds []*ledger.Hold `json:"holds"`
	More
}

// ListHolds is `hold list`.
var ListHolds = define(Spec{
	Name: "hold list", Summary: "List holds, oldest first", Pattern: "GET /holds", Roles: access.Staff,
}, func(ctx context.Context, c *Call, in Paging) (page HoldPage, err error) {
	all, err := c.Holds(ctx)
	if err == nil {
		page.Holds, page.More, err = pageOf(all, in, func(h *ledger.Hold) string { return h.ID })
	}
	return page, err
})

// HoldExtension is a hold's new end.
type HoldExtension struct {
	Hold  string `path:"hold" prefix:"hold" json:"-"`
	Until string `json:"until" doc:"the last day"`
}

// ExtendHold is `hold extend`.
var ExtendHold = define(Spec{
	Name: "hold extend", Summary: "Move a hold's last day later", Pattern: "POST /holds/{hold}/extend", Roles: operators, Traits: Changes,
}, func(ctx context.Context, c *Call, in HoldExtension) (*ledger.Hold, error) {
	lastDay, err := parseDate("--until", in.Until)
	if err != nil {
		return nil, err
	}
	return c.ExtendHold(ctx, in.Hold, lastDay)
})

// HoldRelease is why a hold ends early.
type HoldRelease struct {
	Hold   string `path:"hold" prefix:"hold" json:"-"`
	Reason string `json:"reason"`
	Consent
}

// ReleaseHold is `hold release`.
var ReleaseHold = define(Spec{
	Name: "hold release", Summary: "End a hold before its date", Pattern: "POST /holds/{hold}/release", Roles: operators, Traits: Changes,
}, func(ctx context.Context, c *Call, in HoldRelease) (*ledger.Hold, error) {
	if err := c.Ask(ctx, Review{Question: "The next run erases whatever this hold has kept. Release it?"}); err != nil {
		return nil, err
	}
	return c.ReleaseHold(ctx, in.Hold, in.Reason)
})
