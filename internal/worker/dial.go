package worker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/store"
)

// answerWithin allows for a busy machine. An address at which nothing listens fails at once.
const answerWithin = 30 * time.Second

func dial(ctx context.Context, settings *datamap.Temporal, identity string, handler slog.Handler) (c client.Client, err error) {
	options := client.Options{HostPort: settings.Address, Namespace: settings.Namespace, Identity: identity, Logger: log.NewStructuredLogger(slog.New(warnings{handler}))}
	options.ConnectionOptions.GetSystemInfoTimeout = answerWithin
	if settings.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(settings.APIKey)
	}
	if settings.TLS {
		options.ConnectionOptions.TLS, err = tlsConfig(settings)
	}
	if err == nil {
		c, err = client.DialContext(ctx, options)
	}
	if err != nil {
		return nil, unusable(settings, err)
	}
	return c, nil
}

func unusable(settings *datamap.Temporal, err error) error {
	return &store.Obstacle{
		Cause:  fmt.Sprintf("Temporal at %s cannot be used: %v", settings.Address, err),
		Remedy: "start it, or correct `temporal` in the map; without that entry, files are rewritten with no workers", Failed: true,
	}
}

func tlsConfig(settings *datamap.Temporal) (*tls.Config, error) {
	config := &tls.Config{}
	if settings.CAFile != "" {
		authorities, err := os.ReadFile(settings.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("ca_file has no PEM certificate")
		}
	}
	if settings.CertFile != "" {
		own, err := tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{own}
	}
	return config, nil
}

// warnings leaves out the client library's chatter.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.Handler.WithAttrs(attrs)}
}
