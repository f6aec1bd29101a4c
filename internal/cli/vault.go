package cli

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) vaultCommand() *cobra.Command {
	var of ops.OfVault
	on := func(use, short string, op *ops.Op[ops.OfVault, ops.KeyStore]) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: run(func(ctx context.Context, _ []string) error { return a.showVault(call(ctx, a, op, of)) })}
	}
	command := parent("vault", "Encrypt fields under a key for each person, which erasure destroys",
		on("init", "Make the key store and its first master key", ops.InitVault),
		a.cryptCommand(&of.Vault, false), a.cryptCommand(&of.Vault, true),
		on("status", "Count the keys, and say which master keys still open backups", ops.ShowVault),
		on("rotate", "Wrap every key under a new master key", ops.RotateVault),
		&cobra.Command{
			Use: "retire", Short: "End the old master keys, which makes earlier backups of the key store useless", Args: cobra.NoArgs,
			RunE: run(func(ctx context.Context, _ []string) error {
				return a.showVault(call(ctx, a, ops.RetireVault, ops.Retiring{OfVault: of, Force: a.force}))
			}),
		})
	command.PersistentFlags().StringVar(&of.Vault, "vault", "", "the vault's `dataset`, if the map has several")
	return command
}

func (a *app) showVault(status ops.KeyStore, err error) error {
	if err != nil {
		return err
	}
	if status.Reopened > 0 {
		defer a.hint("Next: `expunge run` certifies %s again, without that residual.", count(status.Reopened, "request"))
	}
	switch {
	case status.AwaitsRetirement():
		defer a.hint("Next: back up the key store and the new master key, then run `expunge vault retire`.")
	case status.InBackups > 0:
		defer a.hint("Next: `expunge vault rotate`, and then `expunge vault retire`, make those backups useless.")
	case status.Keys == 0:
		defer a.hint("Next: `expunge vault encrypt --person COLUMN --field COLUMN IN OUT`.")
	}
	return a.show(status.Status, func(p *page) {
		p.line("%s has %s. Its backups may still give %s.", status.Vault, count(status.Keys, "key"), count(status.InBackups, "destroyed key"))
		p.line("")
		p.row("MASTER KEY", "SINCE", "RETIRED", "KEYS DESTROYED", "WHERE")
		for _, g := range status.Generations {
			p.row(g.Number, moment(g.Created), moment(g.Retired), humanize.Comma(g.Destroyed), g.Master)
		}
	})
}
