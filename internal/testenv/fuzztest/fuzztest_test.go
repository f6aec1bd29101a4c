package fuzztest

import (
	"encoding/binary"
	"io"
	"testing"

	"github.com/google/uuid"

	"github.com/expunge-dev/expunge/internal/format"
)

type spy struct {
	testing.TB
	failed bool
}

func (s *spy) Errorf(string, ...any) { s.failed = true }
func (s *spy) Fatalf(string, ...any) { s.failed = true }

var kept []byte

func TestWithinFailsOnlyWhatItShould(t *testing.T) {
	survived := func(do func()) func() {
		return func() { _ = format.Survive(io.EOF, func() error { do(); return nil }) }
	}
	for name, c := range map[string]struct {
		parse func()
		fails bool
	}{
		"a small allocation": {func() { kept = make([]byte, 100) }, false},
		"a large allocation": {func() { kept = make([]byte, 2*MiB) }, true},
		"our panic":          {survived(func() { binary.BigEndian.Uint32(nil) }), true},
		"a library's panic":  {survived(func() { uuid.MustParse("") }), false},
	} {
		s := &spy{TB: t}
		if Within(s, MiB, c.parse); s.failed != c.fails {
			t.Errorf("%s: failed is %t", name, s.failed)
		}
	}
}
