package ops

import (
	"context"
	"fmt"
	"strings"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
)

// ListStatus is `suppression status`.
var ListStatus = define(Spec{
	Name: "suppression status", Summary: "Show the list, its lifts, and the latest sweeps, replays and drills", Pattern: "GET /suppression", Roles: access.Staff,
}, func(ctx context.Context, c *Call, _ None) (*engine.ListStatus, error) { return c.ListStatus(ctx) })

// Importing is people who were erased before.
type Importing struct {
	People
	Received string `json:"received,omitzero" doc:"the date of their requests, where the file has none; retention runs from it"`
	Consent
}

// Import is `suppression import`.
var Import = define(Spec{
	Name: "suppression import", Summary: "Suppress people who were erased before expunge was adopted",
	Pattern: "POST /suppression/import", Roles: operators, Traits: Changes | Reads, MaxBody: maxPeopleBody,
}, func(ctx context.Context, c *Call, in Importing) (*engine.Import, error) {
	intakes, err := in.intakes(Particulars{Received: in.Received}, c.Map.Kinds)
	if err != nil {
		return nil, err
	}
	return c.Import(ctx, intakes, func(result *engine.Import) error {
		return c.Ask(ctx, Review{Question: fmt.Sprintf("Gates will drop the rows of %s from now on, even if they have signed up again. Suppress them?", Count(result.People, "person"))})
	})
})

// Lifting is what to release.
type Lifting struct {
	Person
	Kinds  []string `json:"kinds,omitzero" doc:"also release all of the person's identifiers of these kinds"`
	Reason string   `json:"reason"`
	Consent
}

// Lift is `suppression lift`.
var Lift = define(Spec{
	Name: "suppression lift", Summary: "Release an identifier, such as an email, for a new account to use", Pattern: "POST /suppression/lift", Roles: operators, Traits: Changes | Reads,
}, func(ctx context.Context, c *Call, in Lifting) (*engine.Lifted, error) {
	identifiers, err := in.parse(c.Map.Kinds)
	if err != nil {
		return nil, err
	}
	if len(identifiers) == 0 {
		return nil, mistakef("say which identifier, as KIND=VALUE")
	}
	return c.Lift(ctx, engine.LiftOptions{Identifiers: identifiers, Kinds: in.Kinds, Reason: in.Reason}, func(lifted *engine.Lifted) error {
		return c.Ask(ctx, Review{Question: fmt.Sprintf("Old rows that only this leads to will no longer be caught. Lift %s of %s?", strings.Join(lifted.Kinds, ", "), strings.Join(lifted.Whose, ", "))})
	})
})
