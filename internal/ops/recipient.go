package ops

import (
	"context"
	"net/http"
	"slices"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/recipient"
)

// ErrandPage is what a page of the open requests waits for, which may be nothing.
type ErrandPage struct {
	Awaited []engine.Errand `json:"awaited"`
	More
}

func listErrands(spec Spec, onlyTasks bool) *Op[Paging, ErrandPage] {
	return define(spec, func(ctx context.Context, c *Call, in Paging) (page ErrandPage, err error) {
		size, err := in.size()
		if err == nil {
			page.Awaited, page.Next, err = c.ErrandsAfter(ctx, in.After, size)
		}
		page.Awaited = slices.DeleteFunc(page.Awaited, func(e engine.Errand) bool { return onlyTasks && !e.IsTask() })
		return page, err
	})
}

// The lists of what is waited for.
var (
	ListRecipients = listErrands(Spec{Name: "recipient list", Summary: "List the recipients that open requests wait for", Pattern: "GET /recipients", Roles: access.Staff}, false)
	ListTasks      = listErrands(Spec{Name: "task list", Summary: "List the open tasks", Pattern: "GET /tasks", Roles: access.Staff}, true)
)

// Referral names a request's recipient.
type Referral struct {
	OfRequest
	Recipient string `json:"recipient" doc:"its name in the map"`
}

// Acknowledgement is a recipient's word.
type Acknowledgement struct {
	Referral
	Until *string `json:"until,omitzero" doc:"the date on which its last copies go, if some remain"`
	Note  string  `json:"note,omitzero" doc:"a remark for the certificate, such as its ticket number"`
	Key   string  `json:"key,omitzero" doc:"the key of the notice answered; an answer to an earlier one is ignored"`
}

// RecipientPrefix and a recipient's name are the name of a token that gives that recipient's word and does nothing else.
const RecipientPrefix = "recipient:"

// Acknowledge is `recipient ack`, and `task done`.
var Acknowledge = define(Spec{
	Name: "recipient ack", Summary: "Record a recipient's word that it has erased a person, or will have by a date",
	Pattern: "POST /requests/{request}/acknowledge", Roles: []access.Role{access.Operator, access.Pipeline}, Traits: Changes,
}, func(ctx context.Context, c *Call, in Acknowledgement) (_ *engine.Receipt, err error) {
	if caller := access.From(ctx); caller.Has(access.Pipeline) && !caller.Has(access.Operator) && caller.Name != RecipientPrefix+in.Recipient {
		return nil, Refusef(http.StatusForbidden, "a recipient answers only for itself, with a token that is named %sNAME; ask an admin for one", RecipientPrefix)
	}
	answer := engine.Answer{Request: in.Request, Recipient: in.Recipient, Note: in.Note, Key: in.Key}
	if in.Until != nil {
		if answer.Until, err = recipient.ParseUntil(*in.Until); err != nil {
			return nil, mistakef("--until: %v", err)
		}
	}
	return c.Acknowledge(ctx, answer)
})

// Waiver is why a recipient is not waited for.
type Waiver struct {
	Referral
	Reason string `json:"reason" doc:"which the certificate repeats"`
}

// Waive is `recipient waive`.
var Waive = define(Spec{
	Name: "recipient waive", Summary: "Record why a recipient is not told of a request, or is no longer waited for",
	Pattern: "POST /requests/{request}/waive", Roles: operators, Traits: Changes,
}, func(ctx context.Context, c *Call, in Waiver) (*engine.Receipt, error) {
	return c.Waive(ctx, engine.Answer{Request: in.Request, Recipient: in.Recipient, Note: in.Reason})
})

// ShowTask is `task show`.
var ShowTask = define(Spec{
	Name: "task show", Summary: "Show what to do by hand, and for whom; the showing is logged",
	Pattern: "POST /requests/{request}/task", Roles: operators, Traits: Changes | Secret,
}, func(ctx context.Context, c *Call, in Referral) (*engine.Task, error) {
	return c.ShowTask(ctx, in.Request, in.Recipient)
})
