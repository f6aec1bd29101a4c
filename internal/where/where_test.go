package where

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/expunge-dev/expunge/internal/testenv/fuzztest"
)

func bound(t testing.TB, text string, typ Type) (*Filter, error) {
	t.Helper()
	f, err := Parse(text)
	if err != nil {
		return nil, err
	}
	columns := slices.Clone(f.Columns)
	for i := range columns {
		columns[i].Types, columns[i].Traceable = []Type{typ}, true
	}
	return f, f.Bind(columns)
}

func TestShapesHaveNoLiterals(t *testing.T) {
	for text, shape := range map[string]string{
		`user_id == "abc"`: `user_id == ?`,
		`tenant_id == 42 AND (status == "inactive" or deleted_at == null)`: `tenant_id == ? and (status == ? or deleted_at == NULL)`,
		`payload.user_id==123`:                      `payload.user_id == ?`,
		`field_id#10 == "123" or field_id#6 == 123`: `field_id#10 == ? or field_id#6 == ?`,
		"not `a.b`.in NOT IN ('x',-1.5e3,\ttrue)":   "not `a.b`.in not in (?, ?, ?)",
		`date >= DATE "2026-01-31"`:                 `date >= DATE ?`,
	} {
		if f, err := Parse(text); err != nil || fmt.Sprintf("%#v", f) != shape {
			t.Errorf("%s: got %v, %v", text, f, err)
		}
	}
}

func TestErrorsPointAtThePlaceAndHideLiterals(t *testing.T) {
	// ‸ marks the place.
	for _, c := range []struct {
		text    string
		typ     Type
		problem string
	}{
		{`‸`, Anything, "expected a column's name"},
		{`a ‸= "secret"`, Anything, "write =="},
		{`a == ‸secret`, Anything, "in quotes"},
		{`a == ‸"secret`, Anything, "no closing quote"},
		{`a == secret‸-secret`, Anything, "no meaning"},
		{`a == ‸“secret”`, Anything, "curly quote"},
		{`a == ‸"secret\q"`, Anything, "backslash"},
		{`a == "secret" ‸&& b == 1`, Anything, "write and"},
		{`a ‸is null`, Anything, "== NULL"},
		{`é == "é" and (b == 1‸`, Anything, "closing parenthesis"},
		{`a in ("secret", ‸NULL)`, Anything, "cannot have NULL"},
		{`a in (‸)`, Anything, "expected a value"},
		{`‸field_id#0 == 1`, Anything, "positive"},
		{`a == ‸DATE "2026-02-30"`, Anything, "a date is written"},
		{`a == ‸1e99999`, Anything, "too large"},
		{`a == 1 or a == ‸"secret"`, Integers, "a holds whole numbers, and this is a string"},
		{`a > ‸1.5`, Integers, "a fraction"},
		{`a == ‸42`, Strings, "this is a number"},
		{`a == ‸"2026-01-31"`, Dates, "write DATE"},
		{`a < ‸DATE "2026-01-31"`, Timestamps, "write TIMESTAMP"},
		{`a == ‸"secret"`, UUIDs, "hexadecimal"},
		{`a == ‸1`, Booleans, "true or false"},
		{strings.Repeat("(", MaxNesting) + "‸(a == 1", Anything, "nested at most 64"},
		{strings.Repeat(" ", MaxLength) + "‸a", Anything, "at most 65536 characters"},
	} {
		before, after, _ := strings.Cut(c.text, "‸")
		_, err := bound(t, before+after, c.typ)
		fault, ok := errors.AsType[*Error](err)
		if !ok || fault.Position != utf8.RuneCountInString(before)+1 || !strings.Contains(fault.Problem, c.problem) || strings.Contains(fault.Error()+fault.Excerpt, "secret") {
			t.Errorf("%.80s: got %#v", c.text, err)
		}
	}
}

func TestWhatMatches(t *testing.T) {
	number := func(text string) Value { return Number([]byte(text)) }
	for _, c := range []struct {
		text string
		typ  Type
		row  []Value
		want bool
	}{
		{`a == 9007199254740993`, Integers, []Value{Int(1 << 53)}, false},
		{`a > 1e-30`, Decimals, []Value{number("0.0000000000000000000000000000011")}, true},
		{`a == 0.1`, Singles, []Value{Float(float64(float32(0.1)), 32)}, true},
		{`a == 0.1`, Doubles, []Value{Float(float64(float32(0.1)), 64)}, false},
		{`a <= 0.1 and a >= 0.1000000001`, Singles, []Value{Float(float64(float32(0.1)), 32)}, true},
		{`a > 1e999`, Doubles, []Value{Float(math.NaN(), 64)}, true},
		{`a != 1`, Integers, nil, false},
		{`not (a == 1)`, Integers, nil, false},
		{`not (a < NULL)`, Integers, []Value{Int(1)}, false},
		{`a == NULL or a == 1`, Integers, nil, true},
		{`a > 5 and a < 3`, Integers, []Value{Int(0), Int(9)}, true},
		{`a != 1`, Integers, []Value{Int(1), Int(2)}, false},
		{`a == 42`, Anything, []Value{Untyped([]byte("042"))}, true},
		{`a == "42"`, Anything, []Value{Untyped([]byte("042"))}, false},
		{`a != 42`, Anything, []Value{Untyped([]byte("n/a"))}, false},
		{`a == 42 or a != 42`, Anything, []Value{LooseString([]byte("42"))}, false},
		{`a in (1, "x")`, Anything, []Value{LooseString([]byte("x"))}, true},
		{`a == "\u00e9\""`, Strings, []Value{Text([]byte(`é"`))}, true},
		{`a == "0123ABCD-0000-0000-0000-000000000001"`, UUIDs, []Value{Text([]byte("\x01\x23\xab\xcd" + strings.Repeat("\x00", 11) + "\x01"))}, true},
		{`a == TIMESTAMP "1969-12-31 23:59:59.999"`, Timestamps, []Value{Instant(-1, time.Millisecond)}, true},
	} {
		f, err := bound(t, c.text, c.typ)
		if err != nil {
			t.Fatal(err)
		}
		tester := NewSet([]*Filter{f}).NewTester()
		if tester.Row[0] = c.row; (len(tester.Test()) > 0) != c.want {
			t.Errorf("%s: want %t", c.text, c.want)
		}
	}
}

func TestOnlyAValueThatSufficesIsBanned(t *testing.T) {
	for text, want := range map[string]string{
		`a == "x" or (b in (1, 2.0) or c > 3)`: "x 1 2 true",
		`a == "x" and b == 1`:                  "true",
		`a != "x"`:                             "true",
		`a == 42`:                              "42 false",
	} {
		f, _ := bound(t, text, Anything)
		banned, others := f.Banned()
		var got []string
		for _, b := range banned {
			got = append(got, b.Value)
		}
		if got := strings.Join(append(got, fmt.Sprint(others)), " "); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestARowIsTestedAgainstFewOfManyFilters(t *testing.T) {
	for _, pattern := range []string{`kind == "x" and id == %d`, `id in (%d, -%[1]d)`, `id >= %d and id < %[1]d.5`} {
		var filters []*Filter
		for i := range 500 {
			f, _ := bound(t, fmt.Sprintf(pattern, i+1), Anything)
			filters = append(filters, f)
		}
		tester := NewSet(filters).NewTester()
		for i, column := range tester.set.Columns {
			tester.Row[i] = []Value{map[string]Value{"kind": Text([]byte("x")), "id": Int(7)}[column.Path.String()]}
		}
		matches := tester.Test()
		if tested := slices.DeleteFunc(slices.Clone(tester.tested), func(row int64) bool { return row == 0 }); !slices.Equal(matches, []int{6}) || len(tested) != 1 {
			t.Errorf("%s: %v match, of %d that were tested", pattern, matches, len(tested))
		}
	}
}

// FuzzParse holds that any text gives an error inside it, or a filter whose spelling parses to the
// same, and which the index finds for every row that it is true of.
func FuzzParse(f *testing.F) {
	for _, text := range []string{
		`user_id == "abc"`, `tenant_id == 42 and (status == "inactive" or deleted_at == NULL)`, `field_id#10 == "123" or field_id#6 == 123`,
		"not `a.b`.c not in ('\\n', -1.5e3, true)", `a >= TIMESTAMP "2026-01-31T12:00:00+01:00" and a < DATE '2026-02-01'`, `a > 1 and a <= 3`, `((`,
	} {
		f.Add(text, "2")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		var filter *Filter
		var err error
		// Eight characters can spell a number of 20,000 digits.
		fuzztest.Within(t, fuzztest.MiB+32<<10*len(text), func() {
			if filter, err = bound(t, text, Anything); err == nil {
				NewSet([]*Filter{filter})
			}
		})
		if err != nil {
			if fault, ok := errors.AsType[*Error](err); !ok || fault.Position < 1 || fault.Position > utf8.RuneCountInString(text)+1 {
				t.Fatalf("got %#v", err)
			}
			return
		}
		if again, err := Parse(filter.Reveal()); len(filter.Reveal()) <= MaxLength && (err != nil || again.Reveal() != filter.Reveal()) {
			t.Fatalf("%s does not parse to itself: %v", filter.Reveal(), err)
		}
		filter.Banned()
		set := NewSet([]*Filter{filter})
		tester := set.NewTester()
		for i := range tester.Row {
			for element := range strings.FieldsSeq(value) {
				tester.Row[i] = append(tester.Row[i], Untyped([]byte(element)))
			}
		}
		if indexed := len(tester.Test()) > 0; indexed != (tester.evaluate(set.programs[0]) == yes) {
			t.Fatalf("the index says %t", indexed)
		}
	})
}
