package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// Preview is what a draft's filters match now. Only its sample holds any of their literals.
type Preview struct {
	Dataset string `json:"dataset"`
	// Rows is how many the dataset has, and Matched how many any filter matches.
	Rows    int64 `json:"rows"`
	Matched int64 `json:"rows_matched"`
	// Each has the number of rows for each filter.
	Each   []int64         `json:"rows_by_filter"`
	Sample []format.Record `json:"sample"`
	Files  []PreviewFile   `json:"files"`
	// Loses is the history that the purge would cost.
	Loses     []string         `json:"loses,omitempty"`
	Immediate bool             `json:"irreversible_at_once"`
	Notices   []string         `json:"notices,omitempty"`
	Obstacles []store.Obstacle `json:"obstacles,omitempty"`
	// NeedsForce is set if the filters would remove most of the dataset.
	NeedsForce bool `json:"needs_force"`

	queries []*query
	barred  *store.Obstacle
}

// PreviewFile is a file, or a table of a database, that would be changed.
type PreviewFile struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	Rows  int64  `json:"rows_matched"`
}

// PreviewQueries reads a dataset once for all of a draft's filters. It changes and stores nothing.
func (e *Engine) PreviewQueries(ctx context.Context, draft QueryDraft, sample int) (*Preview, error) {
	entry, ok := e.dataset(draft.Dataset)
	if !ok {
		return nil, refusef("the map has no dataset of that name; `expunge map` lists them")
	}
	if !entry.Reachable() {
		return nil, refusal(entry.Name, barred(entry))
	}
	entry = forQueries(entry)
	queries, err := e.check(ctx, entry, draft)
	if err == nil && len(queries) > 0 {
		err = e.checkClock(ctx, entry, queries[0])
	}
	if err != nil {
		return nil, err
	}
	preview := &Preview{Dataset: entry.Name, queries: queries, barred: barred(entry), Sample: []format.Record{}, Files: []PreviewFile{}}
	l := newLook(queries, nil)
	search := store.Search{Matcher: match.New(nil, nil, make([]match.Person, len(queries))), Sample: sample}
	var end func()
	search.Progress, end = e.Watcher.Step("Reading", entry.Name)
	// A dataset that we may not change could refuse a plan.
	plan, err := planOrCount(ctx, e.Open(l.spec(entry.Spec, true)), preview.barred != nil, search)
	end()
	if err != nil {
		return nil, l.hideError(err)
	}
	l.hide(&plan.Findings, plan.Tasks)
	preview.fill(l, plan)
	return preview, nil
}

// checkClock refuses bounds on a column of seconds or microseconds, all of whose rows would pass one of them.
func (e *Engine) checkClock(ctx context.Context, entry datamap.Dataset, q *query) error {
	otherUnits := q.Filter.OtherUnits()
	if otherUnits == nil {
		return nil
	}
	probe, err := bindQuery(&ledger.Query{Filter: otherUnits})
	if err != nil {
		return err
	}
	counts, _, err := e.countMatches(ctx, "Checking the timestamps of", entry, []*query{probe}, store.Search{})
	if err != nil {
		return newLook([]*query{q}, nil).hideError(err)
	}
	if counts[0] > 0 {
		return refusef("time bounds take %s for milliseconds from 1970, and in %s it looks like another unit; compare it in the filter instead", entry.Timestamp, plural(int(counts[0]), "row"))
	}
	return nil
}

// countMatches counts the live rows of queries that have not been scheduled.
func (e *Engine) countMatches(ctx context.Context, verb string, entry datamap.Dataset, queries []*query, search store.Search) (store.Counts, []store.Obstacle, error) {
	l := newLook(queries, nil)
	search.Matcher = match.New(nil, nil, make([]match.Person, len(queries)))
	var end func()
	search.Progress, end = e.Watcher.Step(verb, entry.Name)
	defer end()
	findings, err := e.Open(l.spec(entry.Spec, true)).Find(ctx, search)
	if err != nil {
		return nil, nil, l.hideError(err)
	}
	l.hide(findings, nil)
	counts, _ := liveRows(findings)
	return counts, findings.Obstacles, nil
}

func (p *Preview) fill(l *look, plan *store.Plan) {
	counts, distinct := liveRows(&plan.Findings)
	p.Rows, p.Matched, p.NeedsForce = plan.Rows, distinct, isMost(distinct, plan.Rows)
	p.Sample, p.Obstacles, p.Notices, p.Immediate = append(p.Sample, plan.Sample...), plan.Obstacles, plan.Notices, plan.Immediate
	if len(plan.Tasks) > 0 {
		p.Loses = plan.Loses
	}
	for _, task := range plan.Tasks {
		p.Files = append(p.Files, PreviewFile{task.Path, task.Bytes, l.workOf(task).distinct[0]})
	}
	for subject, q := range p.queries {
		p.Each = append(p.Each, counts[match.Subject(subject)])
		l.noteGaps(match.Subject(subject), q)
		for _, gap := range gapsOf(q.Query) {
			if notice := "there are " + string(gap) + ", and a comparison is never true of those"; !slices.Contains(p.Notices, notice) {
				p.Notices = append(p.Notices, notice)
			}
		}
	}
	if p.barred != nil {
		p.Notices = append(p.Notices, "no query can be created: "+p.barred.Cause)
	}
}

func isMost(rows, of int64) bool { return rows > 0 && 2*rows > of }

func mostOf(rows, of int64) string {
	return fmt.Sprintf("%s of its %s rows, which is most of it", humanize.Comma(rows), humanize.Comma(of))
}

func refusal(dataset string, o *store.Obstacle) error {
	return refusef("%s: %s; %s", dataset, o.Cause, o.Remedy)
}

// Refusal returns why the previewed queries cannot be created, or nil.
func (p *Preview) Refusal(force bool) error {
	switch {
	case p.barred != nil:
		return refusal(p.Dataset, p.barred)
	case p.NeedsForce && !force:
		return store.Blockedf("look at them with `expunge query preview`, and add --force if they should go", "stopped by the over-deletion guard: this would take from %s %s", p.Dataset, mostOf(p.Matched, p.Rows))
	default:
		return nil
	}
}
