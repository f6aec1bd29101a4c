package match

import (
	"net/url"
	"regexp"
	"strings"
)

// Redacted stands where an identifier was.
const Redacted = "[redacted]"

var (
	// segment is a part of a path, or a word of a sentence.
	segment = regexp.MustCompile(`[^/\s]+`)
	address = regexp.MustCompile(`\w@[\w-]+\.\pL`)
	word    = regexp.MustCompile(`[\p{L}\p{N}]+`)
	// dataExtension leaves out endings such as .uk, which would make the address somebody else's.
	dataExtension = regexp.MustCompile(`(?i)\.(parquet|avro|orc|jsonl?|ndjson|[ct]sv|txt|gz|zstd?|snappy|crc)$`)
)

// InName returns the people whose distinctive identifiers appear in a file or folder name.
func (m *Matcher) InName(name string) []Subject {
	found := m.Search([]byte(name))
	// Extensions run into an address: name@example.com.csv.gz.
	for stem := name; strings.ContainsAny(stem, "@%") && dataExtension.MatchString(stem); {
		stem = stem[:strings.LastIndexByte(stem, '.')]
		found = append(found, m.Search([]byte(stem))...)
	}
	if found == nil {
		return nil
	}
	return Union(found)
}

// Redact hides the sought identifiers in a path, however short they are.
func (m *Matcher) Redact(path string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i] = m.redactName(part)
	}
	return strings.Join(parts, "/")
}

// RedactText hides the sought identifiers in a message that may quote paths or values.
func (m *Matcher) RedactText(message string) string {
	for _, p := range m.probes {
		for _, value := range p.spaced {
			message = strings.ReplaceAll(message, value, Redacted)
		}
	}
	return segment.ReplaceAllStringFunc(message, m.redactName)
}

func (m *Matcher) redactName(name string) string {
	label, value, labelled := strings.Cut(name, "=")
	if !labelled || m.mentions(label) {
		label, value, labelled = "", name, false
	}
	if !m.mentions(value) {
		return name
	}
	if labelled {
		return label + "=" + Redacted
	}
	// Keep the rest of a name such as export-42.csv where hiding one word is enough.
	hidden := word.ReplaceAllStringFunc(name, func(w string) string {
		if m.spells(w) {
			return Redacted
		}
		return w
	})
	if hidden == name || m.mentions(strings.ReplaceAll(hidden, Redacted, " ")) {
		return Redacted
	}
	return hidden
}

// mentions reports whether any run of whole words in the name is a sought identifier.
func (m *Matcher) mentions(name string) bool {
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	// Anybody's address is hidden, since they may be erased later.
	if address.MatchString(name) || m.spells(name) || m.Search([]byte(name)) != nil {
		return true
	}
	for part := range wordSpans(name) {
		if m.spells(part) {
			return true
		}
	}
	return false
}

// spells is stricter than Test about integers, so that part-00042 does not give away id 42.
func (m *Matcher) spells(text string) bool {
	for _, p := range m.probes {
		if p.kind.Type == Integer && len(text) > 1 && text[0] == '0' {
			continue
		}
		if p.Test(Text([]byte(text))) != nil {
			return true
		}
	}
	return false
}

// maxSpanWords bounds the work on a long name; a UUID has five words.
const maxSpanWords = 12

// wordSpans yields every part of the name that starts and ends with a whole word.
func wordSpans(name string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		words := word.FindAllStringIndex(name, -1)
		for i, first := range words {
			for _, last := range words[i:min(len(words), i+maxSpanWords)] {
				start := first[0]
				if start > 0 && (name[start-1] == '+' || name[start-1] == '-') && !yield(name[start-1:last[1]]) {
					return
				}
				if !yield(name[start:last[1]]) {
					return
				}
			}
		}
	}
}
