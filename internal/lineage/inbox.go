package lineage

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// Inbox keeps events in a folder that ReadEvents reads. Several processes may share the folder.
//
// A file is named by its content, so a job that runs each minute adds none after its first run, and
// none is ever removed from under a reader. A run's inputs may come in another event than its
// outputs, so its events also wait in a hidden folder for those that follow, in any order.
type Inbox struct{ tidied atomic.Int64 }

const (
	runsFolder = ".runs"
	// runLasts is how long after a run's last new event another is still joined to it.
	runLasts = 7 * 24 * time.Hour
)

// Keep stores events durably, and reports whether that added a file.
func (in *Inbox) Keep(dir string, events []Reduced, now time.Time) (added bool, err error) {
	in.tidy(filepath.Join(dir, runsFolder), now)
	for _, e := range events {
		if e.content == nil {
			continue
		}
		contents := [][]byte{e.content}
		if e.run != "" {
			if contents, err = joinRun(filepath.Join(dir, runsFolder, nameOf([]byte(e.run))), e.content); err != nil {
				return added, err
			}
		}
		// Events that name no run go by their job, as they do in any file.
		name, id := nameOf(append(bytes.Join(contents, nil), byte(min(len(e.run), 1)))), ""
		if e.run != "" {
			id = name
		}
		file, err := asRun(id, contents)
		if err != nil {
			return added, err
		}
		created, err := create(filepath.Join(dir, "received-"+name+".jsonl"), file)
		if added = added || created; err != nil {
			return added, err
		}
	}
	return added, nil
}

func nameOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

// joinRun writes before it lists, so that of two events at once, one sees both.
func joinRun(dir string, content []byte) (contents [][]byte, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if _, err := create(filepath.Join(dir, nameOf(content)), content); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for i := 0; i < len(entries) && err == nil; i++ {
		if name := entries[i].Name(); !strings.HasPrefix(name, ".") {
			content, err = os.ReadFile(filepath.Join(dir, name))
			contents = append(contents, content)
		}
	}
	return contents, err
}

// create makes a file appear whole, unless it is there.
func create(path string, content []byte) (created bool, err error) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return false, err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := cmp.Or(err, draft.Chmod(0o644), draft.Sync(), draft.Close()); err != nil {
		return false, err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return false, err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return true, err
	}
	defer folder.Close()
	return true, folder.Sync()
}

// tidy forgets old runs, once an hour. What it cannot remove does no harm.
func (in *Inbox) tidy(runs string, now time.Time) {
	if hour := now.Unix() / 3600; in.tidied.Swap(hour) == hour {
		return
	}
	entries, _ := os.ReadDir(runs)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > runLasts {
			_ = os.RemoveAll(filepath.Join(runs, entry.Name()))
		}
	}
}
