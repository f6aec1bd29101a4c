package local

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/blob/blobtest"
)

func TestSuite(t *testing.T) {
	blobtest.Run(t, func(t *testing.T) (blob.Storage, string) { return Disk{}, t.TempDir() })
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	must(t, os.WriteFile(path, []byte("old"), 0o640))
	return path
}

func replace(t *testing.T, path string, write func(io.Writer) error) error {
	t.Helper()
	object, err := Disk{}.Stat(t.Context(), path)
	must(t, err)
	_, err = Disk{}.Replace(t.Context(), object, write)
	return err
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Fatalf("the file holds %q (%v), want %q", got, err, want)
	}
}

func TestReplaceKeepsAttributes(t *testing.T) {
	path := newFile(t)
	labelled := unix.Setxattr(path, "user.team", []byte("growth"), 0) == nil
	if os.Geteuid() == 0 {
		must(t, os.Chown(path, 1234, 5678))
	}
	must(t, os.Chmod(path, 0o604))
	before, _ := os.Stat(path)
	must(t, replace(t, path, blob.Bytes([]byte("new"))))
	after, _ := os.Stat(path)
	was, is := before.Sys().(*syscall.Stat_t), after.Sys().(*syscall.Stat_t)
	if after.Mode() != 0o604 || is.Uid != was.Uid || is.Gid != was.Gid {
		t.Errorf("the file is now %v, of %d:%d", after.Mode(), is.Uid, is.Gid)
	}
	label := make([]byte, 6)
	if _, err := unix.Getxattr(path, "user.team", label); labelled && string(label) != "growth" {
		t.Errorf("the label is now %q (%v)", label, err)
	}
}

func TestReplaceKeepsRowsAppendedMeanwhile(t *testing.T) {
	path := newFile(t)
	err := replace(t, path, func(io.Writer) error { return os.WriteFile(path, []byte("old and more"), 0) })
	if !errors.Is(err, blob.ErrChanged) {
		t.Fatalf("got the error %v", err)
	}
	wantContent(t, path, "old and more")
}

func TestProtectedFiles(t *testing.T) {
	for name, protect := range map[string]func(t *testing.T, path string) string{
		"symbolic link": func(t *testing.T, path string) string {
			must(t, os.Symlink(path, path+"-link"))
			return path + "-link"
		},
		"hard link": func(t *testing.T, path string) string {
			must(t, os.Link(path, path+"-link"))
			return path
		},
		"open for writing": func(t *testing.T, path string) string {
			if runtime.GOOS != "linux" {
				t.Skip("only Linux tells who has a file open")
			}
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
			must(t, err)
			t.Cleanup(func() { file.Close() })
			return path
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := protect(t, newFile(t))
			object, _ := Disk{}.Stat(t.Context(), path)
			for _, err := range []error{Disk{}.Protection(t.Context(), object), replace(t, path, blob.Bytes(nil)), Disk{}.Delete(t.Context(), object)} {
				if _, ok := errors.AsType[*blob.Protected](err); !ok {
					t.Errorf("got the error %v", err)
				}
			}
			wantContent(t, path, "old")
		})
	}
}

func TestOnlyAbandonedDraftsAreRemoved(t *testing.T) {
	path := newFile(t)
	deleteDraft := func() error {
		objects, err := Disk{}.List(t.Context(), path)
		if err != nil || len(objects) != 2 || objects[0].State != blob.Leftover {
			t.Fatalf("listed %v (%v)", objects, err)
		}
		return Disk{}.Delete(t.Context(), objects[0])
	}
	must(t, replace(t, path, func(w io.Writer) error {
		if err := deleteDraft(); !errors.Is(err, blob.ErrChanged) {
			t.Errorf("deleting a running write's draft gave %v", err)
		}
		return blob.Bytes([]byte("new"))(w)
	}))
	wantContent(t, path, "new")
	must(t, os.WriteFile(temporaryFor(path), []byte("half"), 0o600), deleteDraft())
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestReplacesAFileWhoseCreateWasKilled(t *testing.T) {
	path := newFile(t)
	must(t, os.Link(path, temporaryFor(path)))
	time.Sleep(20 * time.Millisecond) // longer than a tick of the change time
	must(t, replace(t, path, blob.Bytes([]byte("new"))))
	wantContent(t, path, "new")
}

func TestListsWhatItCannotRead(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Symlink(t.TempDir(), dir+"/folder"), os.Symlink("nowhere", dir+"/broken"), syscall.Mkfifo(dir+"/pipe", 0o600))
	objects, err := Disk{}.List(t.Context(), dir)
	if err != nil || len(objects) != 3 {
		t.Fatalf("listed %v (%v)", objects, err)
	}
	for _, object := range objects {
		if object.State != blob.Irregular {
			t.Errorf("%s is listed as %q", object.Location, object.State)
		}
	}
}
