package faults

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// claims are what the ledger tells its users.
type claims struct {
	recorded, open bool
	// deleted says that queries are clean, and purged that the bytes are gone.
	deleted, purged bool
	removed         int64
}

func (w *world) claims() (c claims, err error) {
	var outcome engine.Outcome
	noun, into := "request", any(&outcome)
	if w.query {
		noun, into = "query", &outcome.Queries
	}
	listed, err := w.expunge(noun, "list", "--json")
	if err = cmp.Or(err, json.Unmarshal(listed, into)); err != nil {
		return c, err
	}
	for _, r := range outcome.Requests {
		c.recorded, c.purged, c.removed = c.recorded || !r.Accepted.IsZero(), c.purged || !r.Open, c.removed+r.Rows
		for _, d := range r.Datasets {
			c.deleted, c.purged = c.deleted || d.Phase != ledger.Pending, c.purged || d.Phase == ledger.Purged || d.Phase == ledger.Verified
		}
	}
	for _, q := range outcome.Queries {
		c.recorded, c.deleted, c.removed = true, c.deleted || q.Status == ledger.QueryDone, c.removed+q.Removed
		c.purged = c.purged || !q.Open || q.Purge != nil && !q.Purge.Purged.IsZero()
	}
	c.open = !outcome.AllClosed()
	return c, nil
}

// gone has another engine read the table, and counts the person's rows that are no longer in it.
// Any other change is an error.
func (w *world) gone(t *testing.T) (int64, error) {
	if w.s3 {
		w.download(t)
	}
	rows, err := ask[[]row](t, "read", w.sort, w.home)
	if err != nil {
		return 0, fmt.Errorf("the table cannot be read: %w", err)
	}
	missing := slices.Concat(commits...)
	for _, r := range rows {
		at := slices.Index(missing, r)
		if at < 0 {
			return 0, fmt.Errorf("the row %v is changed or repeated", r)
		}
		missing = slices.Delete(missing, at, at+1)
	}
	if slices.ContainsFunc(missing, func(r row) bool { return r.User != person }) {
		return 0, fmt.Errorf("another person's row is lost, among %v", missing)
	}
	if w.sort != "files" && len(missing)%personRows != 0 {
		return 0, fmt.Errorf("a commit is half done: only %v are gone", missing)
	}
	return int64(len(missing)), nil
}

// audit holds the ledger's claims against the table, as must be possible at any moment.
func (w *world) audit(t *testing.T) (claims, error) {
	gone, err := w.gone(t)
	if err != nil {
		return claims{}, err
	}
	if _, err := w.expunge("ledger", "check"); w.firstUse && gone == 0 && err != nil && strings.Contains(err.Error(), "there is no ledger") {
		return claims{}, nil
	} else if err != nil {
		return claims{}, err
	}
	c, err := w.claims()
	switch {
	case err != nil:
		return c, err
	case gone > 0 && !c.recorded:
		return c, errors.New("rows are gone, and the ledger has no record of why")
	case c.removed > gone, (c.deleted || c.purged) && gone < personRows:
		return c, fmt.Errorf("the ledger claims too much, %+v, with %d rows gone", c, gone)
	case !c.purged:
		return c, nil
	}
	if places, err := ask[[]string](t, "search", w.home, secrets); err != nil || len(places) > 0 {
		return c, cmp.Or(err, fmt.Errorf("the ledger says purged, and the bytes are in %q", places))
	}
	return c, nil
}

// judge checks what a broken deletion left, has it carried on as a user would, and checks again.
func (w *world) judge(t *testing.T, end ending) error {
	if !slices.Contains([]int{killed, 0, 1, 3}, end.code) {
		return fmt.Errorf("the exit code is %d", end.code)
	}
	if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(end.output, secret) }) {
		return errors.New("the output names the person")
	}
	c, err := w.audit(t)
	if err != nil {
		return fmt.Errorf("after the fault: %w", err)
	}
	if end.code != 0 {
		again := w.deletion()
		if w.query && c.recorded {
			again = []string{"run", "--now", "--yes", "--purge-now"}
		}
		if _, err = w.expunge(again...); err == nil {
			c, err = w.audit(t)
		}
		if err != nil {
			return fmt.Errorf("after the rerun: %w", err)
		}
	}
	if c.open || !c.purged || c.removed != personRows {
		return fmt.Errorf("a command succeeded, and the work is not finished: %+v", c)
	}
	return w.tidy()
}

// tidy checks that the table keeps no hidden copy of a file, and that git would take no secret.
func (w *world) tidy() error {
	folders, _ := filepath.Glob(filepath.Join(w.home, ".expunge*"))
	for _, folder := range folders {
		if ignored, _ := os.ReadFile(filepath.Join(folder, ".gitignore")); len(ignored) == 0 {
			return fmt.Errorf("%s has no .gitignore", folder)
		}
	}
	return fs.WalkDir(os.DirFS(w.home), "t", func(name string, _ fs.DirEntry, err error) error {
		if strings.Contains(name, "/.expunge-") {
			return fmt.Errorf("the draft %s is left", name)
		}
		return err
	})
}
