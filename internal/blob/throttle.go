package blob

import (
	"context"
	"io"

	"golang.org/x/time/rate"
)

// sip is the most that is asked of the limiter at once, so that streams take turns.
const sip = 32 << 10

// Throttle limits the bytes that pass through some storages together, and their reads under way.
type Throttle struct {
	limiter *rate.Limiter
	reads   chan struct{} // nil for no limit
}

// NewThrottle takes zero for no limit.
func NewThrottle(bytesPerSecond int64, reads int) *Throttle {
	t := &Throttle{limiter: rate.NewLimiter(rate.Inf, sip)}
	if t.SetRate(bytesPerSecond); reads > 0 {
		t.reads = make(chan struct{}, reads)
	}
	return t
}

// SetRate also applies to streams that are open.
func (t *Throttle) SetRate(bytesPerSecond int64) {
	if bytesPerSecond == 0 {
		t.limiter.SetLimit(rate.Inf)
		return
	}
	t.limiter.SetLimit(rate.Limit(bytesPerSecond))
	t.limiter.SetBurst(int(max(sip, bytesPerSecond/10))) // or time that is overslept would be lost
}

// Over returns a storage whose reads and writes wait for the throttle.
func (t *Throttle) Over(storage Storage) Storage { return throttled{storage, t} }

func (t *Throttle) admit(ctx context.Context, bytes int) error {
	for ; bytes > 0; bytes -= sip {
		if err := t.limiter.WaitN(ctx, min(bytes, sip)); err != nil {
			return err
		}
	}
	return nil
}

type throttled struct {
	Storage
	throttle *Throttle
}

func (s throttled) Open(ctx context.Context, object Object) (Reader, error) {
	reader, err := s.Storage.Open(ctx, object)
	if err != nil {
		return nil, err
	}
	return throttledReader{reader, ctx, s.throttle}, nil
}

func (s throttled) Create(ctx context.Context, location string, write func(io.Writer) error) (Object, error) {
	return s.Storage.Create(ctx, location, func(w io.Writer) error { return write(throttledWriter{w, ctx, s.throttle}) })
}

func (s throttled) Replace(ctx context.Context, old Object, write func(io.Writer) error) (Object, error) {
	return s.Storage.Replace(ctx, old, func(w io.Writer) error { return write(throttledWriter{w, ctx, s.throttle}) })
}

type throttledReader struct {
	Reader
	ctx      context.Context
	throttle *Throttle
}

func (r throttledReader) ReadAt(p []byte, off int64) (int, error) {
	if err := r.throttle.admit(r.ctx, int(min(int64(len(p)), r.Size()-off))); err != nil {
		return 0, err
	}
	if reads := r.throttle.reads; reads != nil {
		reads <- struct{}{}
		defer func() { <-reads }()
	}
	return r.Reader.ReadAt(p, off)
}

// Remote passes on what formats ask of a reader.
func (r throttledReader) Remote() bool {
	inner, ok := r.Reader.(interface{ Remote() bool })
	return ok && inner.Remote()
}

type throttledWriter struct {
	io.Writer
	ctx      context.Context
	throttle *Throttle
}

func (w throttledWriter) Write(p []byte) (int, error) {
	if err := w.throttle.admit(w.ctx, len(p)); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}
