package lineage

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Reduced is an event with only what the graph uses. The rest, such as a query's text, may name people.
type Reduced struct {
	run string
	// content is the same for each run of a job that does the same. It is nil if no dataset is named.
	content []byte
}

// Reduce checks one event, or an array of them. Its errors repeat no value.
func Reduce(text []byte) ([]Reduced, error) {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	events := make([]event, 1)
	var into any = &events[0]
	if bytes.HasPrefix(text, []byte("[")) {
		into = &events
	}
	if err := json.Unmarshal(text, into, lenient); err != nil {
		return nil, faultAt("the body", text, 0, err, "nothing was taken", "send OpenLineage events as JSON")
	}
	reduced := make([]Reduced, len(events))
	for i, e := range events {
		// One that could not be read back would leave the scope unknown, and hold every request open.
		err := New().addEvent(&e)
		reduced[i].run, e.Run.ID, e.EventType, e.EventTime = e.Run.ID, "", "", ""
		if err == nil && (len(e.Inputs)+len(e.Outputs)+len(e.Job.Facets.Lineage.Entries) > 0 || e.Dataset != nil) {
			reduced[i].content, err = encode(e)
		}
		if err != nil {
			return nil, fmt.Errorf("event %d: %w; nothing was taken", i+1, err)
		}
	}
	return reduced, nil
}

// password is the part of a URL that Canonical drops.
var password = regexp.MustCompile(`("[^":/]*://)[^"/\\]*:[^"/\\]*@`)

func encode(e event) ([]byte, error) {
	content, err := json.Marshal(e, json.Deterministic(true), json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true))
	return password.ReplaceAll(content, []byte("$1")), err
}

// asRun returns the contents of some events as a file in which they are one run.
func asRun(id string, contents [][]byte) (file []byte, err error) {
	for _, content := range contents {
		var e event
		if err := json.Unmarshal(content, &e); err != nil {
			return nil, err
		}
		e.Run.ID = id
		if content, err = encode(e); err != nil {
			return nil, err
		}
		file = append(append(file, content...), '\n')
	}
	return file, nil
}
