// Package api serves the operations as JSON, with those that only pipelines call.
package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site"
	"github.com/expunge-dev/expunge/internal/wire"
)

// Routes returns one for each operation, and one for the document that describes them.
func Routes(s *site.Site) (routes []web.Route) {
	sources := newSources(s)
	operations := slices.Concat(ops.All, sources.gateOperations(), sources.vaultOperations(), lineageOperations(s))
	for _, op := range operations {
		spec, _, _ := op.Describe()
		route := web.Route{
			Pattern: strings.Replace(spec.Pattern, " ", " "+wire.Root, 1), Roles: spec.Roles, Secret: spec.Is(ops.Secret), MaxBody: spec.MaxBody,
			Handler: handler{s, op, spec},
		}
		if spec.Is(ops.Changes) {
			route.Action = spec.Name
		}
		routes = append(routes, route)
	}
	return append(routes, web.Route{Pattern: "GET " + wire.Root + "/openapi.json", Roles: access.Roles, Handler: document(operations)})
}

type handler struct {
	site *site.Site
	op   ops.Operation
	spec ops.Spec
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	out, err := h.do(r)
	if err == nil {
		answer(w, http.StatusOK, "application/json", out)
		return
	}
	problem := ops.Explain(err)
	// Only the server's own faults are logged, since the words for a mistake may repeat what was sent.
	if problem.Status >= http.StatusInternalServerError && r.Context().Err() == nil {
		h.site.Log.Error("an operation failed", "operation", h.spec.Name, "error", problem.Detail)
	}
	answer(w, problem.Status, "application/problem+json", problem)
}

func answer(w http.ResponseWriter, status int, contentType string, content any) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(content) // the caller has gone
}

func (h handler) do(r *http.Request) (any, error) {
	ctx := r.Context()
	// A recipient is another organization, and the pipeline's role would give it the token secret.
	if strings.HasPrefix(access.From(ctx).Name, ops.RecipientPrefix) && h.op != ops.Acknowledge {
		return nil, ops.Refusef(http.StatusForbidden, "a recipient's token only acknowledges")
	}
	work, err := h.op.Prepare(func(in any) error { return read(r, h.spec, in) })
	if err != nil {
		return nil, err
	}
	if h.spec.Is(ops.Changes) {
		var end func()
		ctx, end = outliveConnection(ctx)
		defer end()
	}
	begin := h.site.Call
	if h.spec.Is(ops.Reads) {
		begin = h.site.FreshCall
	}
	call, err := begin(ctx)
	if err != nil {
		return nil, err
	}
	return work(ctx, &ops.Call{
		Engine: call.Engine, Scope: call.Scope, Rescope: h.site.Scope, Received: h.site.Received, Output: io.Discard, Origin: h.site.Settings.URL,
	})
}

// outliveConnection returns a context that ends only with the server. A drill or an erasure that stopped
// whenever a laptop was closed would be safe, and would also stay half done.
func outliveConnection(request context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(request))
	server, _ := request.Value(http.ServerContextKey).(*http.Server)
	if server == nil || server.BaseContext == nil {
		return ctx, cancel
	}
	stop := context.AfterFunc(server.BaseContext(nil), cancel)
	return ctx, func() { stop(); cancel() }
}
