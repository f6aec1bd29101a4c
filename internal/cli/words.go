package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/expunge-dev/expunge/internal/ops"
)

func count[N int | int64](n N, singular string) string { return ops.Count(n, singular) }

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format("2006-01-02 15:04:05Z")
}

func list[S ~string](items []S) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, ", ")
}

// some lists the first few items, and counts the rest.
func some(items []string) string {
	const shown = 3
	if len(items) <= shown {
		return list(items)
	}
	return list(items[:shown]) + " and " + humanize.Comma(int64(len(items)-shown)) + " more"
}

// tally is what became of a person's rows in a dataset.
type tally struct {
	removed, anonymized, retained int64
	keyDestroyed                  bool
}

func (t tally) String() string {
	if t.keyDestroyed {
		return "key destroyed"
	}
	var parts []string
	for i, rows := range []int64{t.removed, t.anonymized, t.retained} {
		if rows > 0 {
			parts = append(parts, humanize.Comma(rows)+[...]string{" removed", " anonymized", " retained"}[i])
		}
	}
	return cmp.Or(list(parts), "none")
}
