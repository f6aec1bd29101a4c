// Package gatetest makes a map and a real ledger for a gate to follow.
package gatetest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// Project is a folder with a map, whose ledger is open.
type Project struct {
	Dir, MapFile string
	Map          *datamap.Map
	Ledger       *ledger.Ledger
}

const head = `version: 1
identifiers:
  user_id: {type: integer}
  email: {type: email}
  phone: {type: phone}
  member: {type: composite, parts: {tenant: string, id: integer}}
`

// Start writes a map that has the usual identifiers and then the text, and makes its ledger.
func Start(dir, text string) (p *Project, err error) {
	p = &Project{Dir: dir, MapFile: filepath.Join(dir, datamap.FileName)}
	if err := os.WriteFile(p.MapFile, []byte(head+text), 0o600); err != nil {
		return nil, err
	}
	if p.Map, err = datamap.Load(p.MapFile); err != nil {
		return nil, err
	}
	p.Ledger, err = ledger.Connect(context.Background(), p.Config())
	return p, err
}

// Config is the ledger's.
func (p *Project) Config() ledger.Config {
	return ledger.ConfigOf(p.Map)
}

// New is Start for a test.
func New(t testing.TB, text string) *Project {
	t.Helper()
	p, err := Start(t.TempDir(), text)
	Check(t, err)
	t.Cleanup(func() { _ = p.Ledger.Close() })
	return p
}

// Suppress accepts one person's request, whose identifiers are written KIND=VALUE.
func (p *Project) Suppress(received time.Time, identifiers ...string) error {
	return p.Ledger.Update(context.Background(), func(tx *ledger.Tx) error {
		r := &ledger.Request{Received: received}
		for _, text := range identifiers {
			kind, value, _ := strings.Cut(text, "=")
			id, err := p.Map.Kinds[kind].Parse(value)
			if err := errors.Join(err, tx.PinKind(p.Map.Kinds[kind])); err != nil {
				return err
			}
			r.Identifiers, r.Tokens = append(r.Identifiers, id), append(r.Tokens, p.Ledger.Secrets.Token.Token(id))
		}
		return tx.Accept(r)
	})
}

// Check ends the test if anything has failed.
func Check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}
