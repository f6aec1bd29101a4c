package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/ops"
)

func keyList(d ops.MappedDataset) string {
	var keys []string
	for _, column := range slices.Sorted(maps.Keys(d.Keys)) {
		if kind := d.Keys[column]; kind != column {
			column += " (" + kind + ")"
		}
		keys = append(keys, column)
	}
	return list(keys)
}

// whereIs is relative to the working folder if it is below that.
func whereIs(d ops.MappedDataset) string {
	if d.Store != "" {
		return d.Store + ": " + d.Table
	}
	if here, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(here, d.Location); err == nil && filepath.IsLocal(rel) {
			return "./" + rel
		}
	}
	return d.Location
}

func (p *page) datasets(datasets []ops.MappedDataset) {
	p.row("DATASET", "MODE", "KEYS", "WHERE")
	for _, d := range datasets {
		p.row(d.Name, d.Mode, keyList(d), whereIs(d))
	}
}

func (p *page) overview(o ops.Overview) {
	p.row("DATASET", "MODE", "ACTION", "ROLE", "OWNER", "KEYS", "WINDOWS", "WHERE")
	for _, d := range o.Datasets {
		cells := []any{d.Name, d.Mode}
		for _, cell := range []string{d.Action, d.Role, d.Owner, keyList(d), list(d.Windows), whereIs(d)} {
			cells = append(cells, cmp.Or(cell, "-"))
		}
		p.row(cells...)
	}
	p.registers(o.Registers)
	var counts []string
	for _, mode := range ops.Modes {
		if n := o.Coverage[mode]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, mode))
		}
	}
	p.line("")
	p.line("Coverage of %s: %s.", count(len(o.Datasets), "dataset"), strings.Join(counts, ", "))
}
