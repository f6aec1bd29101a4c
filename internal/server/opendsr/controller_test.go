package opendsr_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/server"
	"github.com/expunge-dev/expunge/internal/site"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
	"github.com/expunge-dev/expunge/internal/testenv"
)

const (
	domain   = "opendsr.example.com"
	requests = "/opendsr/v2/requests"
	rsaKey   = "rsa:2048"
	ecKey    = "ec -pkeyopt ec_paramgen_curve:P-256"
)

// controller is a privacy tool. It makes keys and checks signatures with openssl.
type controller struct {
	*testing.T
	site     *sitetest.Site
	handler  http.Handler
	dir      string
	token    string
	patience time.Duration
}

func newController(t *testing.T, key, settings string, allowed ...*listener) *controller {
	var origins []string
	for _, l := range allowed {
		origins = append(origins, fmt.Sprintf("%q", l.URL))
	}
	mapFile := sitetest.Small(t, fmt.Sprintf(`server: {url: "https://%s"}
opendsr: {certificate: dsr.crt, key: dsr.key, identities: {controller_customer_id: user_id, email: email}, callbacks: [%s]}
%s`, domain, strings.Join(origins, ", "), settings))
	c := &controller{T: t, dir: filepath.Dir(mapFile), patience: time.Minute}
	c.newKey(key)
	c.serve(mapFile)
	c.token = c.site.Issue(access.Token, "privacy-tool", access.Operator)
	return c
}

func (c *controller) serve(mapFile string) {
	c.site = sitetest.Open(c.T, mapFile)
	c.handler = server.New(c.site.Site)
}

func (c *controller) check(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

func (c *controller) openssl(arguments string) error {
	command := exec.Command(testenv.Program(c, "openssl"), strings.Fields(arguments)...)
	command.Dir = c.dir
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("openssl %s: %w: %s", arguments, err, output)
	}
	return nil
}

func (c *controller) newKey(key string) {
	c.check(c.openssl("req -x509 -nodes -keyout dsr.key -out dsr.crt -subj /CN=dsr -addext subjectAltName=DNS:" + domain + " -newkey " + key))
}

// verify goes by the certificate that the server publishes.
func (c *controller) verify(body []byte, signature string) error {
	decoded, err := base64.StdEncoding.DecodeString(signature)
	c.check(err)
	for name, content := range map[string][]byte{"published.pem": c.call("GET", "/opendsr/certificate.pem", "").Body.Bytes(), "body": body, "signature": decoded} {
		c.check(os.WriteFile(filepath.Join(c.dir, name), content, 0o666))
	}
	c.check(c.openssl("x509 -in published.pem -pubkey -noout -out public.pem"))
	return c.openssl("dgst -sha256 -verify public.pem -signature signature body")
}

func (c *controller) wantSigned(header http.Header, body []byte) {
	c.Helper()
	if header.Get("X-OpenDSR-Processor-Domain") != domain || header.Get("X-OpenGDPR-Signature") != header.Get("X-OpenDSR-Signature") {
		c.Errorf("the headers are %v", header)
	}
	c.check(c.verify(body, header.Get("X-OpenDSR-Signature")))
}

func (c *controller) call(method, path, body string) *httptest.ResponseRecorder {
	ctx, stop := context.WithTimeout(c.Context(), c.patience)
	defer stop()
	r, w := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.SetBasicAuth("key", c.token)
	c.handler.ServeHTTP(w, r)
	return w
}

// want returns the members of an answer that has the status and the text.
func (c *controller) want(got *httptest.ResponseRecorder, status int, text string) (members map[string]any) {
	c.Helper()
	if got.Code != status || !strings.Contains(got.Body.String(), text) || json.Unmarshal(got.Body.Bytes(), &members) != nil {
		c.Fatalf("got %d %s, want %d %s", got.Code, got.Body, status, text)
	}
	return members
}

func id(n int) string { return fmt.Sprintf("a7551968-d5d6-44b2-9831-%012x", n) }

func asking(n int, customer string, callbacks ...string) string {
	urls, _ := json.Marshal(callbacks)
	return fmt.Sprintf(`{"regulation": "gdpr", "subject_request_id": %q, "subject_request_type": "erasure", "submitted_time": %q, "api_version": "2.0", "status_callback_urls": %s,
		"subject_identities": [{"identity_type": "controller_customer_id", "identity_value": %q, "identity_format": "raw"}], "extensions": {"other.example.com": {"a": 1}}}`,
		id(n), time.Now().Add(-time.Hour).Format(time.RFC3339), urls, customer)
}

func (c *controller) submit(n int, customer string, callbacks ...string) {
	c.Helper()
	c.want(c.call("POST", requests, asking(n, customer, callbacks...)), http.StatusCreated, id(n))
}

func (c *controller) wantStatus(n int, status string) map[string]any {
	c.Helper()
	return c.want(c.call("GET", requests+"/"+id(n), ""), http.StatusOK, `"request_status":"`+status+`"`)
}

func (c *controller) engine() *site.Call {
	call, err := c.site.FreshCall(c.Context())
	c.check(err)
	return call
}

// runAfter does as the scheduler would.
func (c *controller) runAfter(wait time.Duration) {
	c.site.Advance(wait)
	_, err := c.engine().Run(c.Context(), engine.RunOptions{DueOnly: true})
	c.check(err)
}

func (c *controller) ledger() []engine.Status {
	all, err := c.engine().Requests(c.Context())
	c.check(err)
	return all
}

func (c *controller) has(email string) bool {
	content, err := os.ReadFile(filepath.Join(c.dir, "lake/people.csv"))
	c.check(err)
	return bytes.Contains(content, []byte(email))
}

// listener takes callbacks on loopback.
type listener struct {
	*httptest.Server
	sync.Mutex
	answer  http.HandlerFunc
	headers []http.Header
	bodies  [][]byte
}

func listen(t *testing.T) *listener {
	l := &listener{}
	l.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		l.Lock()
		l.headers, l.bodies = append(l.headers, r.Header), append(l.bodies, body)
		answer := l.answer
		if l.Unlock(); answer != nil {
			answer(w, r)
		}
	}))
	t.Cleanup(l.Close)
	return l
}

func (l *listener) answers(answer http.HandlerFunc) {
	l.Lock()
	defer l.Unlock()
	l.answer = answer
}

// heard returns the status of each callback so far.
func (l *listener) heard() (statuses []string) {
	l.Lock()
	defer l.Unlock()
	for _, body := range l.bodies {
		var callback map[string]any
		_ = json.Unmarshal(body, &callback)
		statuses = append(statuses, fmt.Sprint(callback["request_status"]))
	}
	return statuses
}

func (c *controller) await(l *listener, statuses string) {
	c.Helper()
	sitetest.Eventually(c, statuses, func() bool { return len(l.heard()) >= len(strings.Fields(statuses)) })
	if heard := strings.Join(l.heard(), " "); heard != statuses {
		c.Fatalf("heard %s, want %s", heard, statuses)
	}
}
