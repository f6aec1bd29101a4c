package cli

import (
	"cmp"
	"context"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

// actorName is who the ledger says acted.
func (a *app) actorName() string {
	if name := cmp.Or(a.actor, os.Getenv("EXPUNGE_ACTOR")); name != "" {
		return name
	}
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return ""
}

func (a *app) requestVerify() *cobra.Command {
	var how string
	command := &cobra.Command{
		Use: "verify REQUEST... --how TEXT", Short: "Record that the person is who they say", Args: cobra.MinimumNArgs(1),
		Example: `  expunge request verify req_… --how "confirmed from the signed-in account"`,
		RunE: run(func(ctx context.Context, args []string) error {
			return a.showHandled(call(ctx, a, ops.VerifyIdentity, ops.Verification{Advance: ops.Advance{Requests: args, Force: a.force}, How: how}))
		}),
	}
	command.Flags().StringVar(&how, "how", "", "how their identity was verified, as `text` without their identifiers")
	return command
}

func (a *app) requestApprove() *cobra.Command {
	var note string
	command := &cobra.Command{
		Use: "approve REQUEST...", Short: "Agree to requests as the second person", Args: cobra.MinimumNArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			return a.showHandled(call(ctx, a, ops.Approve, ops.Approval{Advance: ops.Advance{Requests: args, Force: a.force}, Note: note}))
		}),
	}
	command.Flags().StringVar(&note, "note", "", "`text` to keep with the approval")
	return command
}

func (a *app) requestExtend() *cobra.Command {
	var reason, told string
	command := &cobra.Command{
		Use: "extend REQUEST --reason TEXT --told DATE", Short: "Extend the deadline, once the person has been told", Args: cobra.ExactArgs(1),
		Example: `  expunge request extend req_… --reason "archives must be recalled" --told 2026-02-20`,
		RunE: run(func(ctx context.Context, args []string) error {
			status, err := call(ctx, a, ops.Extend, ops.Extension{Reasoned: reasoned(args[0], reason), Told: told})
			return a.showHandled(ops.Requests{Requests: []engine.Status{status}}, err)
		}),
	}
	command.Flags().StringVar(&reason, "reason", "", "why more time is needed, as `text` without their identifiers")
	command.Flags().StringVar(&told, "told", "", "the `date` on which the person was told, or today")
	return command
}

func (a *app) requestRefuse() *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use: "refuse REQUEST --reason TEXT", Short: "Refuse a request for which nothing has been deleted", Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			status, err := call(ctx, a, ops.Refuse, reasoned(args[0], reason))
			return a.showHandled(ops.Requests{Requests: []engine.Status{status}}, err)
		}),
	}
	command.Flags().StringVar(&reason, "reason", "", "why, as `text` for the person, without their identifiers")
	return command
}

func reasoned(id, reason string) ops.Reasoned {
	return ops.Reasoned{OfRequest: ops.OfRequest{Request: id}, Reason: reason}
}

func (a *app) showHandled(handled ops.Requests, err error) error {
	if err != nil {
		return err
	}
	requests := handled.Requests
	defer a.hintAt(requests)
	return a.show(engine.Outcome{Requests: requests}, func(p *page) {
		p.requests(requests)
		for _, r := range requests[:min(len(requests), shownRequests)] {
			if p.obstacles(r.ID, r.Obstacles); r.Repeat {
				p.line("%s was there already, so no second request was made.", r.ID)
			}
		}
	})
}

// hintAtHandling names the next step for a request that awaits somebody, and reports whether there is one.
func (a *app) hintAtHandling(requests []engine.Status) bool {
	for _, r := range requests {
		switch r.State {
		case engine.Unverified:
			a.hint("Next: `expunge request verify %s --how TEXT`, once you know who they are.", r.ID)
		case engine.Unapproved:
			a.hint("Next: somebody else runs `expunge request approve %s`.", r.ID)
		case engine.Grace:
			a.hint("Next: `expunge run` takes it up from %s; until then, `expunge request cancel %s` loses nothing.", moment(r.Handling.GraceUntil), r.ID)
		case engine.Refused:
			a.hint("Next: tell them why, and that they can complain, by %s.", day(r.Deadline))
		default:
			continue
		}
		return true
	}
	return false
}
