package delta

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/store/delta/txlog"
)

// ourMark is in the name of every data and change file that we write.
const ourMark = "-expunge-"

// planState is what a commit must find unchanged.
type planState struct {
	Version  int64
	Protocol *txlog.Protocol
	Metadata *txlog.Metadata
	TxnID    string
}

const (
	streamNotice = "A stream that reads this table fails at a commit that removes or changes rows, unless it sets skipChangeCommits or reads the change feed. " +
		"After the purge, one that has not yet read past the lost versions must start again."
	changeFeedNotice = "The change feed reports their rows as they were until the purge. Its consumers must have read them by then."
	manifestNotice   = "Its symlink manifests will name files that are gone. Generate them again after the deletion."
)

func notices(snapshot *txlog.Snapshot) []string {
	if snapshot.ChangeFeed() {
		return []string{streamNotice, changeFeedNotice}
	}
	return []string{streamNotice}
}

func (d *dataset) Plan(ctx context.Context, search store.Search) (*store.Plan, error) {
	s, err := d.survey(ctx, search, planning, store.History{})
	if err != nil {
		return nil, err
	}
	plan := &store.Plan{Findings: s.findings, Taint: s.taints()}
	if plan.Retention, err = s.latest.Retention(); err != nil {
		return nil, err
	}
	schema, err := s.latest.Metadata.Schema()
	if err != nil {
		return nil, err
	}
	for _, r := range s.rewrites {
		t := s.task(r, schema)
		if t.Updates != "" { // no search would find them in it, but it is no use once the log is cut
			plan.Taint = append(plan.Taint, store.Taint{Ref: blob.Join(d.root, t.Updates), Subjects: r.file.taint})
		}
		spec, err := json.Marshal(t)
		if err != nil {
			return nil, err
		}
		plan.Tasks = append(plan.Tasks, store.Task{Path: s.scanner.Path(r.object.Location), Bytes: r.object.Size, Rows: r.Rows, Spec: spec, Succession: d.succession(t)})
	}
	floor, _, err := s.floor(ctx)
	if err != nil {
		return nil, err
	}
	if len(plan.Tasks) > 0 {
		floor = s.latest.Version + 2 // our commit names the files too
	}
	if plan.Loses = s.describeLoss(floor); len(plan.Loses) > 0 {
		plan.Notices = notices(s.latest)
	}
	if len(plan.Tasks) > 0 && slices.ContainsFunc(s.listed, func(o blob.Object) bool { return strings.Contains(o.Location, "/_symlink_format_manifest/") }) {
		plan.Notices = append(plan.Notices, manifestNotice)
	}
	plan.State, err = json.Marshal(planState{s.latest.Version, s.latest.Protocol, s.latest.Metadata, uuid.NewString()})
	return plan, err
}

// taints leaves out orphans: on record, one would no longer be taken for a write in flight.
func (s *survey) taints() (taints []store.Taint) {
	for _, location := range slices.Sorted(maps.Keys(s.files)) {
		if f := s.files[location]; len(f.taint) > 0 && f.described {
			taints = append(taints, store.Taint{Ref: location, Subjects: f.taint})
		} else if s.why == planning && f.described && f.gone && f.fresh {
			taints = append(taints, store.Taint{Ref: location}) // it may have held any of them
		}
	}
	return taints
}

func (s *survey) task(r rewrite, schema *txlog.Schema) task {
	t := task{Source: r.object, Add: *r.file.action, Rows: r.rows, Deleted: r.Edit.Drop, Hidden: r.hidden, Update: r.Update, Traces: r.Edit.Traces}
	t.Add.Stats, t.Measures = "", measuresLike(r.file.action, schema)
	rel, _ := blob.Rel(s.root, r.object.Location)
	folder, name := rel[:len(rel)-len(blob.Base(rel))], ourMark+uuid.NewString()+".parquet"
	if r.rows > int64(len(t.Deleted)+len(t.Hidden)) {
		t.Copy = folder + "part" + name
	}
	if len(r.Touched()) > 0 && s.latest.ChangeFeed() {
		t.Changes = "_change_data/" + folder + "cdc" + name
	}
	if len(r.Update.Rows()) > 0 && s.latest.ChangeFeed() {
		t.Updates = "_change_data/" + folder + "cdc-updated" + name
	}
	t.RowID, t.RowVersion = s.latest.RowColumns()
	t.Tags = maps.Clone(t.Add.Tags)
	maps.DeleteFunc(t.Tags, func(_ string, value *string) bool {
		return value != nil && s.scanner.Mentions().Search([]byte(*value)) != nil
	})
	return t
}
