package ops

import (
	"context"
	"net/http"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// Advance names requests that are all moved on, or none.
type Advance struct {
	Requests []string `json:"requests" doc:"their ids"`
	Force    bool     `json:"force,omitzero" doc:"pass the over-deletion guard"`
}

var errNoRequests = mistakef("name one or more requests, by their ids")

// Verification is how people's identity is known.
type Verification struct {
	Advance
	How string `json:"how" doc:"without their identifiers"`
}

// VerifyIdentity is `request verify`.
var VerifyIdentity = define(Spec{
	Name: "request verify", Summary: "Record that the people are who they say", Pattern: "POST /requests/verify", Roles: operators, Traits: Changes | Reads,
}, func(ctx context.Context, c *Call, in Verification) (Requests, error) {
	if len(in.Requests) == 0 {
		return Requests{}, errNoRequests
	}
	return requests(c.VerifyIdentity(ctx, in.Requests, in.How, in.Force))
})

// Approval is a second person's.
type Approval struct {
	Advance
	Note string `json:"note,omitzero"`
}

// Approve is `request approve`.
var Approve = define(Spec{
	Name: "request approve", Summary: "Agree to requests, as somebody other than who entered or verified them",
	Pattern: "POST /requests/approve", Roles: []access.Role{access.Approver}, Traits: Changes | Reads,
}, func(ctx context.Context, c *Call, in Approval) (Requests, error) {
	if len(in.Requests) == 0 {
		return Requests{}, errNoRequests
	}
	if caller := access.From(ctx); in.Force && caller.Has(access.Approver) && !caller.Has(access.Operator) {
		return Requests{}, Refusef(http.StatusForbidden, "only an operator passes the over-deletion guard, since nobody else can see the rows; approve without --force")
	}
	return requests(c.Approve(ctx, in.Requests, in.Note, in.Force))
})

// Reasoned is a decision about a request.
type Reasoned struct {
	OfRequest
	Reason string `json:"reason" doc:"as the person is told it, without their identifiers"`
}

// Extension is more time for a request.
type Extension struct {
	Reasoned
	Told string `json:"told" doc:"the date on which the person was told, or today"`
}

// Extend is `request extend`.
var Extend = define(Spec{
	Name: "request extend", Summary: "Extend the deadline, once the person has been told", Pattern: "POST /requests/{request}/extend", Roles: operators, Traits: Changes,
}, func(ctx context.Context, c *Call, in Extension) (status engine.Status, err error) {
	var told time.Time
	if in.Told == "" {
		return status, mistakef("tell the person of the extension and its reason first, and give that day with --told DATE or --told today")
	} else if in.Told != "today" {
		if told, err = parseDate("--told", in.Told); err != nil {
			return status, err
		}
	}
	return c.Extend(ctx, in.Request, in.Reason, told)
})

// Refuse is `request refuse`.
var Refuse = define(Spec{
	Name: "request refuse", Summary: "Refuse a request for which nothing has been deleted",
	Pattern: "POST /requests/{request}/refuse", Roles: []access.Role{access.Operator, access.Approver}, Traits: Changes,
}, func(ctx context.Context, c *Call, in Reasoned) (engine.Status, error) {
	return c.Refuse(ctx, in.Request, in.Reason)
})

// Cancel is `request cancel`.
var Cancel = define(Spec{
	Name: "request cancel", Summary: "End a request and withdraw its suppression; deleted rows stay deleted",
	Pattern: "POST /requests/{request}/cancel", Roles: operators, Traits: Changes,
}, func(ctx context.Context, c *Call, in OfRequest) (engine.Status, error) {
	return c.Cancel(ctx, in.Request)
})

// Decisions answer a request's questions, by their numbers.
type Decisions struct {
	OfRequest
	Skip   []int `json:"skip,omitzero" doc:"the identifiers to leave alone"`
	Follow []int `json:"follow,omitzero" doc:"the identifiers to treat as theirs"`
	Consent
}

// Decide is `request decide`.
var Decide = define(Spec{
	Name: "request decide", Summary: "Decide about identifiers that may be somebody else's too",
	Pattern: "POST /requests/{request}/decide", Roles: operators, Traits: Changes | Reads,
}, func(ctx context.Context, c *Call, in Decisions) (engine.Status, error) {
	decisions := map[int]ledger.Decision{}
	for decision, numbers := range map[ledger.Decision][]int{ledger.Follow: in.Follow, ledger.Skip: in.Skip} {
		for _, number := range numbers {
			decisions[number] = decision
		}
	}
	if len(decisions) == 0 || len(decisions) < len(in.Follow)+len(in.Skip) {
		return engine.Status{}, mistakef("give each question's number once, with --skip or --follow")
	}
	if err := c.askIf(ctx, len(in.Follow) > 0, "Every row with a followed identifier will go, whoever else used it."); err != nil {
		return engine.Status{}, err
	}
	return c.Decide(ctx, in.Request, decisions)
})
