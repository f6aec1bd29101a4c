package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) certificatePage() *cobra.Command {
	return a.document("page", "Write a certificate as one HTML file, to print and sign", "Next: open it in a browser, and print it. Keep the JSON with it: that is what is signed.",
		func(ctx context.Context, of ops.OfRequest) (any, string, error) {
			page, err := call(ctx, a, ops.CertificatePage, of)
			return page, page.HTML, err
		})
}

func (a *app) certificateReply() *cobra.Command {
	return a.document("reply", "Write the reply to the person: what was erased, or why not, or why it takes longer", "Next: read it through, and send it. expunge keeps no address to send it to.",
		func(ctx context.Context, of ops.OfRequest) (any, string, error) {
			reply, err := call(ctx, a, ops.Reply, of)
			return reply, reply.String(), err
		})
}

// document is a command that writes something about a request for people to read.
func (a *app) document(name, short, hint string, compose func(context.Context, ops.OfRequest) (result any, text string, err error)) *cobra.Command {
	var output string
	command := &cobra.Command{
		Use: name + " REQUEST", Short: short, Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			result, text, err := compose(ctx, ops.OfRequest{Request: args[0]})
			if err != nil {
				return err
			}
			if a.json && output == "" {
				return a.printJSON(result)
			}
			if err = a.deliver(output, []byte(text)); err == nil {
				a.hint("%s", hint)
			}
			return err
		}),
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write it to a new `file`")
	return command
}
