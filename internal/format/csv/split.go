package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/format/text"
)

// Delimiters are those that a file may use.
const Delimiters = ",;\t|"

// splitter reads records as RFC 4180 has them. It is strict, since a misread quote would join
// somebody else's row to the one that is deleted.
type splitter struct {
	reader    *text.Reader
	delimiter byte
	header    []string // nil until it has been read

	// Of the last record: its first line, its bytes if it has several lines, and where each field ends.
	line   int
	joined []byte
	ends   []int
}

func records(r *text.Reader) text.Records { return (&splitter{reader: r}).next }

func (s *splitter) next() (raw []byte, isRow bool, err error) {
	raw, err = s.reader.Line()
	s.line = s.reader.Number
	content := trimEnding(raw)
	if err != nil || len(bytes.TrimLeft(content, " ")) == 0 {
		return raw, false, err
	}
	if s.delimiter == 0 {
		if declared, ok := bytes.CutPrefix(content, []byte("sep=")); ok && len(declared) == 1 && strings.Contains(Delimiters, string(declared)) {
			s.delimiter = declared[0]
			return raw, false, nil
		}
		s.delimiter = commonestDelimiter(content)
	}
	if raw, err = s.split(raw); err != nil {
		return nil, false, err
	}
	if s.header == nil {
		for i := range s.ends {
			s.header = append(s.header, strings.TrimSpace(string(s.field(raw, i))))
		}
		return raw, false, nil
	}
	if len(s.ends) != len(s.header) {
		return raw, true, format.Unreadablef(text.NotRows, "line %d has %d fields, and the header has %d", s.line, len(s.ends), len(s.header))
	}
	if s.reordersHeader(raw) {
		return nil, false, format.Unreadablef("split it into the files that it was joined from", "line %d is the header again, with its columns in another order", s.line)
	}
	return raw, true, nil
}

func (s *splitter) reordersHeader(raw []byte) (moved bool) {
	for i, name := range s.header {
		value := s.field(raw, i)
		if marked, ok := bytes.CutPrefix(value, []byte("\ufeff")); ok { // a joined file's own BOM
			value = bytes.Trim(marked, `"`)
		}
		field := string(bytes.TrimSpace(value))
		if field == "" || !slices.Contains(s.header, field) {
			return false
		}
		moved = moved || field != name
	}
	return moved
}

func trimEnding(line []byte) []byte { return bytes.TrimRight(line, "\r\n") }

func commonestDelimiter(header []byte) byte {
	var counts [256]int
	quoted := false
	for _, char := range header {
		if quoted = quoted != (char == '"'); !quoted {
			counts[char]++
		}
	}
	return slices.MaxFunc([]byte(Delimiters), func(a, b byte) int { return counts[a] - counts[b] })
}

// split finds the fields of the record that starts with a line, and returns the whole record.
func (s *splitter) split(raw []byte) (_ []byte, err error) {
	s.ends = s.ends[:0]
	for at, end := 0, len(trimEnding(raw)); ; at++ {
		if at < end && raw[at] == '"' {
			if raw, at, err = s.skipQuoted(raw, at+1); err != nil {
				return nil, err
			}
			if end = len(trimEnding(raw)); at < end && raw[at] != s.delimiter {
				return nil, format.Unreadablef(`write the file with each quote inside a field doubled ("") and not escaped (\"); in Spark, set the option escape to "`, "line %d has text after a closing quote", s.reader.Number)
			}
		}
		for ; at < end && raw[at] != s.delimiter; at++ {
			if raw[at] == '\r' {
				return nil, format.Unreadablef("save it with LF or CRLF line endings", "line %d has a carriage return that ends no line", s.reader.Number)
			}
		}
		if s.ends = append(s.ends, at); at >= end {
			return raw, s.refuseJoinedRows(raw)
		}
	}
}

// skipQuoted returns the position after a field's closing quote, and adds lines until there is one.
func (s *splitter) skipQuoted(raw []byte, at int) ([]byte, int, error) {
	for {
		if quote := bytes.IndexByte(raw[at:], '"'); quote >= 0 {
			if at += quote + 1; at == len(raw) || raw[at] != '"' {
				return raw, at, nil
			}
			at++
			continue
		}
		if at = len(raw); s.reader.Number == s.line {
			s.joined = append(s.joined[:0], raw...)
		}
		more, err := s.reader.Line()
		switch {
		case err != nil:
			return nil, 0, err
		case more == nil:
			return nil, 0, format.Unreadablef(text.NotRows, "a quote that opens at line %d never closes", s.line)
		case at+len(more) > text.MaxRecord:
			return nil, 0, text.TooLong(s.line)
		}
		s.joined = append(s.joined, more...)
		raw = s.joined
	}
}

// refuseJoinedRows catches a file that does not quote at all, in which two stray quotes enclose whole rows.
func (s *splitter) refuseJoinedRows(raw []byte) error {
	if s.reader.Number == s.line || len(s.header) < 2 {
		return nil
	}
	for line := range bytes.Lines(raw) {
		if bytes.Count(line, []byte{s.delimiter}) != len(s.header)-1 {
			return nil
		}
	}
	return format.Unreadablef("quote or remove the stray quotes", "lines %d to %d are either one row with a quoted field, or several rows", s.line, s.reader.Number)
}

// field returns a field of the last record, unquoted.
func (s *splitter) field(raw []byte, i int) []byte {
	value := raw[:s.ends[i]]
	if i > 0 {
		value = value[s.ends[i-1]+1:]
	}
	if len(value) == 0 || value[0] != '"' {
		return value
	}
	if value = value[1 : len(value)-1]; bytes.IndexByte(value, '"') < 0 {
		return value
	}
	return bytes.ReplaceAll(value, []byte(`""`), []byte(`"`))
}
