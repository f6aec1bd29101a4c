package web

import (
	"encoding/json"
	"net/http"
)

// WriteProblem answers with an error, in the form of RFC 9457.
func WriteProblem(w http.ResponseWriter, _ *http.Request, status int, message string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"title": http.StatusText(status), "status": status, "detail": message}) // the caller has gone
}
