package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/relay"
	"github.com/expunge-dev/expunge/internal/sieve"
)

func (a *app) relayCommand() *cobra.Command {
	var job relay.Job
	var options sieve.Options
	var dataset string
	command := &cobra.Command{
		Use:   "relay --dataset NAME STORE/TOPIC [STORE/TOPIC]",
		Short: "Copy a Kafka topic without the people who were erased",
		Long: `Copy the first topic to the second, which by default is the dataset's own, until interrupted. The records of
suppressed people get what the map says of the dataset. Tombstones and delete events pass.

Each record arrives at least once, in its partition and in order. A record that cannot be checked never passes.`,
		Example: "  expunge relay --dataset clicks bus/clicks.raw\n  expunge relay --dataset events --quarantine events.refused bus/events.raw bus/events",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			m, err := datamap.Load(a.config)
			if err != nil {
				return err
			}
			if job.Route, err = relay.NewRoute(m, dataset, args[0], append(args, "")[1]); err == nil {
				err = a.relay(command.Context(), job, options)
			}
			return explainGate(err)
		},
	}
	flags := command.Flags()
	flags.StringVar(&dataset, "dataset", "", "the dataset that the records are bound for")
	flags.StringVar(&job.Group, "group", "", "the consumer group, if not expunge-relay:FROM:STORE:TO")
	flags.StringVar(&options.Name, "name", "", "report to the ledger as the gate of this name")
	flags.StringVar(&job.Quarantine, "quarantine", "", "write records that cannot be checked to this `TOPIC` of the first store, and carry on")
	flags.DurationVar(&options.Freshness, "freshness", sieve.DefaultFreshness, "how soon a new suppression must take effect")
	return command
}

func (a *app) relay(ctx context.Context, job relay.Job, options sieve.Options) error {
	from, done, err := a.listSource(ctx)
	if err != nil {
		return err
	}
	defer done()
	if job.Gate, err = sieve.Open(ctx, from, options); err != nil {
		return err
	}
	a.hint("Relaying %s to %s, until interrupted.", job.From, job.To)
	result, err := job.Run(ctx)
	if err = cmp.Or(err, job.Gate.Close()); err != nil {
		return err
	}
	err = a.show(result, func(p *page) {
		p.line("%s to %s: %s checked: %s.", result.From, result.To, count(result.Seen, "record"), outcomes(result.Counts))
	})
	if result.Refused > 0 {
		a.hint("The first to be quarantined: %s. The quarantine may hold suppressed people: mend its records, relay them, and delete it.", result.FirstRefusal)
	}
	a.hint("Next: the same command carries on from here.")
	return err
}
