package match

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// shortestAbbreviation is the length below which a bound says nothing of anybody.
const shortestAbbreviation = 4

// Abbreviates reports whether bound is value cut short, with its last character raised if it is an upper bound.
func Abbreviates(bound, value []byte) bool {
	if len(bound) < shortestAbbreviation || len(value) <= len(bound) {
		return false
	}
	if bytes.HasPrefix(value, bound) {
		return true
	}
	stem, last := cutLast(bound)
	next, _ := utf8.DecodeRune(value[len(stem):])
	return bytes.HasPrefix(value, stem) && (next+1 == last || value[len(stem)]+1 == bound[len(stem)])
}

func cutLast(text []byte) (stem []byte, last rune) {
	last, size := utf8.DecodeLastRune(text)
	return text[:len(text)-size], last
}

// Abbreviated returns those whose identifier a truncated bound may have been made from, in any
// letter case. plain is what Probe.Plain returns.
func Abbreviated(plain []Sought, bound []byte) (subjects []Subject) {
	for _, spelling := range [][]byte{bound, bytes.ToLower(bytes.TrimSpace(bound))} {
		if len(spelling) < shortestAbbreviation {
			continue
		}
		stem, _ := cutLast(spelling)
		from, _ := slices.BinarySearchFunc(plain, string(stem), func(s Sought, stem string) int { return strings.Compare(s.Value, stem) })
		for ; from < len(plain) && strings.HasPrefix(plain[from].Value, string(stem)); from++ {
			if Abbreviates(spelling, []byte(plain[from].Value)) {
				subjects = append(subjects, plain[from].Subjects...)
			}
		}
	}
	return Union(subjects)
}
