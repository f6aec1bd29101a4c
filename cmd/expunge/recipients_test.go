package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestRecipients gives each script a server at $VENDOR, which writes a line to the file calls for each request.
func TestRecipients(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/recipients",
		Setup: func(env *testscript.Env) error {
			calls, err := os.Create(filepath.Join(env.WorkDir, "calls"))
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				fmt.Fprintln(calls, r.Method, r.RequestURI, r.Header.Get("Authorization"), string(body))
				w.WriteHeader(http.StatusNoContent)
			}))
			env.Defer(func() { server.Close(); calls.Close() })
			env.Setenv("VENDOR", server.URL)
			env.Setenv("GOCOVERDIR", os.Getenv("GOCOVERDIR"))
			return errors.Join(err, placeLedger(t, env))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "capture": capture, "absent": absent},
	})
}
