package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// Plan is what an erasure would do. Making one changes nothing.
type Plan struct {
	People int `json:"people"`
	// Deadline is the earliest of theirs.
	Deadline time.Time      `json:"deadline"`
	Datasets []*DatasetPlan `json:"datasets"`
	// Recipients are told. Remaining is what the registers say is out of reach.
	Recipients []RecipientPlan `json:"recipients,omitempty"`
	Remaining  []RemainingPlan `json:"remaining,omitempty"`
	Resolution
	// Rows to remove, Anonymized, Files and Bytes add up the datasets that will be written to.
	Rows       int64 `json:"rows"`
	Anonymized int64 `json:"rows_anonymized,omitempty"`
	Files      int   `json:"files"`
	Bytes      int64 `json:"bytes"`
	// Guard says where the over-deletion guard stops the plan.
	Guard []string `json:"guard"`

	intakes []Intake
	options Options
	// unresolved is set if no dataset was read, so that the drafts can be recorded and not accepted.
	unresolved bool
	// entered, if set, adds to the transaction that records each request.
	entered func(*ledger.Tx, *ledger.Request) error
	// drafts has a request for each intake, and sought those that resolution does not stop, with their labels.
	drafts, sought []*ledger.Request
	labels         []string
	matcher        *match.Matcher
}

// DatasetPlan is a plan's part for one dataset.
type DatasetPlan struct {
	Name   string        `json:"name"`
	Action ledger.Action `json:"action"`
	// Writable is false where the rest is only what would be done if the map allowed it.
	Writable bool `json:"writable"`
	// Rows match, of TotalRows; Files, of that many Bytes, are rewritten.
	Rows      int64 `json:"rows"`
	TotalRows int64 `json:"total_rows"`
	Files     int   `json:"files"`
	Bytes     int64 `json:"bytes"`
	// Elsewhere lists the places other than live rows that hold them.
	Elsewhere []format.Place `json:"elsewhere,omitempty"`
	// Immediate is set where the delete cannot be undone. Loses is the history that goes at PurgeAt.
	Immediate      bool      `json:"irreversible_at_once"`
	Loses          []string  `json:"history_lost,omitempty"`
	PurgeAt        time.Time `json:"purge_at,omitzero"`
	PassesDeadline bool      `json:"wait_passes_deadline,omitempty"`

	Notices   []string         `json:"notices,omitempty"`
	Obstacles []store.Obstacle `json:"obstacles,omitempty"`
	Sample    []format.Record  `json:"sample,omitempty"`

	entry   datamap.Dataset
	dataset store.Dataset
	plan    *store.Plan // nil if there is none to carry out
}

// Plan works out how to erase the people from every dataset.
func (e *Engine) Plan(ctx context.Context, intakes []Intake, options Options) (*Plan, error) {
	intakes, err := e.tidy(intakes)
	if err != nil {
		return nil, err
	}
	drafts, err := e.draft(ctx, intakes)
	if err != nil {
		return nil, err
	}
	first := slices.MinFunc(drafts, func(a, b *ledger.Request) int { return a.Received.Compare(b.Received) })
	plan := &Plan{People: len(intakes), Deadline: first.Deadline, Guard: []string{}, intakes: intakes, options: options, drafts: drafts}
	plan.Resolution, plan.sought, plan.labels = summarize(intakes, drafts)
	plan.matcher = e.matcher(plan.sought)
	standing, err := e.holds(ctx)
	if err != nil {
		return nil, err
	}
	for _, entry := range e.Map.Datasets {
		dataset := entry
		if entry.Retain != nil && !e.isRetained(entry, first) {
			dataset = released(entry)
		}
		dataset, notices := e.planUnderHolds(dataset, plan.sought, standing)
		part := e.planDataset(ctx, plan, dataset)
		part.Notices = append(part.Notices, notices...)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		part.entry, plan.Datasets = entry, append(plan.Datasets, part)
		switch {
		case !part.Writable:
			continue
		case part.Action == ledger.Delete:
			plan.Rows += part.Rows
		case part.Action != ledger.DestroyKey:
			plan.Anonymized += part.Rows
		}
		plan.Files, plan.Bytes = plan.Files+part.Files, plan.Bytes+part.Bytes
	}
	e.planRegisters(plan, standing)
	return plan, nil
}

func (e *Engine) planDataset(ctx context.Context, plan *Plan, dataset datamap.Dataset) *DatasetPlan {
	part := &DatasetPlan{Name: dataset.Name, Action: actionOf(dataset), Writable: dataset.Writable() && !onlyRetains(dataset), Notices: noticesOf(dataset, plan.drafts[0])}
	if !inPlay(dataset) {
		part.Action = "none"
	}
	var searchable bool
	if part.Obstacles, searchable = screen(dataset, plan.matcher, plan.sought); !searchable {
		return part
	}
	part.dataset = e.Open(dataset.Spec)
	progress, end := e.Watcher.Step("Planning", dataset.Name)
	found, err := planOrCount(ctx, part.dataset, onlyRetains(dataset), store.Search{Matcher: plan.matcher, Sample: plan.options.Sample, Since: e.now(), Progress: progress})
	end()
	if err != nil {
		part.Obstacles = append(part.Obstacles, explain(err, plan.matcher))
		return part
	}
	if part.describe(found); dataset.InDatabase() || dataset.InService() {
		part.Files = 0
	}
	part.Obstacles = append(part.Obstacles, redacted(found.Obstacles, plan.matcher)...)
	if dataset.Observe && len(found.Hits) > 0 {
		part.Obstacles = append(part.Obstacles, observed)
	}
	if !part.Writable {
		return part
	}
	part.plan = found
	if len(part.Loses) > 0 {
		part.PurgeAt = e.now()
		if !plan.options.PurgeNow {
			part.PurgeAt = part.PurgeAt.Add(max(dataset.PurgeAfter, found.Retention))
			part.PassesDeadline = part.PurgeAt.After(plan.Deadline)
		}
	}
	for _, t := range checkGuard(e.Map.Guard, &found.Findings, func(match.Subject) bool { return plan.options.Force }) {
		who := plan.labels[t.subjects[0]] + " matches"
		if t.batch {
			who = fmt.Sprintf("%d people together match", len(t.subjects))
		}
		plan.Guard = append(plan.Guard, fmt.Sprintf("in %s, %s %s", dataset.Name, who, t.amount))
	}
	return part
}

// planOrCount only finds, where what would block a deletion is of no concern.
func planOrCount(ctx context.Context, dataset store.Dataset, count bool, search store.Search) (*store.Plan, error) {
	if !count {
		return dataset.Plan(ctx, search)
	}
	findings, err := dataset.Find(ctx, search)
	if err != nil {
		return nil, err
	}
	return &store.Plan{Findings: *findings}, nil
}

// noticesOf says what the map has decided for a dataset, if that is not simply to delete.
func noticesOf(dataset datamap.Dataset, r *ledger.Request) (notices []string) {
	if len(dataset.Anonymize) > 0 {
		notices = append(notices, "their rows stay, with "+strings.Join(anonymizedColumns(dataset), ", ")+" replaced")
	}
	switch {
	case dataset.Retain != nil:
		notices = append(notices, fmt.Sprintf("their rows are retained until %s: %s", dataset.Retain.End(r.Received).Format(time.DateOnly), dataset.Retain.Why))
	case dataset.Residual != nil:
		notices = append(notices, "it is out of reach, and the certificate lists it: "+dataset.Residual.Why)
	case dataset.Anonymous != "":
		notices = append(notices, "the map records it as anonymous: "+dataset.Anonymous)
	}
	if len(dataset.Upstream) > 0 && dataset.Reachable() && dataset.ArrivesWithin > 0 {
		notices = append(notices, fmt.Sprintf("it is verified no sooner than %.3g hours after %s", dataset.ArrivesWithin.Hours(), strings.Join(dataset.Upstream, ", ")))
	}
	return notices
}

func (part *DatasetPlan) describe(found *store.Plan) {
	_, part.Rows = liveRows(&found.Findings)
	part.TotalRows, part.Files, part.Immediate = found.Rows, len(found.Tasks), found.Immediate
	part.Loses, part.Notices, part.Sample = found.Loses, append(part.Notices, found.Notices...), found.Sample
	for _, task := range found.Tasks {
		part.Bytes += task.Bytes
	}
	for _, hit := range found.Hits {
		place := hit.Place
		if hit.Rows > 0 {
			place = "rows in history"
		}
		if (!hit.Live || hit.Rows == 0) && !slices.Contains(part.Elsewhere, place) {
			part.Elsewhere = append(part.Elsewhere, place)
		}
	}
}

// Guarded reports a plan that the over-deletion guard stops.
type Guarded struct{ Trips []string }

func (e *Guarded) Error() string {
	shown := e.Trips[:min(len(e.Trips), 3)]
	if more := len(e.Trips) - len(shown); more > 0 {
		shown = append(slices.Clip(shown), fmt.Sprintf("and %d more", more))
	}
	return "the over-deletion guard stopped this, and nothing was changed: " + strings.Join(shown, "; ") +
		"; look at the rows with `expunge plan --sample`, and add --force if they should all go"
}

// Refusal returns a *Guarded if the plan may not be accepted.
func (p *Plan) Refusal() error {
	if len(p.Guard) == 0 {
		return nil
	}
	return &Guarded{p.Guard}
}
