// Package console is the server's front for people: it reads forms, calls the engine, and draws pages.
// No rules live here. Identifiers and filters travel only in the bodies of posts, to and from operators.
package console

import (
	"net/http"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site"
)

// Routes returns the console's pages and forms. A form has the terms of the operation that it
// stands for, so that no role can do here what the API would refuse it.
func Routes(s *site.Site) []web.Route {
	c := console{s}
	// An approver is shown a plan without its rows.
	review := ops.Spec{Roles: []access.Role{access.Operator, access.Approver}, Traits: ops.Reads}
	return []web.Route{
		{Pattern: "GET /assets/{name}", Public: true, Handler: http.HandlerFunc(serveAsset)},
		c.route(web.Route{Pattern: "GET " + web.SignInPath, Public: true, Secret: true}, showSignIn),
		c.route(web.Route{Pattern: "POST " + web.SignInPath, Public: true, Secret: true}, orElse(signIn, showSignIn)),
		c.route(web.Route{Pattern: "POST /signout", Roles: access.Roles, Action: "sign out", Secret: true}, signOut),

		c.route(web.Route{Pattern: "GET /tokens", Roles: ops.ListTokens.Roles}, showTokens),
		c.route(post("/tokens", ops.CreateToken.Spec), orElse(createToken, showTokens)),
		c.route(post("/tokens/{id}/revoke", ops.RevokeToken.Spec), orElse(revokeToken, showTokens)),

		c.page("/{$}", showOverview),

		c.page("/requests", showQueue),
		c.form("/requests/case", ops.ListRequests.Spec, findByCase, showQueue),
		c.form("/requests/find", ops.FindRequests.Spec, findByIdentifier, showQueue),
		c.form("/requests/run", ops.Run.Spec, runBatch, showQueue),
		c.route(web.Route{Pattern: "GET /requests/new", Roles: ops.Plan.Roles}, withEngine(showIntake)),
		c.form("/requests/plan", ops.Plan.Spec, planIntake, showIntake),
		c.form("/requests/new", ops.AddRequest.Spec, addRequest, showIntake),
		c.form("/requests/receive", ops.SubmitRequest.Spec, receiveRequest, showIntake),

		c.page("/requests/{id}", showRequest),
		c.page("/requests/{id}/certificate", showCertificate),
		c.page("/requests/{id}/certificate.json", downloadCertificate),
		c.page("/requests/{id}/reply", showReply),
		c.form("/requests/{id}/plan", review, planRequest, showRequest),
		c.form("/requests/{id}/verify", ops.VerifyIdentity.Spec, verifyIdentity, showRequest),
		c.form("/requests/{id}/approve", ops.Approve.Spec, approveRequest, showRequest),
		c.form("/requests/{id}/extend", ops.Extend.Spec, extendRequest, showRequest),
		c.form("/requests/{id}/decide", ops.Decide.Spec, decideQuestion, showRequest),
		c.form("/requests/{id}/refuse", ops.Refuse.Spec, refuseRequest, showRequest),
		c.form("/requests/{id}/cancel", ops.Cancel.Spec, cancelRequest, showRequest),
		c.form("/requests/{id}/run", ops.Run.Spec, runBatch, showRequest),
		c.form("/requests/{id}/recipients/{name}/task", ops.ShowTask.Spec, showTask, showRequest),
		c.form("/requests/{id}/recipients/{name}/waive", ops.Waive.Spec, waive, showRequest),
		// A pipeline acknowledges through the API, since it may not see the page.
		c.form("/requests/{id}/recipients/{name}/acknowledge", withRoles(ops.Acknowledge.Spec, access.Operator), acknowledge, showRequest),

		c.page("/map", showMap),
		c.page("/datasets/{name}", showDataset),
		c.form("/datasets/{name}/approve", ops.ApproveKeys.Spec, approveDataset, showDataset),
		c.page("/datasets/{name}/deletions", showDeletions),
		c.form("/datasets/{name}/preview", ops.PreviewQuery.Spec, previewQuery, showDeletions),
		c.form("/datasets/{name}/deletions", ops.CreateQuery.Spec, createQuery, showDeletions),
		c.page("/queries/{id}", showQuery),
		c.form("/queries/{id}/run", ops.Run.Spec, runQuery, showQuery),
		c.form("/queries/{id}/cancel", ops.CancelQuery.Spec, cancelQuery, showQuery),
		c.form("/queries/{id}/decide", ops.DecideQuery.Spec, decideQuery, showQuery),
		c.form("/queries/{id}/lift", ops.LiftQuery.Spec, liftQuery, showQuery),

		c.page("/safeguards", showSafeguards),
		c.form("/safeguards/sweep", ops.Sweep.Spec, startSweep, showSafeguards),
		c.form("/safeguards/drill", ops.Drill.Spec, startDrill, showSafeguards),
		c.form("/safeguards/reset", ops.ResetGate.Spec, resetGate, showSafeguards),

		c.page("/holds", showHolds),
		c.form("/holds", ops.PlaceHold.Spec, placeHold, showHolds),
		c.form("/holds/{id}/extend", ops.ExtendHold.Spec, extendHold, showHolds),
		c.form("/holds/{id}/release", ops.ReleaseHold.Spec, releaseHold, showHolds),

		c.page("/audit", showLog),
		c.page("/audit/log.csv", downloadLog),
		c.page("/audit/evidence", orElse(downloadEvidence, showLog)),
	}
}

type console struct{ site *site.Site }

// page is for all staff, and so shows no row or identifier.
func (c console) page(path string, show handler) web.Route {
	return c.route(web.Route{Pattern: "GET " + path, Roles: access.Staff}, withEngine(show))
}

// form takes a post from a page, which is shown again if the post fails.
func (c console) form(path string, op ops.Spec, do, page handler) web.Route {
	if op.Is(ops.Reads) {
		do = withFreshScope(do)
	}
	return c.route(post(path, op), withEngine(orElse(do, page)))
}

// post is always secret, since a refusal repeats what was typed.
func post(path string, op ops.Spec) web.Route {
	route := web.Route{Pattern: "POST " + path, Roles: op.Roles, Secret: true}
	if op.Is(ops.Changes) {
		route.Action = op.Name
	}
	return route
}

func withRoles(op ops.Spec, roles ...access.Role) ops.Spec {
	op.Roles = roles
	return op
}

func (c console) route(route web.Route, do handler) web.Route {
	route.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { c.visit(w, r).serve(do) })
	route.Refuse = func(w http.ResponseWriter, r *http.Request, status int, message string) {
		c.visit(w, r).showError(status, message)
	}
	return route
}
