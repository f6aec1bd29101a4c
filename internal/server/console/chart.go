package console

import (
	"fmt"
	"math"
)

// chart is columns over time. Its measures are percentages, so that it fills any width while its text keeps its size.
type chart struct {
	// Summary says in words what it shows.
	Summary string
	Ticks   []tick
	Columns []column
	// First and Last label the ends of its time.
	First, Last string
}

type tick struct{ Y, Label string }

type column struct {
	Title, Class string
	X, Width     string
	// Peak is drawn faintly behind Value.
	Value, Peak bar
	// Limit, if set, is the height of a line that runs From and To the neighbours.
	Limit, From, To string
}

type bar struct{ Y, Height string }

// point is what one column is drawn from. One without a title is a gap.
type point struct {
	title, class       string
	value, peak, limit float64
}

// drawColumns keeps room for at least slots of them, so that a few are not drawn as slabs. They end at the right.
func drawColumns(points []point, slots int, unit func(float64) string) *chart {
	highest := 0.0
	for _, p := range points {
		highest = max(highest, p.value, p.peak, p.limit)
	}
	step := roundUp(highest / 4)
	steps := max(1, math.Ceil(highest/step))
	top, c := step*steps, &chart{}
	barOf := func(value float64) bar {
		height := value / top
		if value > 0 {
			height = max(height, 0.012) // so that a small one differs from none
		}
		return bar{proportion(1 - height), proportion(height)}
	}
	for i := 0.0; i <= steps; i++ {
		c.Ticks = append(c.Ticks, tick{proportion(1 - i/steps), unit(i * step)})
	}
	slots = max(slots, len(points))
	width := 1 / float64(slots)
	for i, p := range points {
		if p.title == "" {
			continue
		}
		left := width * float64(slots-len(points)+i)
		drawn := column{Title: p.title, Class: p.class, X: proportion(left + width*0.18), Width: proportion(width * 0.64), Value: barOf(p.value), Peak: barOf(p.peak), From: proportion(left), To: proportion(left + width)}
		if p.limit > 0 {
			drawn.Limit = proportion(1 - p.limit/top)
		}
		c.Columns = append(c.Columns, drawn)
	}
	return c
}

func proportion(x float64) string { return fmt.Sprintf("%.2f%%", 100*x) }

// roundUp returns 1, 2 or 5 times a power of ten.
func roundUp(x float64) float64 {
	if x <= 0 {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= x {
			return factor * power
		}
	}
	return 10 * power
}
