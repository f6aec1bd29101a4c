package ops

import (
	"context"
	"strconv"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/where"
)

// MaxFilterBytes is the most text in the filters of one call. Their JSON is larger.
const MaxFilterBytes, maxFiltersBody = 32 << 20, 48 << 20

// Filtering chooses rows. A bound that is empty is a mistake, and not the lack of one.
type Filtering struct {
	Dataset  string   `json:"dataset"`
	Filters  []string `json:"filters" example:"tenant_id == 42"`
	Earliest *string  `json:"min_timestamp,omitzero" doc:"only rows from this time on, as 2026-01-31T12:00:00Z or milliseconds from 1970"`
	Latest   *string  `json:"max_timestamp,omitzero" doc:"only rows up to and including this time"`
}

func (c *Call) preview(ctx context.Context, f Filtering, sample int) (_ *engine.Preview, err error) {
	draft := engine.QueryDraft{Dataset: f.Dataset, Filters: f.Filters}
	if len(f.Filters) == 0 {
		return nil, mistakef("give one or more filters")
	}
	if f.Earliest != nil {
		draft.Earliest, err = ParseBound("--min-timestamp", *f.Earliest)
	}
	if f.Latest != nil && err == nil {
		draft.Latest, err = ParseBound("--max-timestamp", *f.Latest)
	}
	if err != nil {
		return nil, err
	}
	return c.PreviewQueries(ctx, draft, sample)
}

// millisDigits spans the years 2001 to 2286. Any other number is more likely seconds, or a date and time run together.
const millisDigits = 13

// ParseBound reads a time bound, which its errors call by a name. It never returns the zero time, which is no bound.
func ParseBound(name, text string) (time.Time, error) {
	if millis, err := strconv.ParseUint(text, 10, 63); err == nil && (len(text) == millisDigits || millis == 0) {
		return time.UnixMilli(int64(millis)), nil
	}
	bound, _ := where.ParseTime(text)
	if bound.IsZero() {
		return bound, mistakef("%s needs a date and a time of day, as in 2026-01-31T12:00:00Z, or the %d digits of milliseconds from 1970", name, millisDigits)
	}
	return bound, nil
}
