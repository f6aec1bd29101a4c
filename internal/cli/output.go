package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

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
