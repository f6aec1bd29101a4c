package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/store"
)

// show prints a result: as JSON if that was asked for, and otherwise as text writes it.
func (a *app) show(result any, text func(*page)) error {
	if a.json {
		return a.printJSON(result)
	}
	return write(a.stdout, text)
}

func (a *app) printJSON(result any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// hint names the next step.
func (a *app) hint(text string, args ...any) {
	if !a.quiet && !a.json && !a.touring {
		fmt.Fprintln(a.stderr, printable(fmt.Sprintf(text, args...)))
	}
}

// confirm returns nil if the user agrees, or has agreed with --yes.
func (a *app) confirm(ctx context.Context, question string) error {
	if a.yes {
		return nil
	}
	fmt.Fprintf(a.stderr, "%s Type yes to go ahead: ", question)
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is an answer
		answered <- answer
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(a.stderr)
		return errDeclined
	case answer := <-answered:
		if answer == "" {
			fmt.Fprintln(a.stderr)
			return usagef("nobody is there to confirm, so nothing was changed; add --yes")
		}
		if !slices.Contains([]string{"yes", "y"}, strings.ToLower(strings.TrimSpace(answer))) {
			return errDeclined
		}
		return nil
	}
}

var errDeclined = errors.New("not confirmed, so nothing was changed")

// page writes lines, and aligns rows that follow each other.
type page struct{ columns *tabwriter.Writer }

func write(w io.Writer, text func(*page)) error {
	buffer := bufio.NewWriter(w)
	p := &page{tabwriter.NewWriter(buffer, 0, 0, 2, ' ', 0)}
	text(p)
	return errors.Join(p.columns.Flush(), buffer.Flush())
}

func (p *page) line(text string, args ...any) { p.row(fmt.Sprintf(text, args...)) }

func (p *page) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = printable(fmt.Sprint(cell))
	}
	fmt.Fprintln(p.columns, strings.TrimRight(strings.Join(texts, "\t"), "\t"))
}

func (p *page) obstacles(dataset string, obstacles []store.Obstacle) {
	for _, o := range obstacles {
		verdict := "blocked"
		if o.Failed {
			verdict = "failed"
		} else if !o.Until.IsZero() {
			verdict = "waiting until " + moment(o.Until)
		}
		p.line("%s: %s: %s", dataset, verdict, o.Error())
		if o.Remedy != "" {
			p.line("  → %s", o.Remedy)
		}
	}
}

func (p *page) residuals(dataset string, residuals []store.Residual) {
	for _, r := range residuals {
		remains := "remains"
		if !r.Until.IsZero() {
			remains += " until " + moment(r.Until)
		}
		if r.Owner != "" {
			remains += ", with " + r.Owner
		}
		p.line("%s: %s: %s: %s", dataset, remains, r.What, r.Why)
	}
}

// printable keeps what is in users' files and names from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		default:
			return r
		}
	}, text)
}

func count[N int | int64](n N, singular string) string { return ops.Count(n, singular) }

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format("2006-01-02 15:04:05Z")
}

func list[S ~string](items []S) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, ", ")
}

// some lists the first few items, and counts the rest.
func some(items []string) string {
	const shown = 3
	if len(items) <= shown {
		return list(items)
	}
	return list(items[:shown]) + " and " + humanize.Comma(int64(len(items)-shown)) + " more"
}

// tally is what became of a person's rows in a dataset.
type tally struct {
	removed, anonymized, retained int64
	keyDestroyed                  bool
}

func (t tally) String() string {
	if t.keyDestroyed {
		return "key destroyed"
	}
	var parts []string
	for i, rows := range []int64{t.removed, t.anonymized, t.retained} {
		if rows > 0 {
			parts = append(parts, humanize.Comma(rows)+[...]string{" removed", " anonymized", " retained"}[i])
		}
	}
	return cmp.Or(list(parts), "none")
}
