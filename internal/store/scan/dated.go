package scan

import (
	"context"
	"time"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/where"
)

// readTimes serves a link that has Dated set.
func (l *Linking) readTimes(ctx context.Context, file LinkedFile, f format.Format, src format.Source) (hasKey, hasTimes bool, err error) {
	var hidden []int64
	if file.Hidden != nil {
		if hidden, err = file.Hidden(); err != nil {
			return false, false, err
		}
	}
	tell := func(key []match.Value, at time.Time) {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.Link.Dated(key, at)
	}
	var values []where.Value
	var latest time.Time
	var keyless, undated bool
	notation, column := where.NotationOf(f), &where.Column{}
	beside := format.Beside{Keys: file.From, Columns: file.To, Kind: l.Link.Matcher.Kind(l.Link.From.Kind)}
	hasKey, err = beside.Read(ctx, f, src, func(row int64, key []match.Value, with format.Companion) {
		if values = values[:0]; with.Partition != "" {
			values = append(values, where.Untyped([]byte(with.Partition)))
		}
		for i := range with.Cells {
			values = append(values, notation.Read(&with.Cells[i], column))
		}
		if hasTimes = hasTimes || len(values) > 0; Among(hidden, row) {
			return
		}
		at := where.Latest(values...)
		if key != nil {
			tell(key, at)
		} else if keyless, undated = true, undated || at.IsZero(); at.After(latest) {
			latest = at
		}
	})
	if undated {
		latest = time.Time{}
	}
	if err == nil && !hasKey && keyless {
		tell(nil, latest)
	}
	return hasKey, hasTimes, err
}
