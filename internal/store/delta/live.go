package delta

import (
	"context"
	"slices"

	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store/scan"
)

// rewrite is a live file that must be replaced.
type rewrite struct {
	object blob.Object
	file   *tableFile
	rows   int64
	hidden []int64
	scan.Removal
}

// addLive records a file that queries read.
func (s *survey) addLive(ctx context.Context, object blob.Object, f *tableFile, e examined) {
	report := s.labelled(e.report)
	s.findings.Rows += report.Rows
	if f.action.Vector != nil {
		s.findings.Rows -= f.action.Vector.Cardinality
		s.findings.Coverage.Check(placeHiddenRows)
	}
	s.requireKeys(object, e)
	hide(report, e.hidden)
	// Only a new file can have a new name and new statistics.
	if others := without(f.mentions, everybodyIn(report)); len(others) > 0 {
		report.Traces = append(report.Traces, format.Trace{Place: placeLog, Name: "its statistics or path", Subjects: others})
	}
	removal := s.scanner.Record(&s.findings, object, report, true)
	f.taint = everybodyIn(report)
	if removal.Empty() {
		return
	}
	if s.outside(f.location) {
		s.blockOutside(f, f.taint)
		return
	}
	if named := s.inFolders(f); len(named) > 0 && report.Rows > int64(len(removal.Edit.Drop)+len(e.hidden)) {
		s.block(f.location, named, "its partition or folder names them, but it has rows that are not theirs", "add that partition column to the dataset's keys, or update those rows")
		if len(removal.Touched()) == 0 {
			return
		}
	}
	removal.Update.Replacements = s.scans.replacements(object)
	s.rewrites = append(s.rewrites, rewrite{object, f, report.Rows, e.hidden, removal})
	shown := len(s.findings.Sample)
	if err := s.scanner.Sample(ctx, &s.findings, object, removal.Touched()); err != nil {
		s.fail(f.location, err)
	}
	s.asTableRows(f, s.findings.Sample[shown:])
	for _, record := range s.findings.Sample[shown:] {
		for i := range record {
			record[i].Name = s.keys.label(record[i].Name)
		}
	}
}

// hide turns the matches that are behind a deletion vector into a trace.
func hide(report *format.Report, hidden []int64) {
	if len(hidden) == 0 {
		return
	}
	var subjects []match.Subject
	report.Matches = slices.DeleteFunc(slices.Clone(report.Matches), func(m format.Match) bool {
		if !scan.Among(hidden, m.Row) {
			return false
		}
		subjects = append(subjects, m.Subjects...)
		return true
	})
	if subjects != nil {
		report.Traces = append(report.Traces, format.Trace{Place: placeHiddenRows, Subjects: match.Union(subjects)})
	}
}

// inFolders returns those whom a copy of the file would name just as the file does.
func (s *survey) inFolders(f *tableFile) []match.Subject {
	named := s.scanner.Named(blob.Dir(f.location))
	for _, value := range f.action.PartitionValues {
		if value != nil {
			named = append(named, s.scanner.Mentions().Search([]byte(*value))...)
		}
	}
	return match.Union(named)
}
