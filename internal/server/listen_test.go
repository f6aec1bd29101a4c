package server

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/expunge-dev/expunge/internal/site/sitetest"
)

func TestTLSAndAGracefulStop(t *testing.T) {
	c := newCounter(t, "server: {listen: '127.0.0.1:0', tls: {certificate: tls.crt, key: tls.key}}")
	if _, err := Listen(c.Settings); err == nil || !strings.Contains(err.Error(), "tls.crt") {
		t.Errorf("without the files: %v", err)
	}
	lender := httptest.NewTLSServer(nil) // of a certificate, and of a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	check(t, os.WriteFile(c.Settings.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	check(t, os.WriteFile(c.Settings.Certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	listener, err := Listen(c.Settings)
	check(t, err)
	if listener.Exposed || !strings.HasPrefix(listener.URL, "https://127.0.0.1:") {
		t.Errorf("it listens as %+v", listener)
	}

	ctx, stop := context.WithCancel(t.Context())
	served, answered := make(chan error), make(chan int)
	go func() { served <- c.server.Serve(ctx, listener) }()
	go func() {
		defer close(answered)
		request, _ := http.NewRequest(http.MethodPost, listener.URL+"/count/it", strings.NewReader("wait"))
		request.SetBasicAuth("", c.token)
		if response, err := lender.Client().Do(request); err == nil {
			answered <- response.StatusCode
			_ = response.Body.Close()
		}
	}()
	sitetest.Eventually(t, "the call", func() bool { return c.calls.Load() == 1 })
	stop()
	sitetest.Eventually(t, "the socket's closing", func() bool {
		connection, err := net.Dial("tcp", listener.Addr().String())
		return err != nil || connection.Close() != nil
	})
	close(c.proceed)
	if status := <-answered; status != http.StatusOK {
		t.Errorf("the call that was under way ended with %d", status)
	}
	check(t, <-served)
}

func TestReadinessFollowsTheMapAndTheLedger(t *testing.T) {
	c := newCounter(t, "")
	get := func(path string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		c.server.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		return w
	}
	want(t, get("/readyz"), 200, "ok")
	check(t, c.Ledger.KeepCheckpoint(t.Context()))
	scope, err := c.Scope(t.Context())
	check(t, err)
	check(t, os.WriteFile(scope.Map.Checkpoint, []byte("another ledger's"), 0o600))
	want(t, get("/readyz"), 503, "the ledger")
	check(t, os.Remove(scope.Map.Checkpoint))
	check(t, os.Remove(c.MapFile))
	want(t, get("/readyz"), 503, "the map")
	want(t, get("/healthz"), 200, "ok")
}
