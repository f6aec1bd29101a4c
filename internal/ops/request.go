package ops

import (
	"context"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
)

// Submission is a request as it arrives.
type Submission struct {
	People
	Particulars
	Unverified bool `json:"unverified,omitzero" doc:"only start the clock, since nobody has verified their identity yet"`
	Deep       bool `json:"deep,omitzero" doc:"before closing, also search every other column for distinctive identifiers"`
}

// Requests are those that an operation was about.
type Requests struct {
	Requests []engine.Status `json:"requests"`
}

func requests(statuses []engine.Status, err error) (Requests, error) { return Requests{statuses}, err }

// SubmitRequest is for programs, which send many.
var SubmitRequest = define(Spec{
	Name: "request submit", Summary: "Record a request durably, reading no dataset; the server suppresses the person moments later",
	Pattern: "POST /requests", Roles: operators, Traits: Changes,
}, func(ctx context.Context, c *Call, in Submission) (Requests, error) {
	intakes, err := in.intakes(in.Particulars, c.Map.Kinds)
	switch {
	case err != nil:
		return Requests{}, err
	case in.Unverified && in.VerifiedHow != "":
		return Requests{}, mistakef("unverified does not go with verified_how")
	case in.Unverified:
		return requests(c.Receive(ctx, intakes, engine.Options{Deep: in.Deep}))
	}
	defer c.Received()
	return requests(c.Submit(ctx, intakes, engine.Options{Deep: in.Deep}))
})

// Addition is a submission that is put to the guard at once.
type Addition struct {
	Submission
	Force bool `json:"force,omitzero" doc:"pass the over-deletion guard"`
}

// AddRequest is `request add`.
var AddRequest = define(Spec{
	Name: "request add", Summary: "Resolve and suppress people before answering, and queue their erasure",
	Pattern: "POST /requests/add", Roles: operators, Traits: Changes | Reads, MaxBody: maxPeopleBody,
}, func(ctx context.Context, c *Call, in Addition) (Requests, error) {
	if in.Unverified {
		return SubmitRequest.Do(ctx, c, in.Submission)
	}
	plan, err := c.plan(ctx, Planning{People: in.People, Particulars: in.Particulars, Force: in.Force}, in.Deep)
	if err != nil {
		return Requests{}, err
	}
	return requests(c.Add(ctx, plan))
})

// RequestListing chooses a page of requests.
type RequestListing struct {
	Paging
	Open bool `query:"open" json:"-" doc:"only those that are still open"`
}

// RequestPage is a page of requests.
type RequestPage struct {
	Requests []engine.Status `json:"requests"`
	More
}

// ListRequests is `request list`.
var ListRequests = define(Spec{
	Name: "request list", Summary: "List requests, oldest first", Pattern: "GET /requests", Roles: access.Staff,
}, func(ctx context.Context, c *Call, in RequestListing) (page RequestPage, err error) {
	size, err := in.size()
	if err == nil {
		page.Requests, page.Next, err = c.RequestsAfter(ctx, in.After, size, in.Open)
	}
	return page, err
})

// Queueing chooses a page of the queue.
type Queueing struct {
	Paging
	State string `query:"state" json:"-" doc:"open, ended, or some states joined by commas" example:"unverified,unapproved"`
}

// Queue is the list as the console has it.
var Queue = define(Spec{
	Name: "request queue", Summary: "List running requests by their deadlines, and then ended ones, newest first", Pattern: "GET /queue", Roles: access.Staff,
}, func(ctx context.Context, c *Call, in Queueing) (RequestPage, error) {
	page, err := c.RequestPage(ctx, engine.PageOptions{State: in.State, After: in.After, Limit: in.Limit})
	if err != nil {
		return RequestPage{}, err
	}
	return RequestPage{page.Requests, More{page.Next}}, nil
})

// OfRequest names a request.
type OfRequest struct {
	Request string `path:"request" prefix:"req" json:"-"`
}

// RequestHistory is a request with every attempt.
type RequestHistory struct {
	engine.Status
	Attempts []engine.DatasetStatus `json:"attempts"`
}

// ShowRequest is `request show`.
var ShowRequest = define(Spec{
	Name: "request show", Summary: "Show a request's state in each dataset", Pattern: "GET /requests/{request}", Roles: access.Staff,
}, func(ctx context.Context, c *Call, in OfRequest) (RequestHistory, error) {
	status, attempts, err := c.Request(ctx, in.Request)
	return RequestHistory{status, attempts}, err
})

// FindRequests is `request find`.
var FindRequests = define(Spec{
	Name: "request find", Summary: "Find a person's requests, closed ones too", Pattern: "POST /requests/find", Roles: operators,
}, func(ctx context.Context, c *Call, in Person) (Requests, error) {
	identifiers, err := in.parse(c.Map.Kinds)
	if err != nil {
		return Requests{}, err
	}
	if len(identifiers) == 0 {
		return Requests{}, mistakef("say whom, as KIND=VALUE")
	}
	return requests(c.RequestsOf(ctx, identifiers))
})
