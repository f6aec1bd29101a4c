package worker

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"github.com/expunge-dev/expunge/internal/blob"
)

// unanswering takes a file's content, and then tries to send it for as long as it may.
type unanswering struct{ blob.Storage }

func (unanswering) Create(ctx context.Context, _ string, write func(io.Writer) error) (blob.Object, error) {
	if err := write(io.Discard); err != nil {
		return blob.Object{}, err
	}
	<-ctx.Done()
	return blob.Object{}, ctx.Err()
}

func TestAPermittedWriteOutlastsItsJobButNotTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leased, lose := context.WithCancel(t.Context())
		defer lose()
		job, withdraw := context.WithCancel(withPermission(leased, func(context.Context) error { return nil }))
		ended := make(chan error, 1)
		go func() {
			_, err := fenced{unanswering{}, leased}.Create(job, "file", blob.Bytes(nil))
			ended <- err
		}()
		synctest.Wait()
		withdraw()
		if synctest.Wait(); len(ended) > 0 {
			t.Fatal("the write was given up while its claim stood")
		}
		lose()
		if synctest.Wait(); len(ended) == 0 {
			t.Fatal("the write goes on, though the worker passes for dead")
		}
	})
}
