// Package web is what the server's fronts share: how a route is declared, and how a refusal is told.
package web

import (
	"net/http"

	"github.com/expunge-dev/expunge/internal/access"
)

// DefaultMaxBody is in bytes.
const DefaultMaxBody = 1 << 20

// Route is a handler with the terms on which it is called. The server enforces them all: when the
// handler runs, access.From gives the caller, and whatever it logs in the ledger bears their name.
type Route struct {
	// Pattern is a method and a path, as http.ServeMux takes them. Logs and metrics show it, and never the URL.
	Pattern string
	// Roles may call it. Public routes need no sign-in.
	Roles  []access.Role
	Public bool
	// Action names a route that changes something, such as "gates reset". If it succeeds without
	// logging anything, the server logs that name. It takes an Idempotency-Key, unless it is Secret.
	Action string
	// Secret is set if the answer may hold rows, identifiers or a secret, and so must never be stored.
	Secret bool
	// MaxBody, if set, replaces DefaultMaxBody.
	MaxBody int64
	Handler http.Handler
	// Refuse, if set, tells the caller why the server did not call the handler, in place of WriteProblem.
	Refuse func(w http.ResponseWriter, r *http.Request, status int, message string)
}
