// Package sitetest opens a site on real stores, for the tests of the server and its fronts.
package sitetest

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/estate"
	"github.com/expunge-dev/expunge/internal/site"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
)

// Site has a log that can be read, and a clock that can be moved.
type Site struct {
	*site.Site
	t     testing.TB
	ahead atomic.Int64
	log   lockedBuffer
}

// Small writes a map with one dataset, lake/people.csv, which has the user_ids 1 to 3. The
// settings are more lines for the top of the map. It returns the map's path.
func Small(t testing.TB, settings string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "lake"), 0o777); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"lake/people.csv": "user_id,email\n1,one@example.com\n2,two@example.com\n3,three@example.com\n",
		datamap.FileName: "version: 1\nwriter_grace: 0s\nidentifiers: {user_id: {type: integer}, email: {type: email}}\n" +
			"datasets: {people: {location: ./lake, keys: {user_id: user_id, email: email}}}\n" + postgres.StateSetting(t) + settings + "\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, datamap.FileName)
}

// Open returns a site that closes when the test ends. Its scheduler has not been started.
func Open(t testing.TB, mapFile string) *Site {
	t.Helper()
	s, stores := &Site{t: t}, estate.New()
	var err error
	if s.Site, err = site.Open(t.Context(), site.Options{
		MapFile: mapFile, Log: slog.New(slog.NewJSONHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Now: func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) },
		NewEngine: func(m *datamap.Map) *engine.Engine {
			return &engine.Engine{Map: m, Open: stores.Open, Storage: stores.Storage, Executor: engine.Goroutines(2)}
		},
	}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Advance moves the clock forward.
func (s *Site) Advance(by time.Duration) { s.ahead.Add(int64(by)) }

// Issue returns the secret of a new credential that has no end.
func (s *Site) Issue(kind access.Kind, name string, roles ...access.Role) string {
	s.t.Helper()
	_, secret, err := s.Keeper.Issue(s.t.Context(), kind, access.Principal{Name: name, Roles: roles}, 0)
	if err != nil {
		s.t.Fatal(err)
	}
	return secret
}

// Logged returns all that it has logged, at every level.
func (s *Site) Logged() string {
	s.log.Lock()
	defer s.log.Unlock()
	return s.log.buffer.String()
}

type lockedBuffer struct {
	sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(content []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.buffer.Write(content)
}

// Eventually waits for something that happens in the background.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened: %s", what)
		}
	}
}
