// Package fuzztest has what the parsers' fuzz tests share. A hang needs no check here: the fuzzer
// itself fails an input that takes ten seconds.
package fuzztest

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/expunge-dev/expunge/internal/format"
)

// MiB is for writing bounds.
const MiB = 1 << 20

// ParquetBound allows for four buffers of the largest page that a header may announce.
const ParquetBound = 4 * 256 * MiB

// Within fails the test if parse allocates more than limit bytes in all, or if our own code panics
// under format.Survive. Nothing else may be running.
func Within(t testing.TB, limit int, parse func()) {
	t.Helper()
	observe := func(cause any) {
		if panicIsOurs() {
			t.Errorf("a panic of ours was recovered: %v\n%s", cause, debug.Stack())
		}
	}
	format.PanicObserver.Store(&observe)
	defer format.PanicObserver.Store(nil)
	before := allocated()
	parse()
	if used := allocated() - before; used > uint64(limit) {
		t.Fatalf("%d bytes were allocated, and the bound is %d", used, limit)
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// panicIsOurs looks at the nearest caller of the panic that is outside the standard library.
func panicIsOurs() bool {
	stack := make([]uintptr, 64)
	frames := runtime.CallersFrames(stack[:runtime.Callers(0, stack)])
	for below, more := false, true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		host, _, nested := strings.Cut(frame.Function, "/")
		if below && nested && strings.Contains(host, ".") {
			return strings.HasPrefix(frame.Function, "github.com/expunge-dev/")
		}
		below = below || frame.Function == "runtime.gopanic"
	}
	return true
}

// Damaged returns the seed, and n copies with one byte changed in each, so that a plain `go test`
// tries bad input too.
func Damaged(seed []byte, n int) [][]byte {
	random, inputs := rand.New(rand.NewPCG(uint64(len(seed)), 0)), [][]byte{seed}
	for range n {
		damaged := slices.Clone(seed)
		damaged[random.IntN(len(seed))] ^= byte(1 + random.IntN(255))
		inputs = append(inputs, damaged)
	}
	return inputs
}

// Readable reports whether err is nil, and fails the test unless it otherwise blames the file.
// Any other error would be taken for storage's, and be tried again for ever.
func Readable(t testing.TB, err error) bool {
	t.Helper()
	if _, blamed := errors.AsType[*format.Unreadable](err); err != nil && !blamed {
		t.Fatalf("the error does not blame the file: %v", err)
	}
	return err == nil
}
