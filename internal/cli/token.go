package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) tokenCommand() *cobra.Command {
	return parent("token", "Give people and programs access to the server, and take it away", a.tokenCreate(), a.tokenLink(), a.tokenList(), &cobra.Command{
		Use: "revoke ID", Short: "End a token, a link or a session at once", Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			revoked, err := call(ctx, a, ops.RevokeToken, ops.OfCredential{ID: args[0]})
			if err != nil {
				return err
			}
			return a.show(revoked, func(p *page) { p.line("Revoked %s.", revoked.ID) })
		}),
	})
}

func declareHolder(command *cobra.Command) (holder func(name string) access.Principal) {
	roles := command.Flags().StringSlice("role", nil, "one or more `roles` of "+list(access.Roles))
	return func(name string) access.Principal {
		p := access.Principal{Name: name}
		for _, role := range *roles {
			p.Roles = append(p.Roles, access.Role(role))
		}
		return p
	}
}

func (a *app) tokenCreate() *cobra.Command {
	command := &cobra.Command{
		Use: "create NAME --role ROLE", Short: "Make a token, and print it this once", Args: cobra.ExactArgs(1),
		Long: `Make a token, and print it this once. The log records what is done with it under NAME, and approval
needs a second name, so give each person one name.`,
		Example: "  expunge token create events-ingest --role pipeline --days 90\n  expunge token create recipient:billing --role pipeline",
	}
	holder, days := declareHolder(command), command.Flags().Int("days", 0, "expire after this `number` of days (default never)")
	command.RunE = run(func(ctx context.Context, args []string) error {
		issued, err := call(ctx, a, ops.CreateToken, ops.Grant{Principal: holder(args[0]), Days: *days})
		if err != nil {
			return err
		}
		defer a.hint("Next: put it in EXPUNGE_TOKEN; it cannot be shown again. `expunge token revoke %s` ends it.", issued.ID)
		return a.show(issued, func(p *page) { p.line("%s", issued.Secret) })
	})
	return command
}

func (a *app) tokenLink() *cobra.Command {
	command := &cobra.Command{Use: "link NAME --role ROLE", Short: "Print a link that signs somebody in to the console, once", Args: cobra.ExactArgs(1)}
	holder := declareHolder(command)
	command.RunE = run(func(ctx context.Context, args []string) error {
		issued, err := call(ctx, a, ops.CreateLink, holder(args[0]))
		if err != nil {
			return err
		}
		defer a.hint("Next: open it in a browser by %s.", moment(issued.Expires))
		return a.show(issued, func(p *page) { p.line("%s", issued.URL) })
	})
	return command
}

func (a *app) tokenList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the tokens, links and sessions that are in force", Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			all, err := everyPage(a, func(paging ops.Paging) ([]access.Credential, ops.More, error) {
				page, err := call(ctx, a, ops.ListTokens, paging)
				return page.Credentials, page.More, err
			})
			if err != nil {
				return err
			}
			return a.show(ops.CredentialPage{Credentials: all}, func(p *page) {
				if len(all) == 0 {
					p.line("No tokens.")
					return
				}
				p.row("ID", "NAME", "ROLES", "CREATED", "EXPIRES")
				for _, c := range all {
					p.row(c.ID, c.Name, list(c.Roles), moment(c.Created), moment(c.Expires))
				}
			})
		}),
	}
}
