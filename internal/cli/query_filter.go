package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/expunge-dev/expunge/internal/ops"
)

// filtering is the flags that choose rows. Each is a list, so that one which is repeated or empty is noticed.
type filtering struct {
	where, from      []string
	earliest, latest []string
	// lines has the line of each filter of a file.
	lines []int
}

func (f *filtering) declare(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.where, "where", nil, "the filter")
	flags.StringArrayVar(&f.from, "from", nil, "a file with one filter a line, or - for standard input, which keeps literals out of shell history")
	flags.StringArrayVar(&f.earliest, "min-timestamp", nil, "only rows from this time on, as 2026-01-31T12:00:00Z or milliseconds from 1970")
	flags.StringArrayVar(&f.latest, "max-timestamp", nil, "only rows up to and including this time")
}

func (a *app) filtering(f *filtering, dataset string) (in ops.Filtering, err error) {
	in = ops.Filtering{Dataset: dataset, Filters: f.where, Earliest: only(f.earliest), Latest: only(f.latest)}
	switch {
	case len(f.where) > 1:
		err = usagef("give --where once, and join conditions with `and` or `or`")
	case len(f.where)+len(f.from) != 1:
		err = usagef("give either --where FILTER or one --from FILE")
	case len(f.earliest) > 1:
		err = usagef("give --min-timestamp once")
	case len(f.latest) > 1:
		err = usagef("give --max-timestamp once")
	case f.from != nil:
		in.Filters, f.lines, err = a.readFilters(f.from[0])
	}
	return in, err
}

func only(given []string) *string {
	if given == nil {
		return nil
	}
	return &given[0]
}

// explain names the line of a filter that is at fault.
func (f *filtering) explain(err error) error {
	if problem := ops.Explain(err); problem.Filter != nil && problem.Filter.Index < len(f.lines) {
		return fmt.Errorf("line %d: %w", f.lines[problem.Filter.Index], problem)
	}
	return err
}

// readFilters passes over blank lines, and those that start with #. It also returns each filter's line.
func (a *app) readFilters(name string) (filters []string, lines []int, err error) {
	in := a.stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, nil, usagef("cannot open the file of filters: %w", errors.Unwrap(err))
		}
		defer file.Close()
		in = file
	}
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), ops.MaxFilterBytes+1))
	if err != nil {
		return nil, nil, usagef("cannot read the file of filters: %w", err)
	}
	if len(content) > ops.MaxFilterBytes {
		return nil, nil, usagef("the file of filters is larger than %d MiB; split it", ops.MaxFilterBytes>>20)
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)), "\n") {
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
			filters, lines = append(filters, line), append(lines, i+1)
		}
	}
	if filters == nil {
		return nil, nil, usagef("the file has no filter; write one on each line")
	}
	return filters, lines, nil
}
