package cli

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/expunge-dev/expunge/internal/ops"
)

func (p *page) mermaid(o ops.Overview) {
	ids := make(map[string]string, len(o.Datasets))
	p.line("flowchart LR")
	for i, d := range o.Datasets {
		ids[d.Name] = fmt.Sprint("d", i)
		lines := []string{d.Name, d.Role + ", " + d.Mode, d.Action, keyList(d), d.Owner, list(d.Windows)}
		if d.Gap != nil {
			lines = append(lines, d.Gap.Cause)
		}
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
		for at, line := range lines {
			lines[at] = mermaidText(line)
		}
		p.line(`  %s["%s"]:::%s`, ids[d.Name], strings.Join(lines, "<br>"), d.Mode)
	}
	for _, d := range o.Datasets {
		for _, source := range d.Upstream {
			p.line("  %s --> %s", ids[source], ids[d.Name])
		}
		for _, parent := range d.References {
			p.line("  %s -. foreign key .-> %s", ids[d.Name], ids[parent])
		}
	}
	p.line("  classDef gap stroke:#c00,stroke-width:3px")
	p.line("  classDef proposed stroke:#c80,stroke-width:3px")
	p.line("  classDef residual,anonymous stroke-dasharray:4")
}

// mermaidText writes as an entity whatever Mermaid could take for syntax, HTML, Markdown or a formula.
func mermaidText(text string) string {
	var escaped strings.Builder
	for _, r := range printable(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,./-()", r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "#%d;", r)
		}
	}
	return escaped.String()
}
