// Package remote is the source of a gate that follows an expunge server. Identifiers are checked
// in the gate's own memory, and never sent.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/suppression"
	"github.com/expunge-dev/expunge/internal/wire"
)

// Options say how to call the server.
type Options struct {
	// Token has the role pipeline.
	Token string
	// Client, if set, makes the calls, such as with a private certificate authority.
	Client *http.Client
	// AllowHTTP permits http:// to a host other than this one, where the network is encrypted.
	AllowHTTP bool
}

// Source implements source.Source. Any number of gates may share one, and it needs no closing.
type Source struct {
	client *wire.Client

	mutex  sync.Mutex
	config *source.Config
}

// New takes the server's URL, such as https://expunge.example.com. It calls nothing yet.
func New(server string, options Options) (*Source, error) {
	client, err := wire.NewClient(server, wire.Options(options))
	if err != nil {
		return nil, err
	}
	return &Source{client: client}, nil
}

// Config implements source.Source. It stays as it was when the first gate opened.
func (s *Source) Config(ctx context.Context) (*source.Config, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.config == nil {
		var config source.Config
		if err := s.call(ctx, wire.GateConfig, nil, &config); err != nil {
			return nil, err
		}
		s.config = &config
	}
	return s.config, nil
}

func (s *Source) call(ctx context.Context, pattern string, in, out any) error {
	err := s.client.Do(ctx, pattern, in, out)
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok && refusal.Code == wire.RolledBack {
		return fmt.Errorf("%w: %w", suppression.ErrForked, err)
	}
	return err
}

func (s *Source) feed(ctx context.Context, after int64) (feed wire.Feed, err error) {
	err = s.call(ctx, fmt.Sprintf("%s?after=%d", wire.GateChanges, after), nil, &feed)
	return feed, err
}

// Follow implements source.Source.
func (s *Source) Follow(ctx context.Context, after int64, read func(source.List) error) error {
	config, err := s.Config(ctx)
	if err != nil {
		return err
	}
	feed, err := s.feed(ctx, after)
	if err != nil {
		return err
	}
	list, err := listOf(feed, config)
	if err != nil {
		return err
	}
	// The gate checks that the pages, which may come from different servers, lead to the version's digest.
	list.Changes = func(yield func([]byte, error) bool) {
		page := feed.Changes
		for number := after; number < list.Version.Number; number, page = number+1, page[1:] {
			if len(page) == 0 {
				next, err := s.feed(ctx, number)
				if page = next.Changes; len(page) == 0 || err != nil {
					yield(nil, cmp.Or(err, wire.ErrIncomplete))
					return
				}
			}
			if !yield(page[0], nil) {
				return
			}
		}
	}
	return read(list)
}

// listOf refuses a list in which the gate would look for the wrong tokens.
func listOf(feed wire.Feed, config *source.Config) (source.List, error) {
	version, whole := feed.Version.Source()
	list := source.List{Version: version, KindSets: feed.KindSets, Held: feed.Held, Standing: source.Standing{Filters: feed.Filters}}
	used := slices.Concat(feed.KindSets...)
	for _, spared := range feed.Spared {
		token := source.Token{Kind: spared.Kind}
		whole = whole && copy(token.Token[:], spared.Token) == len(token.Token)
		list.Standing.Spared, used = append(list.Standing.Spared, token), append(used, token.Kind)
	}
	if !whole {
		return list, wire.ErrIncomplete
	}
	if feed.SecretID != wire.SecretID(config.Secret) {
		return list, errors.New("the server has another token secret than when the gate opened; check that it has the right ledger, and start the gate again")
	}
	for _, kind := range feed.Kinds {
		if slices.Contains(used, kind.Name) && !slices.ContainsFunc(config.Kinds, func(known source.Kind) bool { return reflect.DeepEqual(known, kind) }) {
			return list, fmt.Errorf("the map's identifier %s is new or has changed since the gate opened; start the gate again", kind.Name)
		}
	}
	return list, nil
}

// Report implements source.Source.
func (s *Source) Report(ctx context.Context, report source.Report) error {
	return s.call(ctx, wire.GateReport, wire.Report{Gate: report.Gate, Version: wire.VersionOf(report.Version), Counts: report.Counts}, &struct{}{})
}
