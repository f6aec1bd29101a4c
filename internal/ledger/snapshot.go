package ledger

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/expunge-dev/expunge/internal/blob/local"
	"github.com/expunge-dev/expunge/internal/suppression"
)

// snapshotFile is a cache of a long suppression list, which is mapped and not read.
const snapshotFile = "list.snapshot"

// List returns the suppression list, in a time that does not depend on its length once there is a
// snapshot. fresh makes it from the ledger alone. ctx is that of the batch's lease, and the list is
// good until that is released.
func (l *Ledger) List(ctx context.Context, fresh bool) (*suppression.List, error) {
	leases := leasesOf(ctx)
	if len(leases) == 0 {
		return nil, errors.New("the suppression list was asked for without a lease")
	}
	list, changed, unmap, err := l.listFromSnapshot(ctx, fresh)
	if leases[len(leases)-1].atRelease(unmap); err != nil || !changed || !list.Compact() {
		return list, err
	}
	if err := makePrivateFolder(l.config.Dir); err != nil {
		return nil, err
	}
	return list, overwrite(ctx, filepath.Join(l.config.Dir, snapshotFile), list.WriteSnapshot)
}

// ListSize returns the version of the suppression list, and how many tokens are on it. It needs no lease.
func (l *Ledger) ListSize(ctx context.Context) (suppression.Version, int64, error) {
	list, _, unmap, err := l.listFromSnapshot(ctx, false)
	defer unmap()
	if err != nil {
		return suppression.Version{}, 0, err
	}
	return list.Version, list.Len(), nil
}

func (l *Ledger) listFromSnapshot(ctx context.Context, fresh bool) (list *suppression.List, changed bool, unmap func(), err error) {
	earlier, unmap := &suppression.List{}, func() {}
	if mapped := l.mapSnapshot(); mapped != nil {
		unmap = func() { _ = syscall.Munmap(mapped) } // fails only for what is not mapped
		if snapshot, _ := suppression.FromSnapshot(mapped); snapshot != nil && !fresh {
			earlier = snapshot
		}
	}
	list, err = l.UpdateList(ctx, earlier)
	if errors.Is(err, suppression.ErrForked) && earlier.Version.Number > 0 {
		earlier = &suppression.List{}
		list, err = l.UpdateList(ctx, earlier)
	}
	return list, list != earlier, unmap, err
}

// overwrite durably gives a private file new content, whether or not it exists.
func overwrite(ctx context.Context, file string, write func(io.Writer) error) error {
	disk := local.Disk{Private: true}
	old, err := disk.Stat(ctx, file)
	if err != nil {
		_, err = disk.Create(ctx, file, write)
		return err
	}
	_, err = disk.Replace(ctx, old, write)
	return err
}

// mapSnapshot returns nil if there is none that can be used.
func (l *Ledger) mapSnapshot() []byte {
	file, err := os.Open(filepath.Join(l.config.Dir, snapshotFile))
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	mapped, _ := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	return mapped
}
