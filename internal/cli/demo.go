package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/demo"
	"github.com/expunge-dev/expunge/internal/engine"
)

func (a *app) demoCommand() *cobra.Command {
	var serve bool
	var listen string
	command := &cobra.Command{
		Use:   "demo [FOLDER]",
		Short: "Build a small estate in a new folder, erase somebody, and show the evidence",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dir, err := demo.NewFolder(strings.Join(args, ""))
			if err != nil {
				return usageError{err}
			}
			if err := demo.Build(command.Context(), dir); err != nil {
				return err
			}
			a.config = filepath.Join(dir, datamap.FileName)
			err = a.withEngine(func(ctx context.Context, e *engine.Engine, _ []string) error { return a.tour(ctx, e, dir) })(command, nil)
			if err != nil || !serve {
				return err
			}
			a.quiet = true // a line for each call would push the link off the screen
			return a.serve(command.Context(), listen)
		},
	}
	command.Flags().BoolVar(&serve, "serve", false, "then serve the console on that estate")
	command.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "the `address` and port for --serve; port 0 is any that is free")
	return command
}

// tour runs real commands, and stops if one does not end as the story says.
func (a *app) tour(ctx context.Context, e *engine.Engine, dir string) (err error) {
	screen := a.stdout
	if a.json {
		screen = io.Discard
	}
	step := func(story string, want int, args ...string) {
		if err != nil {
			return
		}
		fmt.Fprintf(screen, "%s\n\n$ expunge %s\n", story, strings.ReplaceAll(strings.Join(args, " "), dir+"/", ""))
		inner := &app{stdin: a.stdin, stdout: screen, stderr: screen, estate: a.estate, touring: true}
		if code := inner.execute(ctx, append(args, "--config", a.config)); code != want {
			err = fmt.Errorf("`expunge %s` ended with %d, and not %d", args[0], code, want)
		}
	}
	person := demo.Person(demo.Erased)
	step("# A shop's data is in "+dir+". A customer asks to be forgotten, and gives only an email address.\n"+
		"# The shop's database leads to their other ids, and lineage to exports/audience, which the map does\n"+
		"# not list. Their invoices must stay, so those only lose the name.",
		0, "erase", person, "--case", "DSR-1042", "--purge-now", "--yes")
	if err != nil {
		return err
	}
	requests, err := e.Requests(ctx)
	if err != nil {
		return err
	}
	if err := demo.Backfill(dir); err != nil {
		return err
	}
	step("\n# Weeks later, a backfill copies an old archive into the lake, and every job stays green.", exitFound, "sweep", "events")
	step("\n# Erase them again. Only their tokens are left to go by.", 0, "sweep", "events", "--repair", "--purge-now", "--yes")
	step("\n# The same backfill, through the gate.", 0, "filter", "--dataset", "events", filepath.Join(dir, demo.Archived), filepath.Join(dir, demo.Backfilled))
	step("\n# This time they stay erased.", 0, "sweep", "events")
	certificate, key := filepath.Join(dir, "certificate.json"), filepath.Join(dir, "public.key")
	step("\n# The certificate names nobody.", 0, "certificate", "export", requests[0].ID, "--output", certificate)
	step("\n# Whoever is to check it gets the key apart from it.", 0, "certificate", "key", "--output", key)
	step("\n# They need nothing else.", 0, "certificate", "verify", certificate, "--key", key)
	if err != nil {
		return err
	}
	return a.show(map[string]any{"folder": dir, "request": requests[0], "certificate": certificate, "public_key": key}, func(p *page) {
		p.line("")
		p.line("Next: explore %s, and try `expunge --config %s plan %s --sample`.", dir, a.config, demo.Person(demo.Erased+1))
	})
}
