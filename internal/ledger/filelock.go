package ledger

import (
	"context"
	"time"

	"github.com/gofrs/flock"
)

// fileLock ends with its process, however that ends, and never before.
type fileLock struct{ file *flock.Flock }

func lockFile(ctx context.Context, path string, waiting func()) (lock, error) {
	file := flock.New(path)
	held, err := file.TryLock()
	if err == nil && !held {
		waiting()
		_, err = file.TryLockContext(ctx, 25*time.Millisecond)
	}
	return fileLock{file}, err
}

func (fileLock) held(*Tx) (bool, error) { return true, nil }

func (l fileLock) release() { _ = l.file.Close() }
