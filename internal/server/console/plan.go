package console

import (
	"slices"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/format"
)

// sampleRows is how many of a person's rows a plan shows for each dataset.
const sampleRows = 5

type planView struct {
	*engine.Plan
	Samples []sample
}

// sample is matched rows, as a table.
type sample struct {
	Dataset string
	Matched int64
	Columns []string
	Rows    [][]string
}

func viewOfPlan(plan *engine.Plan) *planView {
	shown := &planView{Plan: plan}
	for _, d := range plan.Datasets {
		if len(d.Sample) > 0 {
			shown.Samples = append(shown.Samples, sampleOf(d.Name, d.Rows, d.Sample))
		}
	}
	return shown
}

// shownCharacters keeps a blob from filling the page.
const shownCharacters = 300

// sampleOf has a column for every field, since the files of one dataset can differ.
func sampleOf(dataset string, matched int64, records []format.Record) sample {
	s := sample{Dataset: dataset, Matched: matched}
	for _, record := range records {
		for _, field := range record {
			if !slices.Contains(s.Columns, field.Name) {
				s.Columns = append(s.Columns, field.Name)
			}
		}
	}
	for _, record := range records {
		row := make([]string, len(s.Columns))
		for _, field := range record {
			row[slices.Index(s.Columns, field.Name)] = shorten(field.Value, shownCharacters)
		}
		s.Rows = append(s.Rows, row)
	}
	return s
}

func shorten(text string, most int) string {
	if characters := []rune(text); len(characters) > most {
		return string(characters[:most-1]) + "…"
	}
	return text
}
