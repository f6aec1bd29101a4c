package evidence

import (
	"encoding/csv"
	"io"
	"regexp"
)

// formula is where a spreadsheet could start one: at a cell's start, or where it parts cells by another sign than a comma.
var formula = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[-=+@＝＋－＠])`)

// Sheet writes CSV that a spreadsheet opens as it is, and in which it finds no formula.
type Sheet struct{ csv *csv.Writer }

// NewSheet writes the names of the columns.
func NewSheet(w io.Writer, columns ...string) Sheet {
	s := Sheet{csv.NewWriter(w)}
	s.csv.UseCRLF = true
	s.Add(append([]string{"\ufeff" + columns[0]}, columns[1:]...)...) // without which Excel does not read UTF-8
	return s
}

// Add writes a row. Flush reports any error.
func (s Sheet) Add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = formula.ReplaceAllString(cell, "$1'$2")
	}
	_ = s.csv.Write(row)
}

// Flush writes what is buffered.
func (s Sheet) Flush() error {
	s.csv.Flush()
	return s.csv.Error()
}
