package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

const (
	previewRows  = 20
	shownQueries = 25
)

type deletionsPage struct {
	datasetPage
	Queries []engine.QueryReport
	// Older is the path of the next page of them.
	Older string

	Preview *engine.Preview
	Sample  sample
	// Barred is why no query may be created, whatever is confirmed.
	Barred string
	Fault  *filterFault
}

// filterFault is the operator's own filter, cut where it is wrong.
type filterFault struct {
	Position          int
	Before, At, After string
}

func faultAt(filter string, position int) *filterFault {
	const context = 60
	text := []rune(filter + " ") // a fault may be that it ends too soon
	at := min(max(position-1, 0), len(text)-1)
	return &filterFault{position, string(text[max(0, at-context):at]), string(text[at]), string(text[at+1 : min(len(text), at+context)])}
}

func showDeletions(v *visit) error { return v.renderDeletions(deletionsPage{}, nil) }

func (v *visit) renderDeletions(page deletionsPage, proposed *proposal) (err error) {
	if page.datasetPage, err = v.datasetPage(); err != nil {
		return err
	}
	if proposed != nil {
		page.Seal = v.seal(*proposed)
	}
	source, before := page.Path+"/deletions", v.r.URL.Query().Get("before")
	if page.Queries, err = v.call.LatestQueries(v.r.Context(), page.Name, before, shownQueries+1); err != nil {
		return err
	}
	if len(page.Queries) > shownQueries {
		page.Queries, page.Older = page.Queries[:shownQueries], source+"?before="+page.Queries[shownQueries-1].ID
	}
	if before != "" {
		source += "?before=" + url.QueryEscape(before)
	}
	return v.render(view{Template: "deletions", Title: "Deletions in " + page.Name, Section: "/map", Source: source, Page: page})
}

// filter has the line ends that the editor counts by, and not those that a browser sends.
func (v *visit) filter() string { return strings.ReplaceAll(v.Value("filter"), "\r\n", "\n") }

func (v *visit) bound(field, name string) (time.Time, error) {
	if v.text(field) == "" {
		return time.Time{}, nil
	}
	bound, err := ops.ParseBound(name, v.text(field))
	if err != nil {
		return bound, mistakef(field, "%v", err)
	}
	return bound, nil
}

func (v *visit) preview() (*engine.Preview, proposal, error) {
	earliest, earliestErr := v.bound("earliest", "the lower bound")
	latest, latestErr := v.bound("latest", "the upper bound")
	if err := cmp.Or(earliestErr, latestErr); err != nil {
		return nil, proposal{}, err
	}
	draft := engine.QueryDraft{Dataset: v.r.PathValue("name"), Filters: []string{v.filter()}, Earliest: earliest, Latest: latest}
	preview, err := v.call.PreviewQueries(v.r.Context(), draft, previewRows)
	if err != nil {
		return nil, proposal{}, err
	}
	return preview, proposal{[]any{draft, preview.NeedsForce}, preview.Matched}, nil
}

func previewQuery(v *visit) error {
	preview, proposed, err := v.preview()
	return v.showPreview(preview, proposed, err)
}

// showPreview shows a fault in the filter in its place, and keeps the rows if only the choice of columns is wrong.
func (v *visit) showPreview(preview *engine.Preview, proposed proposal, err error) error {
	if bad, ok := errors.AsType[*engine.FilterError](err); ok {
		v.status, v.Problem, v.Field = http.StatusUnprocessableEntity, bad.Fault.Problem, "filter"
		return v.renderDeletions(deletionsPage{Fault: faultAt(v.filter(), bad.Fault.Position)}, nil)
	} else if err != nil {
		return err
	}
	columns := slices.DeleteFunc(strings.Split(v.text("columns"), ","), func(name string) bool { return strings.TrimSpace(name) == "" })
	if err := preview.Choose(columns); err != nil && v.Problem == "" {
		v.status, v.Problem = v.explain(err)
		v.Field = "columns"
	}
	page := deletionsPage{Preview: preview, Sample: sampleOf(preview.Dataset, preview.Matched, preview.Sample)}
	if err := preview.Refusal(true); err != nil {
		page.Barred = err.Error()
	}
	return v.renderDeletions(page, &proposed)
}

func createQuery(v *visit) error {
	preview, proposed, err := v.preview()
	switch {
	case err != nil:
		return v.showPreview(nil, proposed, err)
	case !v.agreedTo(proposed):
		v.status, v.Problem = http.StatusConflict, "Nothing was created, because the filter, the map or the data has changed since the preview. This is what it matches now"
		return v.showPreview(preview, proposed, nil)
	case preview.NeedsForce && !v.checked("force"):
		v.status, v.Problem = http.StatusConflict, "Nothing was created, because this would remove most of the dataset. Confirm that it should go"
		return v.showPreview(preview, proposed, nil)
	}
	created, err := v.call.CreateQueries(v.r.Context(), preview, engine.QueryOptions{Force: preview.NeedsForce, Standing: v.checked("standing")})
	if err != nil {
		return err
	}
	if created[0].SameAs != "" {
		return v.done(queryPath(created[0].ID), queryRepeats)
	}
	return v.done(queryPath(created[0].ID), queryCreated)
}
