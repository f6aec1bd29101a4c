package api_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/cli"
	"github.com/expunge-dev/expunge/internal/server"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
)

// world is a server on loopback, with a token for each role that bears the role's name.
type world struct {
	*sitetest.Site
	*httptest.Server
	t      *testing.T
	tokens map[access.Role]string

	mutex sync.Mutex
	urls  []string
	// instead, if set, answers in the server's place.
	instead http.Handler
}

func newWorld(t *testing.T, settings string) *world { return open(t, sitetest.Small(t, settings)) }

func open(t *testing.T, mapFile string) *world {
	w := &world{Site: sitetest.Open(t, mapFile), t: t, tokens: map[access.Role]string{}}
	for _, role := range access.Roles {
		w.tokens[role] = w.Issue(access.Token, string(role), role)
	}
	var served http.Handler = server.New(w.Site.Site)
	w.Server = httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.mutex.Lock()
		handler := w.instead
		w.urls = append(w.urls, r.RequestURI)
		w.mutex.Unlock()
		if handler == nil {
			handler = served
		}
		handler.ServeHTTP(out, r)
	}))
	t.Cleanup(w.Close)
	return w
}

func (w *world) replace(handler http.Handler) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.instead = handler
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func (w *world) path(name string) string { return filepath.Join(filepath.Dir(w.MapFile), name) }

func (w *world) write(name, content string) {
	check(w.t, os.WriteFile(w.path(name), []byte(content), 0o666))
}

func (w *world) read(name string) string {
	content, err := os.ReadFile(w.path(name))
	check(w.t, err)
	return string(content)
}

// reply is an answer's body.
type reply string

// at returns the text of what some names and indexes lead to.
func (r reply) at(path ...any) string {
	value := json.RawMessage(r)
	for _, step := range path {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		if name, ok := step.(string); ok && json.Unmarshal(value, &members) == nil {
			value = members[name]
		} else if i, ok := step.(int); ok && json.Unmarshal(value, &items) == nil && i < len(items) {
			value = items[i]
		} else {
			return ""
		}
	}
	text := string(value)
	_ = json.Unmarshal(value, &text)
	return text
}

// call requires a status. headers are names and values in turn.
func (w *world) call(role access.Role, status int, pattern, body string, headers ...string) reply {
	w.t.Helper()
	method, path, _ := strings.Cut(pattern, " ")
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.URL+"/api/v1"+path, strings.NewReader(body))
	check(w.t, err)
	request.Header.Set("Authorization", "Bearer "+w.tokens[role])
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := w.Client().Do(request)
	check(w.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if check(w.t, err); response.StatusCode != status {
		w.t.Fatalf("%s %.200s gave %d, want %d: %.500s", pattern, body, response.StatusCode, status, content)
	}
	return reply(content)
}

// command requires an exit code, and returns both outputs.
func (w *world) command(role access.Role, code int, stdin io.Reader, args ...string) string {
	w.t.Helper()
	w.t.Setenv("EXPUNGE_SERVER", w.URL)
	w.t.Setenv("EXPUNGE_TOKEN", w.tokens[role])
	var output bytes.Buffer
	if got := cli.Main(args, stdin, &output, &output); got != code {
		w.t.Fatalf("%v exited with %d, want %d: %s", args, got, code, &output)
	}
	return output.String()
}

func contains[S ~string](t *testing.T, text S, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %q in %.1500s", want, text)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
