package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check access to each dataset, and that its settings fit the deadline",
		Long: `Check that each dataset can be read, written and deleted from, and that the batch interval, the
wait to purge and the table's retention together fit in a month. It writes and deletes one empty,
hidden file in each folder that an erasure would change, and exits with 1 if anything is in the way.`,
		Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			checkup, err := call(ctx, a, ops.Doctor, ops.None{})
			if err != nil {
				return err
			}
			if checkup.Healthy {
				defer a.hint("Next: `expunge plan KIND=VALUE` shows what an erasure would do.")
			} else {
				a.status = exitError
			}
			return a.show(checkup, func(p *page) {
				p.diagnoses(checkup.Datasets)
				p.recipientDiagnoses(checkup.Recipients)
			})
		}),
	}
}

func (p *page) diagnoses(diagnoses []*engine.Diagnosis) {
	p.row("DATASET", "FORMAT", "READ", "WRITE", "DELETE", "IN TIME")
	for _, d := range diagnoses {
		inTime := string(d.InTime)
		if d.InTime != engine.NotTried {
			inTime += fmt.Sprintf(" (%.3g of 28 days)", d.Days)
		}
		p.row(d.Name, cmp.Or(d.Format, "-"), d.Read, d.Write, d.Delete, inTime)
	}
	p.line("")
	for _, d := range diagnoses {
		p.obstacles(d.Name, d.Obstacles)
		for _, notice := range d.Notices {
			p.line("%s: %s", d.Name, notice)
		}
	}
}
