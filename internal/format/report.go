package format

import (
	"cmp"
	"slices"

	"github.com/expunge-dev/expunge/internal/match"
)

// Report is what a scan found in one file.
type Report struct {
	Rows int64
	// Present says, for each key of the query, whether the file has that column.
	// A file with no rows and no schema, such as an empty text file, has them all.
	Present []bool
	// Matches are the rows that hold somebody sought, ascending, one for each row.
	Matches []Match
	// Traces are the places outside those rows that hold somebody sought.
	Traces []Trace
	// Checked and Unchecked are the coverage: places that were searched, and places that
	// the file has and this scan could not search.
	Checked, Unchecked []Place
}

// Match is a row that holds somebody sought.
type Match struct {
	Row      int64
	Subjects []match.Subject
	// Shared is set when every key that matched is in a list or map, and somebody else is named:
	// in another element of it by a key of any kind, or anywhere by a kind that the person is known by.
	Shared bool
	// Elements are, for a shared row, those that are somebody's who is sought.
	Elements []Element
}

// Place is a part of a file or table where a value can be. Evidence uses its text.
type Place string

// The places in data files.
const (
	KeyColumns   Place = "key columns"
	Dictionary   Place = "dictionaries"
	Statistics   Place = "statistics" // of chunks and of pages
	PageIndex    Place = "page indexes"
	Truncated    Place = "truncated bounds"
	BloomFilter  Place = "bloom filters"
	FileMetadata Place = "key-value metadata"
	OtherColumns Place = "other columns"
	OtherBytes   Place = "other bytes" // that belong to no value: headers, padding, gaps
)

// Trace is somebody's identifier in a place other than a matched row.
type Trace struct {
	Place Place
	// Name is the column, or the metadata key.
	Name     string
	Subjects []match.Subject
	// Stuck is set when a rewrite cannot safely remove the trace, and says why.
	Stuck string
	// Kind is set where the trace is an identifier of that kind, and may only describe a key's values.
	Kind string
}

// InOtherColumn is the trace of people in a row that no key gives to them.
func InOtherColumn(column string, subjects []match.Subject) Trace {
	return Trace{Place: OtherColumns, Name: column, Subjects: subjects, Stuck: "their identifier is in a row that no key gives to them"}
}

// Collector builds a Report from hits that arrive column by column, in any order of rows.
// It is not safe for concurrent use.
type Collector struct {
	report Report
}

// NewCollector starts the report of a scan.
func NewCollector(query Query) *Collector {
	c := &Collector{Report{Present: make([]bool, len(query.Keys))}}
	if query.byParts != nil {
		c.report.Matches, c.report.Traces = slices.Clone(query.byParts.Matches), slices.Clone(query.byParts.Traces)
	}
	return c
}

// Present records that the file has the query's key at that index.
func (c *Collector) Present(key int) { c.report.Present[key] = true }

// Row records a hit in a key column. listed says that it may be in a list or map, and leaves it
// to Search to judge whether the row is shared.
func (c *Collector) Row(row int64, column string, hit *match.Hit, listed bool) {
	if hit.Doubt != "" {
		c.Trace(Trace{Place: KeyColumns, Name: column, Subjects: hit.Subjects, Stuck: hit.Doubt})
		return
	}
	c.report.Matches = append(c.report.Matches, Match{Row: row, Subjects: hit.Subjects, Shared: listed})
}

// Trace records a trace, merging it with others of its place and name.
func (c *Collector) Trace(trace Trace) {
	for i, known := range c.report.Traces {
		if known.Place == trace.Place && known.Name == trace.Name && known.Stuck == trace.Stuck && known.Kind == trace.Kind {
			for _, subject := range trace.Subjects {
				if at, found := slices.BinarySearch(known.Subjects, subject); !found {
					known.Subjects = slices.Insert(known.Subjects, at, subject)
				}
			}
			c.report.Traces[i] = known
			return
		}
	}
	trace.Subjects = match.Union(trace.Subjects)
	c.report.Traces = append(c.report.Traces, trace)
}

// Unreported returns those of the subjects who have no row or trace so far.
func (c *Collector) Unreported(subjects []match.Subject) []match.Subject {
	if len(subjects) == 0 {
		return nil
	}
	reported := map[match.Subject]bool{}
	note := func(subjects []match.Subject) {
		for _, subject := range subjects {
			reported[subject] = true
		}
	}
	for _, m := range c.report.Matches {
		note(m.Subjects)
	}
	for _, trace := range c.report.Traces {
		note(trace.Subjects)
	}
	return slices.DeleteFunc(match.Union(subjects), func(subject match.Subject) bool { return reported[subject] })
}

// Checked records that places were searched.
func (c *Collector) Checked(places ...Place) { c.report.Checked = addPlaces(c.report.Checked, places) }

// Unchecked records that the file has places that could not be searched.
func (c *Collector) Unchecked(places ...Place) {
	c.report.Unchecked = addPlaces(c.report.Unchecked, places)
}

func addPlaces(known, places []Place) []Place {
	for _, place := range places {
		if !slices.Contains(known, place) {
			known = append(known, place)
		}
	}
	return known
}

// Report finishes the report of a file with that many rows.
func (c *Collector) Report(rows int64) *Report {
	hits := c.report.Matches
	slices.SortStableFunc(hits, func(a, b Match) int { return cmp.Compare(a.Row, b.Row) })
	merged := hits[:0]
	for _, hit := range hits {
		if last := len(merged) - 1; last >= 0 && merged[last].Row == hit.Row {
			merged[last].Subjects = match.Union(merged[last].Subjects, hit.Subjects)
			merged[last].Shared = merged[last].Shared && hit.Shared
			continue
		}
		merged = append(merged, hit)
	}
	c.report.Rows, c.report.Matches = rows, merged
	return &c.report
}
