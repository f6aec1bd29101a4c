package match

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Hit says whose a value is. Callers must not change it.
type Hit struct {
	Subjects []Subject
	// Doubt is set when the value may be theirs or somebody else's, and says why.
	// Such a value is never deleted, and never counts as clean.
	Doubt string
}

// Sought is a plain identifier, for tests that need one: bloom filters and truncated bounds.
type Sought struct {
	Value    string // canonical
	Subjects []Subject
}

// Probe tests values against the identifiers of one kind. It is safe for concurrent use.
type Probe struct {
	kind       Kind
	values     map[string]*Hit
	ints       intSet // those of values that an int64 column can hold
	tokens     map[Token]*Hit
	listing    *listing // takes the place of tokens
	tokenizers *sync.Pool
	doubts     doubts
	phrases    phrases
	spaced     []string // the values that a path or a sentence would take for several words
	plain      func() []Sought
	asking     Lookup // if set, answers in place of values and tokens
}

func newProbe(kind Kind, tokenizers *sync.Pool) *Probe {
	return &Probe{kind: kind, values: map[string]*Hit{}, tokens: map[Token]*Hit{}, tokenizers: tokenizers}
}

func (p *Probe) addValue(value string, subject Subject) {
	p.values[value] = p.values[value].with(subject)
}

func (p *Probe) addToken(token Token, subject Subject) {
	p.tokens[token] = p.tokens[token].with(subject)
}

func (h *Hit) with(subjects ...Subject) *Hit {
	if h == nil {
		return &Hit{Subjects: subjects}
	}
	return &Hit{Subjects: Union(h.Subjects, subjects)}
}

func (p *Probe) index() {
	ints := map[int64]*Hit{}
	for value, hit := range p.values {
		if strings.ContainsAny(value, "/ \t") {
			p.spaced = append(p.spaced, value)
		}
		if n, err := strconv.ParseInt(value, 10, 64); err == nil && strconv.FormatInt(n, 10) == value {
			ints[n] = hit
		}
	}
	p.ints, p.plain = newIntSet(ints), sync.OnceValue(p.sorted)
	p.doubts = newDoubts(p.kind.Type, p.values)
	p.phrases = newPhrases(p.kind.Type, p.values)
}

// Kind is the kind that the probe tests for.
func (p *Probe) Kind() Kind { return p.kind }

// Reads returns why a column of the class cannot be compared with this kind, or nil if it can.
func (p *Probe) Reads(class Class) error { return p.kind.Reads(class) }

// Reads returns why a column of the class cannot hold this kind, or nil if it can.
func (k Kind) Reads(class Class) error {
	switch class {
	case ClassText, ClassBinary:
		return nil
	case ClassInteger, ClassDecimal:
		if k.Type != Email && k.Type != UUID {
			return nil
		}
	case ClassUUID:
		if k.Type == UUID || k.Type == String {
			return nil
		}
	case ClassFloat:
		return fmt.Errorf("it holds %s values, and ids are never compared as floats", class)
	case ClassOther:
	}
	return fmt.Errorf("it holds %s values, which cannot be compared with the %s identifier %s", class, k.Type, k.Name)
}

// Test returns whose the value is, or nil if it is none of those sought.
func (p *Probe) Test(v Value) *Hit {
	switch {
	case v.class == "":
		return nil
	case v.class == ClassInteger && p.comparesInts():
		return p.ints.find(v.n)
	}
	var spelled, scratch [64]byte
	text := v.text(spelled[:0], p.kind.Type)
	if canonical, ok := p.kind.canonical(scratch[:0], text); ok {
		if hit := p.lookUp(canonical); hit != nil {
			return hit
		}
		if p.kind.Type == String && v.class == ClassBinary && len(text) == 16 {
			if hit := p.lookUp(appendUUID(nil, text)); hit != nil {
				return &Hit{hit.Subjects, "16 bytes may be their identifier as a UUID, which only a kind of type uuid matches"}
			}
		}
		if p.kind.Type != Phone && (p.kind.Type != Integer || len(canonical) <= exactDigits || bytes.IndexByte(text, '.') < 0) {
			return nil
		}
	}
	return p.testLossy(bytes.Clone(text))
}

// TestInts is Test over a batch of signed integers. It calls found with each index that hits.
func TestInts[T int32 | int64](p *Probe, values []T, found func(i int, hit *Hit)) {
	if p.comparesInts() {
		findAll(&p.ints, values, found)
		return
	}
	for i, n := range values {
		if hit := p.Test(Int(int64(n))); hit != nil {
			found(i, hit)
		}
	}
}

func (p *Probe) comparesInts() bool { return len(p.tokens) == 0 && p.kind.Type != Phone }

func (p *Probe) lookUp(canonical []byte) *Hit {
	if p.asking != nil {
		return p.ask(canonical)
	}
	hit := p.values[string(canonical)]
	if len(p.tokens) == 0 {
		return hit
	}
	t := p.tokenizers.Get().(*tokenizer)
	var byToken *Hit
	if token := t.token(p.kind.Name, canonical); p.listing != nil {
		byToken = p.listing.find(p.kind.Name, token)
	} else {
		byToken = p.tokens[*token]
	}
	p.tokenizers.Put(t)
	if hit == nil {
		return byToken
	}
	if byToken == nil {
		return hit
	}
	return hit.with(byToken.Subjects...)
}

// Identifies reports whether the value names anybody at all, sought or not.
func (p *Probe) Identifies(v Value) bool {
	text := v.text(nil, p.kind.Type)
	if v.class == "" || isPlaceholder(text) {
		return false
	}
	canonical, ok := p.kind.canonical(nil, text)
	return !ok || !p.kind.standsForNobody(canonical)
}

// Plain returns the identifiers that are known in the clear, in order. Callers must not change them.
func (p *Probe) Plain() []Sought { return p.plain() }

func (p *Probe) sorted() []Sought {
	plain := make([]Sought, 0, len(p.values))
	for value, hit := range p.values {
		plain = append(plain, Sought{value, hit.Subjects})
	}
	slices.SortFunc(plain, func(a, b Sought) int { return strings.Compare(a.Value, b.Value) })
	return plain
}
