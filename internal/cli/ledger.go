package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/blob/local"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) ledgerCommand() *cobra.Command {
	return parent("ledger", "Check, back up, restore and move the ledger", a.ledgerCheckCommand(), &cobra.Command{
		Use: "backup FILE", Short: "Write a checked copy of the ledger to a new file, local or s3://", Args: cobra.ExactArgs(1),
		RunE: a.withEngine(a.backUp),
	}, &cobra.Command{
		Use: "restore FILE", Short: "Put a backup in the ledger's place", Args: cobra.ExactArgs(1),
		Long: `Check a backup, and put it in the place of the ledger, which may be missing or damaged.

A backup that lacks entries which the ledger is known to have had is refused. --force takes it all
the same, and logs the loss: the suppressions, lifts and holds made since are then gone.`,
		RunE: a.withEngine(a.restore),
	}, &cobra.Command{
		Use: "move URL|FOLDER", Short: "Move the ledger to PostgreSQL, or to another folder", Args: cobra.ExactArgs(1),
		Long: `Copy the ledger from where the map says that it is, check the copy, and close the old one for good.

Other commands cannot write meanwhile. If it is interrupted, run it again. ${NAME} is taken from the
environment, which keeps a password out of the list of processes.`,
		Example: `  expunge ledger move 'postgres://expunge:${LEDGER_PASSWORD}@db.example.com/privacy'`,
		RunE:    a.withEngine(a.moveLedger),
	})
}

func (a *app) ledgerCheckCommand() *cobra.Command {
	var against []string
	command := &cobra.Command{
		Use: "check", Short: "Check the signed log, and the requests, suppressions and certificates against it", Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) (err error) {
			witnesses := make([][]byte, len(against))
			for i, file := range against {
				if witnesses[i], err = os.ReadFile(file); err != nil {
					return usageError{err}
				}
			}
			summary, err := call(ctx, a, ops.CheckLedger, ops.Witnesses{Against: witnesses})
			if err != nil {
				return err
			}
			return a.showLedger("The ledger checks", summary)
		}),
	}
	command.Flags().StringArrayVar(&against, "against", nil, "also check that it is not behind this certificate or checkpoint `file`")
	return command
}

func (a *app) showLedger(verdict string, summary *ledger.Summary) error {
	return a.show(summary, func(p *page) {
		p.line("%s: %s, %s and %s.", verdict, count(summary.Requests, "request"), count(summary.Tokens, "suppressed identifier"), count(summary.Certificates, "certificate"))
		p.line("Its signed log has %s, and the root %s", count(summary.Entries, "entry"), summary.Root)
	})
}

// locate takes a path or URL from the command line.
func locate(written string) (string, error) {
	here, err := os.Getwd()
	return datamap.Locate(here, written), err
}

func (a *app) backUp(ctx context.Context, e *engine.Engine, args []string) error {
	location, err := locate(args[0])
	if err != nil {
		return err
	}
	storage := e.Storage
	if !blob.IsRemote(location) {
		storage = local.Disk{Private: true}
	}
	summary, err := e.BackUp(ctx, storage, location)
	if err != nil {
		return err
	}
	defer a.hint("Keep it apart from the secrets, and from the data's own backups: it must outlive them.")
	return a.showLedger("Backed up", summary)
}

func (a *app) restore(ctx context.Context, e *engine.Engine, args []string) error {
	location, err := locate(args[0])
	if err != nil {
		return err
	}
	if exists, err := e.HasLedger(ctx); err != nil {
		return err
	} else if exists {
		if err := a.confirm(ctx, "Replace the ledger with this backup?"); err != nil {
			return err
		}
	}
	summary, err := e.Restore(ctx, location, a.force)
	if lost, ok := errors.AsType[*ledger.RolledBack](err); ok {
		return invalid{fmt.Errorf("the backup's log has %s, and lacks some of the %d that the ledger once had, so nothing was changed; "+
			"use a newer backup, or accept the loss with --force, import whoever was erased since, and make later lifts and holds again", count(lost.Has, "entry"), lost.Had)}
	}
	if damaged, ok := errors.AsType[*ledger.Damaged](err); ok {
		return invalid{fmt.Errorf("the backup does not check, so nothing was changed: %s; use another", damaged.Reason)}
	}
	if err != nil {
		return err
	}
	defer a.hint("Next: restart any gates, and `expunge sweep`.")
	if a.force && e.Map.Database != "" {
		defer a.hint("Other machines' checkpoint files show the loss too, and stop them. Remove those files.")
	}
	return a.showLedger("Restored", summary)
}

func (a *app) moveLedger(ctx context.Context, e *engine.Engine, args []string) error {
	written, err := datamap.Expand(args[0])
	if err != nil {
		return usageError{err}
	}
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	folder, database, ok := datamap.LocateState(here, written)
	if !ok || written == "" {
		return usagef("%s", datamap.StatePlaces)
	}
	from, to := ledger.ConfigOf(e.Map).Place(), ledger.Config{Dir: folder, Database: database}.Place()
	if err := a.confirm(ctx, fmt.Sprintf("Move the ledger from %s to %s? Servers and gates stop working until the map says so.", from, to)); err != nil {
		return err
	}
	summary, err := e.MoveLedger(ctx, folder, database)
	if err != nil {
		return err
	}
	defer a.hint("Next: give the new place as `state` in the map, and restart every server and gate. Then remove the old ledger from %s: like a backup, it has the keys of open requests.", from)
	return a.showLedger("Moved to "+to, summary)
}
