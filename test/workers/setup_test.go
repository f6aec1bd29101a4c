package workers

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/worker"
)

func wrongWorkers(w *world) {
	const again = "run --now --force"
	// Each case has a task queue of its own, where no poll of an earlier worker lingers.
	setting := func(queue, wait string) {
		w.temporalSettings["task_queue"], w.temporalSettings["wait_for_worker"] = w.ledger.Name+queue, wait
		w.saveMap("expunge.yaml")
	}
	w.addCSV(3)
	setting("a", "1s")
	if said := w.run(erase, 3, "start `expunge worker`"); strings.Count(said, "no worker has taken") != 1 {
		w.Error("it was not said once")
	}
	w.wantNothingLeftOver()

	setting("b", "10m")
	w.settings["state"] = "elsewhere"
	w.settings["secrets"] = "elsewhere-secrets"
	w.saveMap("other.yaml")
	w.settings["state"] = w.ledger.URI
	delete(w.settings, "secrets")
	w.startWorker("--config other.yaml", nil)
	w.run(again, 3, "has another ledger")

	setting("c", "10m")
	w.startAnotherVersion()
	w.run(again, 3, "has another version")

	setting("d", "10m")
	w.settings["purge_after"] = "1d"
	w.saveMap("other.yaml")
	other := w.startWorker("--config other.yaml", nil)
	w.run(again, 3, "has another map")
	w.awaitSaid(other, "refused a job from another map")
	w.wantCSV(csvBefore)
	w.wantNothingLeftOver()

	// It needs no restart to follow a map that has been put right.
	w.settings["purge_after"] = "2d"
	w.saveMap("other.yaml")
	w.saveMap("expunge.yaml")
	w.run(again, 0)
	w.wantCSV(csvAfter)
	check(w, other.Process.Signal(syscall.SIGINT))
	w.finish(other, 0)

	delete(w.settings, "temporal")
	w.saveMap("expunge.yaml")
	w.run("worker", 2, "names no Temporal")
}

// startAnotherVersion has no storage, so it could not run a task.
func (w *world) startAnotherVersion() {
	file := filepath.Join(w.dir, "expunge.yaml")
	m, err := datamap.Load(file)
	check(w, err)
	e := &engine.Engine{Map: m}
	l, err := e.Ledger(w.Context())
	check(w, err)
	ended := make(chan error)
	go func() {
		ended <- (&worker.Worker{Map: m, MapFile: file, Build: "v0.0.1", Ledger: l, Slots: 1, Log: slog.New(slog.DiscardHandler)}).Run(w.Context())
	}()
	w.Cleanup(func() { check(w, <-ended); check(w, e.Close()) })
}

// behindTLS reaches Temporal through a proxy that wants a client's certificate.
func behindTLS(w *world) {
	source := httptest.NewTLSServer(nil) // for its certificate, which is its own authority
	source.Close()
	certificate := source.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	check(w, err)
	for name, block := range map[string]*pem.Block{"cert.pem": {Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}, "key.pem": {Type: "PRIVATE KEY", Bytes: key}} {
		check(w, os.WriteFile(filepath.Join(w.dir, name), pem.EncodeToMemory(block), 0o600))
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2"}, ClientAuth: tls.RequireAnyClientCert})
	check(w, err)
	context.AfterFunc(w.Context(), func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", w.temporal.Address); err == nil {
				go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
				go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
			}
		}
	}()

	w.temporalSettings["address"], w.temporalSettings["tls"] = listener.Addr().String(), true
	w.addCSV(1)
	w.run("worker", 1, "cannot be used", "certificate")
	w.run(erase, 3, "cannot be used")
	w.temporalSettings["ca_file"], w.temporalSettings["cert_file"], w.temporalSettings["key_file"] = "cert.pem", "cert.pem", "key.pem"
	w.saveMap("expunge.yaml")
	w.startWorker("", nil)
	w.run("run --now --force", 0)
	w.wantCSV(csvAfter)
}
