package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) recipientCommand() *cobra.Command {
	ack := a.acknowledgement("ack", "Record a recipient's word that it has erased a person, or will have by a date")
	ack.Example = "  expunge recipient ack req_… mailer\n  expunge recipient ack req_… mailer --until 2033-12-31 --note \"their ticket 8841\""
	return parent("recipient", "Follow the parties that are told of erasures, and record their answers",
		a.errandList("List the recipients that open requests wait for", ops.ListRecipients), ack, a.recipientWaive())
}

func (a *app) errandList(short string, op *ops.Op[ops.Paging, ops.ErrandPage]) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: short, Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			errands, err := everyPage(a, func(paging ops.Paging) ([]engine.Errand, ops.More, error) {
				page, err := call(ctx, a, op, paging)
				return page.Awaited, page.More, err
			})
			if err != nil {
				return err
			}
			if len(errands) > 0 {
				defer a.hintAtRecipient(errands[0].Request, errands[0].RecipientStatus)
			}
			return a.show(map[string]any{"awaited": errands}, func(p *page) { p.errands(errands) })
		}),
	}
}

func (p *page) errands(errands []engine.Errand) {
	if len(errands) == 0 {
		p.line("None is waited for.")
		return
	}
	p.row("REQUEST", "RECIPIENT", "VIA", "STATE", "ASKED", "DEADLINE", "OWNER")
	for _, errand := range errands {
		p.row(errand.Request, errand.Recipient, errand.Via, errand.State, moment(errand.Asked), day(errand.Deadline), cmp.Or(errand.Owner, "-"))
	}
}

// acknowledgement is `recipient ack`, and `task done`.
func (a *app) acknowledgement(verb, short string) *cobra.Command {
	var answer ops.Acknowledgement
	var until string
	command := &cobra.Command{
		Use: verb + " REQUEST RECIPIENT", Short: short, Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			if answer.Referral = referral(args); command.Flags().Changed("until") {
				answer.Until = &until
			}
			return a.showReceipt(call(command.Context(), a, ops.Acknowledge, answer))
		},
	}
	command.Flags().StringVar(&until, "until", "", "the `date` on which its last copies go, if some remain")
	command.Flags().StringVar(&answer.Note, "note", "", "a `remark` for the certificate, such as its ticket number")
	command.Flags().StringVar(&answer.Key, "key", "", "the `key` of the notice answered; an answer to an earlier one is ignored")
	return command
}

func (a *app) recipientWaive() *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use: "waive REQUEST RECIPIENT --reason TEXT", Short: "Record why a recipient is not told of a request, or is no longer waited for", Args: cobra.ExactArgs(2),
		RunE: run(func(ctx context.Context, args []string) error {
			return a.showReceipt(call(ctx, a, ops.Waive, ops.Waiver{Referral: referral(args), Reason: reason}))
		}),
	}
	command.Flags().StringVar(&reason, "reason", "", "`why`, which the certificate repeats")
	return command
}

func referral(args []string) ops.Referral {
	return ops.Referral{OfRequest: ops.OfRequest{Request: args[0]}, Recipient: args[1]}
}

func (a *app) showReceipt(receipt *engine.Receipt, err error) error {
	if err != nil {
		return err
	}
	verdict := "Nothing has changed"
	if receipt.Changed {
		verdict = "Recorded"
		defer a.hint("Next: `expunge run` certifies the request once nothing else holds it open.")
	}
	return a.show(receipt, func(p *page) { p.line("%s: %s %s.", verdict, receipt.Recipient, wordOf(receipt.Referral)) })
}

func wordOf(n ledger.Referral) string {
	switch n.Standing {
	case ledger.Untold:
		return "has yet to be told"
	case ledger.Unanswered:
		return "has yet to answer"
	default:
		return engine.EvidenceOf(n).Word()
	}
}

func (p *page) recipients(recipients []engine.RecipientStatus) {
	if len(recipients) == 0 {
		return
	}
	p.row("RECIPIENT", "STATE", "VIA", "TOLD", "ITS WORD (NOT CHECKED)")
	for _, to := range recipients {
		p.row(to.Recipient, to.State, to.Via, moment(to.Told), wordOf(to.Referral))
	}
	p.line("")
	for _, to := range recipients {
		if p.obstacles(to.Recipient, to.Obstacles); to.Note != "" {
			p.line("%s: %s", to.Recipient, to.Note)
		}
	}
}

// hintAtRecipients reports whether it has named a next step, as it does once only recipients hold a request open.
func (a *app) hintAtRecipients(requests []engine.Status) bool {
	for _, r := range requests {
		busy := func(d engine.DatasetStatus) bool { return d.State != engine.Verified && d.State != engine.Retained }
		at := slices.IndexFunc(r.Recipients, func(to engine.RecipientStatus) bool { return to.Standing == ledger.Unanswered })
		if r.Open && !slices.ContainsFunc(r.Datasets, busy) && at >= 0 {
			a.hintAtRecipient(r.ID, r.Recipients[at])
			return true
		}
	}
	return false
}

func (a *app) hintAtRecipient(request string, to engine.RecipientStatus) {
	switch {
	case to.IsTask():
		a.hint("Next: `expunge task show %s %s` tells its owner what to do.", request, to.Recipient)
	case to.Standing == ledger.Unanswered:
		a.hint("Next: when it answers, `expunge recipient ack %s %s`, and `expunge run`.", request, to.Recipient)
	default:
		a.hint("Next: `expunge request show %s` says what it waits for.", request)
	}
}
