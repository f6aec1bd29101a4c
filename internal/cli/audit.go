package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/internal/evidence"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) auditCommand() *cobra.Command {
	return parent("audit", "Export the evidence of a period, and check it offline", a.auditExport(), a.auditVerify())
}

func (a *app) auditExport() *cobra.Command {
	var from, to, format, output string
	command := &cobra.Command{
		Use: "export --from DATE --to DATE", Short: "Export a period's requests, certificates and log", Args: cobra.NoArgs,
		Example: "  expunge audit export --from 2026-01-01 --to 2026-03-31 -o q1.json\n  expunge audit export --from 2026-01-01 --to 2026-03-31 -o q1.csv",
		RunE: run(func(ctx context.Context, _ []string) error {
			if format == "" && strings.EqualFold(filepath.Ext(output), ".csv") {
				format = "csv"
			}
			if format = cmp.Or(format, "json"); format != "json" && (format != "csv" || a.json) {
				return usagef("--format is json or csv, and csv does not go with --json")
			}
			export, err := call(ctx, a, ops.ExportAudit, ops.Period{From: from, To: to, CSV: format == "csv"})
			if err != nil {
				return err
			}
			if format == "csv" {
				return a.deliver(output, []byte(export.CSV))
			}
			if err = a.deliverJSON(output, export.Signed); err == nil {
				a.hint("Next: anybody who has `expunge certificate key` can run `expunge audit verify FILE --key KEY`.")
			}
			return err
		}),
	}
	command.Flags().StringVar(&from, "from", "", "the first `day`, in UTC")
	command.Flags().StringVar(&to, "to", "", "the last `day`, in UTC")
	command.Flags().StringVar(&format, "format", "", "json, which is signed, or csv; by default, as the file's name ends")
	command.Flags().StringVarP(&output, "output", "o", "", "write it to a new `file`")
	return command
}

func (a *app) auditVerify() *cobra.Command {
	var keyFile string
	command := &cobra.Command{
		Use: "verify FILE --key KEY", Short: "Check an export against a public key; needs no map, ledger or network", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			signed, key, err := readSigned(args[0], keyFile, evidence.MaxAuditBytes)
			if err != nil {
				return err
			}
			audit, certificates, err := evidence.VerifyAudit(signed, key)
			if err != nil {
				return err
			}
			result := map[string]any{
				"valid": true, "from": audit.From, "to": audit.To, "requests": len(audit.Requests), "certificates": certificates, "log_entries": len(audit.Log.Entries), "log": audit.Log.LogHead,
			}
			return a.show(result, func(p *page) {
				p.line("The export is valid. It covers %s to %s, and was made on %s.", day(audit.From), day(audit.To), day(audit.Exported))
				p.line("It has %s, %s and %s of the log.", count(len(audit.Requests), "request"), count(certificates, "certificate"), count(len(audit.Log.Entries), "entry"))
			})
		},
	}
	command.Flags().StringVar(&keyFile, "key", "", "the issuer's public `key`, or a file that holds it")
	return command
}
