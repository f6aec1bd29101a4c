package local

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"

	"github.com/expunge-dev/expunge/internal/blob"
)

// temporaryFor names a file's draft. Engines skip a name that starts with a dot, and the hash
// keeps it short and free of identifiers.
func temporaryFor(location string) string {
	sum := sha256.Sum256([]byte(filepath.Base(location)))
	return filepath.Join(filepath.Dir(location), fmt.Sprintf(".expunge-%x.tmp", sum[:12]))
}

var isTemporary = regexp.MustCompile(`^\.expunge-[0-9a-f]{24}\.tmp$`).MatchString

// place writes a draft, has finish set its attributes, makes it durable, and has publish give it its name.
// If that fails, the draft is removed.
func place(ctx context.Context, location string, mode fs.FileMode, write func(io.Writer) error, finish, publish func(draft *os.File) error) (blob.Object, error) {
	draft, err := startDraft(ctx, temporaryFor(location), mode)
	if err != nil {
		return blob.Object{}, pathless(err)
	}
	defer draft.Close()
	w := newWriter(draft)
	defer buffers.Put(w.buffer)
	steps := []func() error{
		func() error { return write(w) }, w.buffer.Flush, func() error { return finish(draft) }, draft.Sync, ctx.Err, func() error { return publish(draft) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			_ = os.Remove(draft.Name()) // otherwise it is listed as a leftover
			return blob.Object{}, pathless(err)
		}
	}
	info, err := draft.Stat()
	if err == nil {
		err = syncFolder(filepath.Dir(location))
	}
	if err != nil {
		return blob.Object{}, pathless(err)
	}
	return describe(location, info), nil
}

// startDraft returns a new, locked file. It waits for another writer of the same location.
func startDraft(ctx context.Context, name string, mode fs.FileMode) (*os.File, error) {
	for ctx.Err() == nil {
		draft, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err == nil {
			if err = claim(draft); err == nil {
				return draft, nil
			}
			_ = draft.Close()
		} else if errors.Is(err, fs.ErrExist) {
			err = removeAbandoned(name)
		} else {
			return nil, err
		}
		if errors.Is(err, blob.ErrChanged) {
			time.Sleep(10 * time.Millisecond)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// claim locks a draft, or fails with blob.ErrChanged if its name is somebody else's by now.
func claim(draft *os.File) error {
	if err := syscall.Flock(int(draft.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return blob.ErrChanged
	} else if err != nil {
		return fmt.Errorf("cannot lock a file here: %w", err)
	}
	held, err := draft.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Lstat(draft.Name()); err != nil || !os.SameFile(held, named) {
		return blob.ErrChanged
	}
	return nil
}

// removeAbandoned fails with blob.ErrChanged if the draft is still being written.
func removeAbandoned(name string) error {
	draft, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer draft.Close()
	if err := claim(draft); err != nil {
		return err
	}
	return os.Remove(name)
}

const (
	bufferSize = 128 << 10
	// writeBehind is how much may wait in memory before the disk is asked to start on it,
	// so that the final sync has little left to wait for.
	writeBehind = 8 << 20
)

// writer fills a draft. Ranges of other local files go from file to file inside the kernel.
type writer struct {
	file             *os.File
	buffer           *bufio.Writer
	written, started int64
}

var buffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, bufferSize) }}

func newWriter(file *os.File) *writer {
	buffer := buffers.Get().(*bufio.Writer)
	buffer.Reset(struct{ io.Writer }{file})
	return &writer{file: file, buffer: buffer}
}

func (w *writer) Write(p []byte) (int, error) {
	n, err := w.buffer.Write(p)
	w.advance(int64(n))
	return n, pathless(err)
}

func (w *writer) advance(n int64) {
	if w.written += n; w.written-w.started >= writeBehind {
		startWriteback(w.file, w.started, w.written-w.started)
		w.started = w.written
	}
}

// ReadFrom implements io.ReaderFrom.
func (w *writer) ReadFrom(src io.Reader) (copied int64, err error) {
	if section, ok := src.(*io.SectionReader); ok {
		if copied, err = w.copySection(section); err != nil {
			return copied, pathless(err)
		}
	}
	n, err := w.buffer.ReadFrom(src)
	w.advance(n)
	return copied + n, pathless(err)
}

// copySection copies as much as the kernel will, and leaves the section at the rest.
func (w *writer) copySection(section *io.SectionReader) (int64, error) {
	outer, start, size := section.Outer()
	at, _ := section.Seek(0, io.SeekCurrent)
	source, local := outer.(reader)
	if !local || size-at < bufferSize/4 {
		return 0, nil
	}
	if err := w.buffer.Flush(); err != nil {
		return 0, err
	}
	copied := copyRange(w.file, source.file, start+at, size-at)
	w.advance(copied)
	_, err := section.Seek(copied, io.SeekCurrent)
	return copied, err
}
