package lineage

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/testenv"
)

func TestPublicEventsGiveTheSameGraphThroughAnInbox(t *testing.T) {
	for _, folder := range []string{"airflow", "spark_bigquery", "spark_column_lineage", "dbt_partial"} {
		path, dir, inbox := testenv.Corpus(t, "openlineage", folder), t.TempDir(), &Inbox{}
		files, _ := filepath.Glob(filepath.Join(path, "*.json*"))
		nested, _ := filepath.Glob(filepath.Join(path, "*", "*.json*"))
		for _, file := range append(files, nested...) {
			text, _ := os.ReadFile(file)
			for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
				var posted json.RawMessage
				if err := decoder.Decode(&posted); err != nil {
					t.Fatal(err)
				}
				events, err := Reduce(posted)
				if err == nil {
					_, err = inbox.Keep(dir, events, time.Now())
				}
				if err != nil {
					t.Fatal(err)
				}
			}
		}
		want, got := New(), New()
		if wantErr, gotErr := want.ReadEvents(path), got.ReadEvents(dir); wantErr != nil || gotErr != nil || edges(got) != edges(want) {
			t.Fatalf("%s gave %v%s\nwant %v%s", folder, gotErr, edges(got), wantErr, edges(want))
		}
		for i, d := range want.Datasets() {
			if other := got.Datasets()[i]; !reflect.DeepEqual([]any{d.Columns, d.Tables, d.Locations, d.Writers, d.View}, []any{other.Columns, other.Tables, other.Locations, other.Writers, other.View}) {
				t.Errorf("%s gave %+v, want %+v", folder, other, d)
			}
		}
	}
}

func TestOldRunsAreForgottenAndTheirLineageIsNot(t *testing.T) {
	dir, inbox := t.TempDir(), &Inbox{}
	events, _ := Reduce([]byte(`{"run": {"runId": "1"}, "inputs": [{"namespace": "n", "name": "a"}], "outputs": [{"namespace": "n", "name": "b"}]}`))
	if _, err := inbox.Keep(dir, events, time.Now()); err != nil {
		t.Fatal(err)
	}
	_, _ = inbox.Keep(dir, nil, time.Now().Add(2*runLasts))
	runs, _ := os.ReadDir(filepath.Join(dir, runsFolder))
	if g := New(); g.ReadEvents(dir) != nil || edges(g) != "\nn/a -> n/b" || len(runs) > 0 {
		t.Errorf("got %q, with %d runs", edges(g), len(runs))
	}
}
