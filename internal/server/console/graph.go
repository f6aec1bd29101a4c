package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/ops"
)

// The measures of the graph, in pixels.
const (
	nodeWidth, nodeHeight = 192, 48
	columnGap, rowGap     = 56, 12
	// bendHeight is the room that an edge takes in a column which it only passes through.
	bendHeight     = 6
	nameCharacters = 21
)

// graph is the lineage, drawn from left to right.
type graph struct {
	Width, Height int
	Nodes         []*node
	Edges         []edge
	// Loose are the datasets that no edge touches.
	Loose []*node
}

// node is a dataset, or else a bend in an edge.
type node struct {
	*ops.MappedDataset
	X, Y int

	column int
	// parents are in the column before. neighbours are all that it has an edge with.
	parents, neighbours []*node
}

// Label keeps the end of a long name, which is the part that differs.
func (n *node) Label() string {
	if name := []rune(n.Name); len(name) > nameCharacters {
		return "…" + string(name[len(name)-nameCharacters+1:])
	}
	return n.Name
}

func (n *node) height() int {
	if n.MappedDataset == nil {
		return bendHeight
	}
	return nodeHeight
}

func (n *node) middle() int { return n.Y + n.height()/2 }

type edge struct {
	// Refers is set for a foreign key.
	Refers bool
	stops  []*node
}

// Path runs level through a column, and curves between two.
func (e edge) Path() string {
	var path strings.Builder
	x, y := e.stops[0].X+nodeWidth, e.stops[0].middle()
	fmt.Fprintf(&path, "M%d %d", x, y)
	for _, n := range e.stops[1:] {
		fmt.Fprintf(&path, "C%d %d %d %d %d %d", x+columnGap/2, y, n.X-columnGap/2, n.middle(), n.X, n.middle())
		if x, y = n.X+nodeWidth, n.middle(); n.MappedDataset == nil {
			fmt.Fprintf(&path, "H%d", x)
		}
	}
	return path.String()
}

// layOut puts each dataset to the right of all that it is made from, and each connected part below the last.
func layOut(datasets []ops.MappedDataset) (g graph) {
	nodes := map[string]*node{}
	for i := range datasets {
		nodes[datasets[i].Name] = &node{MappedDataset: &datasets[i]}
	}
	entered := map[*node]bool{}
	var enter func(*node)
	enter = func(n *node) { // an edge that closes a cycle finds its source entered, and runs backwards
		entered[n] = true
		for _, name := range slices.Concat(n.Upstream, n.References) {
			if source := nodes[name]; source != nil && source != n {
				if !entered[source] {
					enter(source)
				}
				n.column = max(n.column, source.column+1)
			}
		}
	}
	for _, d := range datasets {
		if n := nodes[d.Name]; !entered[n] {
			enter(n)
		}
	}
	for _, d := range datasets {
		for i, name := range slices.Concat(d.Upstream, d.References) {
			if source := nodes[name]; source != nil && name != d.Name {
				g.Edges = append(g.Edges, edge{i >= len(d.Upstream), connect(source, nodes[d.Name])})
			}
		}
	}
	placed := map[*node]bool{}
	for _, d := range datasets {
		if n := nodes[d.Name]; len(n.neighbours) == 0 {
			g.Loose = append(g.Loose, n)
		} else if !placed[n] {
			g.place(reach(n, placed))
		}
	}
	return g
}

// connect returns the stops of an edge, with a bend in each column between its ends.
func connect(from, to *node) []*node {
	stops := []*node{from}
	for column := from.column + 1; column < to.column; column++ {
		stops = append(stops, &node{column: column})
	}
	stops = append(stops, to)
	for i, n := range stops[1:] {
		before := stops[i]
		if n.neighbours, before.neighbours = append(n.neighbours, before), append(before.neighbours, n); before.column < n.column {
			n.parents = append(n.parents, before)
		}
	}
	return stops
}

func reach(start *node, seen map[*node]bool) []*node {
	part := []*node{start}
	seen[start] = true
	for i := 0; i < len(part); i++ {
		for _, n := range part[i].neighbours {
			if !seen[n] {
				seen[n], part = true, append(part, n)
			}
		}
	}
	return part
}

// place puts each node as near to level with its parents as those above it allow.
func (g *graph) place(part []*node) {
	top := g.Height
	if top > 0 {
		top += 2 * rowGap
	}
	var columns [][]*node
	for _, n := range part {
		for len(columns) <= n.column {
			columns = append(columns, nil)
		}
		columns[n.column] = append(columns[n.column], n)
	}
	for _, column := range columns {
		for _, n := range column {
			sum := 0
			for _, parent := range n.parents {
				sum += parent.middle()
			}
			n.Y = sum/max(1, len(n.parents)) - n.height()/2
		}
		slices.SortStableFunc(column, func(a, b *node) int { return cmp.Compare(a.middle(), b.middle()) })
		free := top
		for _, n := range column {
			n.X, n.Y = n.column*(nodeWidth+columnGap), max(n.Y, free)
			free, g.Width, g.Height = n.Y+n.height()+rowGap, max(g.Width, n.X+nodeWidth), max(g.Height, n.Y+n.height())
			if n.MappedDataset != nil {
				g.Nodes = append(g.Nodes, n)
			}
		}
	}
}
