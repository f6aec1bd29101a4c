// Package access says who is calling the server, and in which roles.
package access

import (
	"context"
	"slices"
)

// Role is a set of duties. None includes another: somebody with two duties has two roles.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"   // reads states and evidence, which name nobody
	Operator Role = "operator" // enters and runs erasures and queries, and alone sees rows
	Approver Role = "approver" // is the second person
	Admin    Role = "admin"    // keeps credentials, keys, the map's approvals and the ledger
	Pipeline Role = "pipeline" // is a gate, a user of the vault, a source of lineage or a recipient
)

var (
	// Roles lists them all.
	Roles = []Role{Viewer, Operator, Approver, Admin, Pipeline}
	// Staff are the roles of people, all of which may read.
	Staff = []Role{Viewer, Operator, Approver, Admin}
)

// Principal is somebody who has signed in, or a program with a token.
type Principal struct {
	Name  string `json:"name"`
	Roles []Role `json:"roles"`
	// Credential is the id of the token or session by which they came.
	Credential string `json:"-"`
}

// Has reports whether they have any of the roles.
func (p Principal) Has(roles ...Role) bool {
	return slices.ContainsFunc(roles, func(role Role) bool { return slices.Contains(p.Roles, role) })
}

type principalKey struct{}

// With returns a context for what a principal does.
func With(ctx context.Context, p Principal) context.Context {
	return context.WithValue(ctx, principalKey{}, p)
}

// From returns the context's principal, who has no name and no role if nobody has signed in.
func From(ctx context.Context) Principal {
	p, _ := ctx.Value(principalKey{}).(Principal)
	return p
}
