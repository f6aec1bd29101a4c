package blob_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/expunge-dev/expunge/internal/blob"
)

// slowStorage has one megabyte at every location, and takes latency over each read.
type slowStorage struct {
	blob.Storage
	latency time.Duration
}

type slowReader struct {
	*bytes.Reader
	latency time.Duration
}

const megabyte = 1_000_000

func (s slowStorage) Open(context.Context, blob.Object) (blob.Reader, error) {
	return slowReader{bytes.NewReader(make([]byte, megabyte)), s.latency}, nil
}

func (slowStorage) Create(_ context.Context, _ string, write func(io.Writer) error) (blob.Object, error) {
	return blob.Object{}, write(io.Discard)
}

func (s slowStorage) Replace(ctx context.Context, _ blob.Object, write func(io.Writer) error) (blob.Object, error) {
	return s.Create(ctx, "", write)
}

func (r slowReader) ReadAt(p []byte, off int64) (int, error) {
	time.Sleep(r.latency)
	return r.Reader.ReadAt(p, off)
}

func (slowReader) Close() error { return nil }

// The clock of these tests is synctest's, so they take no time and are exact.
func TestAThrottleIsSharedByEveryStream(t *testing.T) {
	for name, c := range map[string]struct {
		throttle      func() *blob.Throttle
		latency, want time.Duration
	}{
		"bytes":    {func() *blob.Throttle { return blob.NewThrottle(megabyte, 0) }, 0, 18 * time.Second},
		"reads":    {func() *blob.Throttle { return blob.NewThrottle(0, 2) }, time.Second, 3 * time.Second},
		"no limit": {func() *blob.Throttle { return blob.NewThrottle(0, 0) }, time.Second, time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			throttle, started := c.throttle(), time.Now()
			var streams sync.WaitGroup
			for range 6 {
				streams.Go(func() {
					storage := throttle.Over(slowStorage{latency: c.latency})
					content, read := blob.ReadAll(t.Context(), storage, blob.Object{})
					_, created := storage.Create(t.Context(), "", blob.Bytes(content))
					_, replaced := storage.Replace(t.Context(), blob.Object{}, blob.Bytes(content))
					if err := errors.Join(read, created, replaced); err != nil {
						t.Error(err)
					}
				})
			}
			streams.Wait()
			if took := time.Since(started); (took - c.want).Abs() > 200*time.Millisecond {
				t.Errorf("%s: it took %v, want %v", name, took, c.want)
			}
		})
	}
}

func TestAThrottledReadCanBeInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := blob.ReadAll(ctx, blob.NewThrottle(1000, 0).Over(slowStorage{}), blob.Object{}); !errors.Is(err, context.Canceled) {
			t.Errorf("the error is %v", err)
		}
	})
}
