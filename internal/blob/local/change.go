package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/expunge-dev/expunge/internal/blob"
)

// Create implements blob.Storage.
func (d Disk) Create(ctx context.Context, location string, write func(io.Writer) error) (blob.Object, error) {
	if err := makeFolder(filepath.Dir(location)); err != nil {
		return blob.Object{}, pathless(err)
	}
	mode := fs.FileMode(0o666)
	if d.Private {
		mode = 0o600
	}
	asCreated := func(*os.File) error { return nil }
	return place(ctx, location, mode, write, asCreated, func(draft *os.File) error {
		// Unlike a rename, a link fails if the name is taken.
		if err := os.Link(draft.Name(), location); err != nil {
			return err
		}
		return os.Remove(draft.Name())
	})
}

// Replace implements blob.Storage. A disk has no conditional rename, so a write that both starts
// and ends between the last check and the rename cannot be seen.
func (d Disk) Replace(ctx context.Context, old blob.Object, write func(io.Writer) error) (blob.Object, error) {
	if err := checkUnchanged(old); err != nil {
		return blob.Object{}, err
	}
	original, info, err := openVersion(old)
	if err != nil {
		return blob.Object{}, err
	}
	defer original.Close()
	if isOwnDraft(old.Location, info) {
		if old, err = withoutDraft(old, original); err != nil {
			return blob.Object{}, pathless(err)
		}
	}
	likeOriginal := func(draft *os.File) error { return copyAttributes(draft, original, info) }
	return place(ctx, old.Location, 0o600, write, likeOriginal, func(draft *os.File) error {
		if err := checkUnchanged(old); err != nil {
			return err
		}
		return os.Rename(draft.Name(), old.Location)
	})
}

func copyAttributes(draft, original *os.File, info fs.FileInfo) error {
	stat := info.Sys().(*syscall.Stat_t)
	if err := draft.Chown(int(stat.Uid), int(stat.Gid)); err != nil {
		own, statErr := draft.Stat()
		if statErr != nil || own.Sys().(*syscall.Stat_t).Uid != stat.Uid || own.Sys().(*syscall.Stat_t).Gid != stat.Gid {
			return &blob.Protected{Cause: "its new copy cannot be given the same owner and group", Remedy: "run expunge as the file's owner, or as root"}
		}
	}
	if err := copyExtendedAttributes(draft, original); err != nil {
		return fmt.Errorf("its extended attributes cannot be kept: %w", err)
	}
	return draft.Chmod(info.Mode())
}

// Delete implements blob.Storage.
func (d Disk) Delete(_ context.Context, object blob.Object) (err error) {
	switch object.State {
	case blob.Folder:
		if err = syscall.Rmdir(object.Location); errors.Is(err, syscall.ENOTEMPTY) || errors.Is(err, syscall.EEXIST) {
			err = blob.ErrChanged
		}
	case blob.Leftover:
		err = removeAbandoned(object.Location)
	default:
		if err = checkUnchanged(object); err == nil {
			err = syscall.Unlink(object.Location)
		}
	}
	if err == nil {
		err = syncFolder(filepath.Dir(object.Location))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return pathless(err)
}

// Protection implements blob.Storage.
func (Disk) Protection(_ context.Context, object blob.Object) error {
	if object.State != blob.Current {
		return nil
	}
	if err := checkUnchanged(object); !errors.Is(err, blob.ErrChanged) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// checkUnchanged also refuses a file whose bytes would outlive its name, or gain rows that are then lost.
func checkUnchanged(object blob.Object) error {
	link, err := os.Lstat(object.Location)
	if err != nil {
		return pathless(err)
	}
	if link.Mode()&fs.ModeSymlink != 0 {
		return &blob.Protected{Cause: "it is a symbolic link, so its bytes are kept elsewhere", Remedy: "put the file in the link's place, or map the folder that it is in instead"}
	}
	file, info, err := openVersion(object)
	if err != nil {
		return err
	}
	defer file.Close()
	if info.Sys().(*syscall.Stat_t).Nlink > 1 && !isOwnDraft(object.Location, info) {
		return &blob.Protected{Cause: "it has another hard link, which would keep the old bytes", Remedy: "remove the other links (`find -samefile` lists them)"}
	}
	if isOpenForWriting(file) {
		return &blob.Protected{Cause: "another program has it open for writing", Remedy: "wait until that program has closed it, and run again"}
	}
	return nil
}

// isOwnDraft reports whether a file's second name is what a killed Create left, which is listed and removed too.
func isOwnDraft(location string, info fs.FileInfo) bool {
	draft, err := os.Lstat(temporaryFor(location))
	return err == nil && os.SameFile(draft, info) && info.Sys().(*syscall.Stat_t).Nlink == 2
}

// withoutDraft removes that second name. Doing so moves the file's change time, and so its identity.
func withoutDraft(old blob.Object, file *os.File) (blob.Object, error) {
	if err := removeAbandoned(temporaryFor(old.Location)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return old, err
	}
	info, err := file.Stat()
	if err != nil {
		return old, err
	}
	if info.Size() != old.Size || !info.ModTime().Equal(old.Modified) {
		return old, blob.ErrChanged
	}
	return describe(old.Location, info), nil
}

// makeFolder durably makes a folder and those above it.
func makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(dir))
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
