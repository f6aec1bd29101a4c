package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/estate"
	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/scope"
)

func (a *app) replayCommand() *cobra.Command {
	var to, only []string
	command := &cobra.Command{
		Use:   "replay --to FROM=TO...",
		Short: "Erase everybody on the list from a restored copy, before it serves traffic",
		Long: `Apply the whole suppression list to a restored copy, history included, and read it again.

Each --to says where a store, a dataset or a folder of the map is in the copy. Nothing is done while
any dataset still points at production. It exits with 0 only when the copy is verified.`,
		Example: `  expunge replay --to ./lake=/mnt/restore/lake --to 'app=${RESTORED_DATABASE_URL}'
  expunge replay --only app --to app=postgres://standby/shop`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			m, err := datamap.Load(a.config)
			if err != nil {
				return err
			}
			here, err := locate(".")
			if err != nil {
				return err
			}
			redirects, err := estate.ParseRedirects(m, here, to, only)
			if err != nil {
				return usageError{err}
			}
			if a.scope, err = scope.Complete(command.Context(), m, redirects.ReadSchema); err != nil {
				return err
			}
			return a.use(a.scope.Map, func(e *engine.Engine) error { return a.replay(command.Context(), e, redirects) })
		},
	}
	command.Flags().StringArrayVar(&to, "to", nil, "where something is in the copy, as `FROM=TO`: a store and its URI, or a dataset or folder and its location")
	command.Flags().StringArrayVar(&only, "only", nil, "the copy has only this store, dataset or folder, by its `name` in the map")
	return command
}

func (a *app) replay(ctx context.Context, e *engine.Engine, redirects *estate.Redirects) error {
	datasets, fenced, err := a.limited(e.Map).Redirect(ctx, redirects)
	if err != nil {
		return usageError{err}
	}
	replay, err := e.Replay(ctx, engine.Copy{Datasets: datasets, Open: fenced.Open}, a.force, func(found *engine.Sweep) error {
		if !a.yes || !a.quiet && !a.json {
			if err := write(a.stderr, func(p *page) { p.sweep(ops.SweptOf(found)); p.line("") }); err != nil {
				return err
			}
		}
		return a.confirm(ctx, "Erase them from the copy, with all of its history that holds them?")
	})
	if err != nil {
		return err
	}
	if !replay.Verified {
		a.status = exitFound
		defer a.hint("Next: clear what is named above, and replay again. Do not serve from the copy until then.")
	}
	return a.show(replay, func(p *page) {
		for _, d := range replay.Datasets {
			p.row(d.Name, tally{removed: d.Rows, anonymized: d.Anonymized, keyDestroyed: d.Keys > 0})
		}
		for _, d := range replay.Datasets {
			p.obstacles(d.Name, d.Obstacles)
			if p.residuals(d.Name, d.Residuals); d.Hold != "" && !replay.Verified {
				p.line("%s: %s keeps rows or history of people who were erased.", d.Name, d.Hold)
			}
		}
		if len(replay.Reassigned) > 0 {
			p.line("Left, since the copy has them given to somebody else: %s.", some(replay.Reassigned))
		}
		if len(replay.NotCovered) > 0 {
			p.line("Left out by --only: %s.", list(replay.NotCovered))
		}
		if !replay.Verified {
			p.sweep(ops.SweptOf(replay.Final))
			p.line("The copy is not verified.")
			return
		}
		p.line("The copy is verified: none of %s is in its %s, at list version %s.",
			count(replay.Final.Identifiers, "suppressed identifier"), count(len(replay.Final.Datasets), "dataset"), replay.Final.List)
		if len(replay.Holds) > 0 {
			p.line("That excepts what is under %s.", some(replay.Holds))
		}
	})
}
