package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/server"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site"
)

func (a *app) serveCommand() *cobra.Command {
	var listen string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the console and the API, and run whatever is due",
		Long: `Serve the console, the API, OpenDSR and metrics, and run batches, purges, sweeps, drills and
notices when they are due. The map's server: section has the settings.

Everybody must sign in. The first start prints a link for that; "expunge token link" makes another.
The log goes to standard error, as JSON.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.serve(command.Context(), listen) },
	}
	command.Flags().StringVar(&listen, "listen", "", "the `address` and port (default the map's, or 127.0.0.1:8417)")
	return command
}

func (a *app) serve(ctx context.Context, listen string) (err error) {
	level := slog.LevelInfo
	if a.quiet {
		level = slog.LevelWarn
	}
	log := slog.New(slog.NewJSONHandler(a.stderr, &slog.HandlerOptions{Level: level}))
	s, err := site.Open(ctx, site.Options{MapFile: a.config, NewEngine: a.newEngine, Log: log, Now: time.Now})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	s.Settings.Listen = cmp.Or(listen, s.Settings.Listen)
	listener, err := server.Listen(s.Settings)
	if err != nil {
		return usageError{err}
	}
	defer listener.Close()
	if s.Settings.URL = listener.URL; listener.Exposed {
		log.Warn("other machines can reach this server without TLS; set server.tls, or server.url if a proxy ends TLS")
	}
	handler := server.New(s)
	if err := a.welcome(ctx, s); err != nil {
		return err
	}
	s.Schedule()
	return handler.Serve(ctx, listener)
}

// welcome gives whoever starts a new server a way in. They can read its secrets, so they gain nothing by it.
func (a *app) welcome(ctx context.Context, s *site.Site) error {
	started := struct {
		URL  string `json:"url"`
		Link string `json:"sign_in,omitempty"`
	}{URL: s.Settings.URL}
	used, err := s.Keeper.InUse(ctx)
	if err != nil {
		return err
	}
	if !used {
		first := access.Principal{Name: cmp.Or(a.actorName(), "admin"), Roles: []access.Role{access.Operator, access.Approver, access.Admin}}
		_, code, err := s.Keeper.Issue(ctx, access.Link, first, access.LinkLifetime)
		if err != nil {
			return err
		}
		started.Link = started.URL + web.SignInPath + "?code=" + code
	}
	return a.show(started, func(p *page) {
		p.line("Serving on %s. Press Ctrl-C to stop.", started.URL)
		if used {
			p.line("To sign in without a token or a provider, run `expunge token link`.")
		} else {
			p.line("Sign in with this link, which works once, within an hour:")
			p.line("  %s", started.Link)
		}
	})
}
