package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) alertsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "alerts",
		Short: "List what needs attention, and send what has not been sent",
		Args:  cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			alerts, err := call(ctx, a, ops.Alerts, ops.None{})
			if err != nil {
				return err
			}
			if len(alerts.Undelivered) > 0 {
				a.status = exitError
			}
			return a.show(alerts, func(p *page) {
				for _, alert := range alerts.Alerts {
					state := "active"
					if !alert.Cleared.IsZero() {
						state = "cleared"
					}
					p.row(moment(alert.Raised), state, alert.Message)
				}
				if len(alerts.Alerts) == 0 {
					p.line("There are no alerts.")
				}
				for _, failure := range alerts.Undelivered {
					p.line("Not sent: %s.", failure)
				}
			})
		}),
	}
}

func (a *app) warnOf(alerted ops.Alerted) {
	for _, failure := range alerted.Undelivered {
		fmt.Fprintf(a.stderr, "expunge: %s; `expunge alerts` tries again\n", printable(failure))
	}
}
