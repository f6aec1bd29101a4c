package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/server/web"
)

const (
	keyHeader      = "Idempotency-Key"
	replayedHeader = "Idempotent-Replayed"
	maxKeyBytes    = 255
	// abandonedAfter is when a call that has no answer is taken to have died with its server.
	abandonedAfter = 10 * time.Minute
)

// recording is an answer that is kept, to be given again.
type recording struct {
	Status  int         `json:"status"`
	Headers http.Header `json:"headers"`
	Body    []byte      `json:"body"`
}

func (r *recording) Header() http.Header    { return r.Headers }
func (r *recording) WriteHeader(status int) { r.Status = cmp.Or(r.Status, status) }
func (r *recording) Flush()                 {}

func (r *recording) Write(content []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	r.Body = append(r.Body, content...)
	return len(content), nil
}

func (r *recording) play(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.Headers)
	w.WriteHeader(r.Status)
	_, _ = w.Write(r.Body) // the caller has gone
}

// once runs the handler for the first call with a key, and gives later ones the same answer. A call
// that fails frees its key.
func (s *Server) once(route web.Route, w http.ResponseWriter, r *http.Request) *refusal {
	key := r.Header.Get(keyHeader)
	if len(key) > maxKeyBytes {
		return &refusal{http.StatusBadRequest, fmt.Sprintf("the %s is longer than %d bytes; use a UUID", keyHeader, maxKeyBytes)}
	}
	body, err := io.ReadAll(r.Body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return tooLarge(route)
	} else if err != nil {
		return &refusal{http.StatusBadRequest, "the body broke off; send it again"}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	secrets := s.site.Ledger.Secrets
	id := secrets.Keyed("calls", fmt.Appendf(nil, "%q %q", access.From(r.Context()).Name, key))
	content := secrets.Keyed("calls", fmt.Appendf(nil, "%s %q %s", r.Method, r.URL.RequestURI(), body))
	earlier, err := s.claim(r.Context(), id, content)
	if err != nil {
		return s.ledgerFailed(r.Context(), err)
	}
	answer := &recording{Headers: http.Header{}}
	switch {
	case earlier == nil:
		s.record(route.Handler, answer, r, id)
	case !earlier.Same:
		return &refusal{http.StatusUnprocessableEntity, "that " + keyHeader + " came with a different call; give each call its own"}
	case earlier.Answer == nil:
		return &refusal{http.StatusConflict, fmt.Sprintf("the first call with that %s has no answer yet; try again shortly, or in %.0f minutes if its server was stopped", keyHeader, abandonedAfter.Minutes())}
	default:
		if err := json.Unmarshal(earlier.Answer, answer); err != nil {
			return s.ledgerFailed(r.Context(), err)
		}
		answer.Headers.Set(replayedHeader, "true")
	}
	answer.play(w)
	return nil
}

// claim returns nil if the key is now this call's.
func (s *Server) claim(ctx context.Context, id, content []byte) (earlier *ledger.Call, err error) {
	now := s.site.Now()
	err = s.site.Ledger.Share(ctx, func(tx *ledger.Tx) (err error) {
		if earlier, err = tx.EarlierCall(id, content, now); err != nil {
			return err
		}
		if _, alive := s.answering.Load(string(id)); earlier != nil && (alive || !earlier.Same || earlier.Answer != nil || now.Sub(earlier.Started) < abandonedAfter) {
			return nil
		}
		earlier = nil
		return tx.BeginCall(id, content, now)
	})
	return earlier, err
}

func (s *Server) record(handler http.Handler, answer *recording, r *http.Request, id []byte) {
	s.answering.Store(string(id), true)
	defer s.answering.Delete(string(id))
	var kept []byte
	defer func() {
		ctx := context.WithoutCancel(r.Context())
		if err := s.site.Ledger.Share(ctx, func(tx *ledger.Tx) error { return tx.EndCall(id, kept) }); err != nil {
			s.site.Log.Error("an answer could not be kept", "error", err.Error())
		}
	}()
	handler.ServeHTTP(answer, r)
	if answer.WriteHeader(http.StatusOK); answer.Status < http.StatusBadRequest {
		kept, _ = json.Marshal(answer)
	}
}
