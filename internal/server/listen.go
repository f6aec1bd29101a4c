package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
)

// grace is how long calls have to end, once the server is told to stop.
const grace = 10 * time.Second

// Listener is a socket, and where people reach it.
type Listener struct {
	net.Listener
	URL string
	// Exposed is set if other machines can reach it, and nothing says that they do so by TLS.
	Exposed bool
}

// Listen opens the socket that the settings name.
func Listen(settings datamap.Server) (*Listener, error) {
	var config *tls.Config
	scheme := "http://"
	if settings.Certificate != "" {
		// Read for each connection, so that a renewed certificate needs no restart.
		load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			certificate, err := tls.LoadX509KeyPair(settings.Certificate, settings.Key)
			return &certificate, err
		}
		if _, err := load(nil); err != nil {
			return nil, fmt.Errorf("cannot use the files under server.tls: %w; give a PEM certificate, and its key", err)
		}
		config, scheme = &tls.Config{GetCertificate: load, NextProtos: []string{"h2", "http/1.1"}}, "https://"
	}
	socket, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; give another address with --listen", err)
	}
	address := *socket.Addr().(*net.TCPAddr)
	l := &Listener{Listener: socket, URL: settings.URL, Exposed: !address.IP.IsLoopback() && config == nil && !settings.BehindTLS()}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if l.URL == "" {
		l.URL = scheme + address.String()
	}
	if config != nil {
		l.Listener = tls.NewListener(socket, config)
	}
	return l, nil
}

// Serve answers calls until the context ends. It returns once no handler is running.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	calls, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	var running sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			running.RLock()
			defer running.RUnlock()
			s.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return calls },
		ErrorLog:          slog.NewLogLogger(s.site.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.site.Log.Info("stopping")
	patience, stop := context.WithTimeout(calls, grace)
	defer stop()
	if server.Shutdown(patience) != nil {
		interrupt()
		err = errors.Join(err, server.Close())
	}
	running.Lock()
	defer running.Unlock()
	return err
}
