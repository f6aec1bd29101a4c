package cli

import (
	"context"
	"strings"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/lineage"
	"github.com/expunge-dev/expunge/internal/scope"
	"github.com/expunge-dev/expunge/internal/store/sqldb"
)

// loadScope reads the map, and completes it as far as a command needs. Evidence needs no scope,
// and a fault in lineage must not hide the requests that it holds up.
func (a *app) loadScope(ctx context.Context, commandPath string) (*scope.Scope, error) {
	m, err := datamap.Load(a.config)
	if err != nil {
		return nil, err
	}
	_, command, _ := strings.Cut(commandPath, " ")
	group, _, _ := strings.Cut(command, " ")
	if group == "certificate" || group == "vault" || group == "ledger" || group == "token" {
		return &scope.Scope{Map: m}, nil
	}
	s, err := scope.Complete(ctx, m, sqldb.ReadSchema)
	switch {
	case err == nil || ctx.Err() != nil:
		return s, err
	case group == "request" && command != "request add":
		return scope.Unknown(m, err), nil
	case is[*lineage.Error](err):
		return nil, usageError{err}
	default:
		return nil, err
	}
}
