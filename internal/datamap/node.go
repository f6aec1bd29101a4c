package datamap

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Error is a mistake in the map.
type Error struct {
	File    string
	Line    int
	Problem string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.File, e.Problem)
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Problem)
}

// reader takes values out of YAML nodes. It keeps the first mistake, and gives defaults after it.
type reader struct {
	file, dir string
	err       error
}

func (r *reader) failf(at *yaml.Node, problem string, args ...any) {
	if r.err == nil {
		r.err = &Error{r.file, at.Line, fmt.Sprintf(problem, args...)}
	}
}

type entry struct{ key, value *yaml.Node }

// entries returns a mapping's entries in order. A missing or null node has none.
func (r *reader) entries(node *yaml.Node, what string) (all []entry) {
	if node == nil || node.ShortTag() == "!!null" {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.failf(node, "%s must be a mapping of names to values", what)
		return nil
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if seen[key.Value] {
			r.failf(key, "%s has %q twice", what, key.Value)
		}
		if value.Kind == yaml.AliasNode {
			value = value.Alias
		}
		seen[key.Value], all = true, append(all, entry{key, value})
	}
	return all
}

// fields returns a mapping whose keys must be among those known.
func (r *reader) fields(node *yaml.Node, what string, known ...string) map[string]*yaml.Node {
	fields := map[string]*yaml.Node{}
	for _, e := range r.entries(node, what) {
		if !slices.Contains(known, e.key.Value) {
			r.failf(e.key, "unknown key %q in %s; the keys are %s", e.key.Value, what, strings.Join(known, ", "))
		}
		fields[e.key.Value] = e.value
	}
	return fields
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// text returns a scalar, with each ${NAME} replaced from the environment.
func (r *reader) text(node *yaml.Node, fallback string) string {
	if node == nil {
		return fallback
	}
	if node.Kind != yaml.ScalarNode || node.ShortTag() == "!!null" || node.Value == "" {
		r.failf(node, "expected a single value here")
	}
	text, err := Expand(node.Value)
	if err != nil {
		r.failf(node, "%v", err)
	}
	return text
}

// Expand replaces each ${NAME} from the environment, and fails if one is not set.
func Expand(text string) (expanded string, err error) {
	expanded = variable.ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[2 : len(reference)-1]
		value := os.Getenv(name)
		if value == "" && err == nil {
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return value
	})
	return expanded, err
}

func (r *reader) texts(node *yaml.Node) (all []string) {
	if node == nil {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		return []string{r.text(node, "")}
	}
	for _, item := range node.Content {
		all = append(all, r.text(item, ""))
	}
	return all
}

// choice returns one of the options; the first is the default.
func choice[T ~string](r *reader, node *yaml.Node, options ...T) T {
	chosen := T(r.text(node, string(options[0])))
	if node != nil && node.ShortTag() == "!!bool" { // which YAML lets be True or TRUE
		chosen = T(strings.ToLower(string(chosen)))
	}
	if !slices.Contains(options, chosen) {
		r.failf(node, "%q is not one of %v", chosen, options)
	}
	return chosen
}

func (r *reader) count(node *yaml.Node, fallback int64) int64 {
	n, err := strconv.ParseInt(strings.ReplaceAll(r.text(node, strconv.FormatInt(fallback, 10)), "_", ""), 10, 64)
	if err != nil || n < 0 {
		r.failf(node, "expected a whole number, such as %d", fallback)
	}
	return n
}

// hoursInYear allows for leap years.
const hoursInYear = 365*24 + 6

func (r *reader) duration(node *yaml.Node, fallback time.Duration) time.Duration {
	text := r.text(node, fallback.String())
	unit := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, unit = days+"h", 24
	} else if years, ok := strings.CutSuffix(text, "y"); ok {
		text, unit = years+"h", hoursInYear
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d*unit/unit != d {
		r.failf(node, "expected a duration, such as 7d, 12h, 30m or 6y")
	}
	return d * unit
}

// named returns the value of one key of a mapping, or nil.
func (r *reader) named(node *yaml.Node, name string) *yaml.Node {
	for _, e := range r.entries(node, name) {
		if e.key.Value == name {
			return e.value
		}
	}
	return nil
}
