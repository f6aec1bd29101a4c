package ops

import (
	"context"
	"encoding/json"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/evidence"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// Certified is a certificate, and whether it still stands.
type Certified struct {
	State       engine.State    `json:"state" doc:"of the request now; the certificate stands if that is closed"`
	Certificate json.RawMessage `json:"certificate" doc:"the signed document"`
}

// ExportCertificate is `certificate export`.
var ExportCertificate = define(Spec{
	Name: "certificate export", Summary: "Get a closed request's signed certificate", Pattern: "GET /requests/{request}/certificate", Roles: access.Staff,
}, func(ctx context.Context, c *Call, in OfRequest) (Certified, error) {
	signed, status, err := c.Certificate(ctx, in.Request)
	return Certified{status.State, signed}, err
})

// Printable is a page.
type Printable struct {
	HTML string `json:"html"`
}

// CertificatePage is `certificate page`.
var CertificatePage = define(Spec{
	Name: "certificate page", Summary: "Get a certificate as one HTML file, to print and sign", Pattern: "GET /requests/{request}/certificate/page", Roles: access.Staff,
}, func(ctx context.Context, c *Call, in OfRequest) (Printable, error) {
	page, err := c.Page(ctx, in.Request)
	return Printable{string(page)}, err
})

// Reply is `certificate reply`.
var Reply = define(Spec{
	Name: "certificate reply", Summary: "Get the reply to the person", Pattern: "GET /requests/{request}/reply", Roles: access.Staff,
}, func(ctx context.Context, c *Call, in OfRequest) (evidence.Reply, error) {
	return c.Reply(ctx, in.Request)
})

// PublicKey checks certificates and exports.
type PublicKey struct {
	Key string `json:"public_key"`
}

// CertificateKey is `certificate key`.
var CertificateKey = define(Spec{
	Name: "certificate key", Summary: "Get the public key that checks certificates", Pattern: "GET /key", Roles: access.Staff,
}, func(ctx context.Context, c *Call, _ None) (PublicKey, error) {
	l, err := c.Ledger(ctx)
	if err != nil {
		return PublicKey{}, err
	}
	return PublicKey{l.Secrets.PublicKey}, nil
})

// Period is what to export.
type Period struct {
	From string `json:"from" doc:"the first day, in UTC" example:"2026-01-01"`
	To   string `json:"to" doc:"the last day, in UTC" example:"2026-03-31"`
	CSV  bool   `json:"csv,omitzero" doc:"a table of the requests, in place of the signed document"`
}

// Export has one of its forms.
type Export struct {
	Signed json.RawMessage `json:"signed,omitempty"`
	CSV    string          `json:"csv,omitempty"`
}

// ExportAudit is `audit export`.
var ExportAudit = define(Spec{
	Name: "audit export", Summary: "Export a period's requests, certificates and log", Pattern: "POST /audit/export", Roles: access.Staff,
}, func(ctx context.Context, c *Call, in Period) (Export, error) {
	first, firstErr := time.Parse(time.DateOnly, in.From)
	last, lastErr := time.Parse(time.DateOnly, in.To)
	if firstErr != nil || lastErr != nil {
		return Export{}, mistakef("give the period's first and last days, as in --from 2026-01-01 --to 2026-03-31")
	}
	audit, signed, err := c.Audit(ctx, first, last)
	if err == nil && in.CSV {
		return Export{CSV: string(audit.CSV())}, nil
	}
	return Export{Signed: signed}, err
})

// Witnesses vouch for entries of the log.
type Witnesses struct {
	Against [][]byte `json:"against,omitzero" doc:"certificates or checkpoints that the ledger must not be behind"`
}

// CheckLedger is `ledger check`.
var CheckLedger = define(Spec{
	Name: "ledger check", Summary: "Check the signed log, and the requests, suppressions and certificates against it",
	Pattern: "POST /ledger/check", Roles: access.Staff, MaxBody: evidence.MaxBytes,
}, func(ctx context.Context, c *Call, in Witnesses) (*ledger.Summary, error) {
	return c.CheckLedger(ctx, in.Against)
})
