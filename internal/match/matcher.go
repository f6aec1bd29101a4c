package match

import (
	"slices"
	"strings"
	"sync"
)

// Subject is a person's position in the list that a Matcher was made from.
type Subject int

// Person is somebody to look for: by identifier while we hold them, and by token afterwards.
type Person struct {
	Identifiers []Identifier
	Tokens      []KindToken
}

// Kinds lists the kinds by which the person is known.
func (p Person) Kinds() []string {
	var kinds []string
	for _, id := range p.Identifiers {
		kinds = append(kinds, id.Kind)
	}
	for _, token := range p.Tokens {
		kinds = append(kinds, token.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// Matcher looks for any number of people at once. It is safe for concurrent use.
type Matcher struct {
	probes  []*Probe // by kind name
	people  []Person
	kinds   map[string]Kind
	listing *listing
	// lacking has Lacking's answers, by the kinds, since it is asked for each file.
	lacking *sync.Map
}

// New returns a matcher for people. The secret is needed only if some are known by token.
func New(kinds map[string]Kind, secret Secret, people []Person) *Matcher {
	m := &Matcher{people: people, kinds: kinds, lacking: &sync.Map{}}
	tokenizers := &sync.Pool{New: func() any { return secret.tokenizer() }}
	probe := func(kind string) *Probe {
		p := m.Probe(kind)
		if p == nil {
			p = newProbe(kinds[kind], tokenizers)
			p.kind.Name = kind
			m.probes = append(m.probes, p)
		}
		return p
	}
	for subject, person := range people {
		for _, id := range person.Identifiers {
			probe(id.Kind).addValue(id.Value, Subject(subject))
		}
		for _, token := range person.Tokens {
			probe(token.Kind).addToken(token.Token, Subject(subject))
		}
	}
	slices.SortFunc(m.probes, func(a, b *Probe) int { return strings.Compare(a.kind.Name, b.kind.Name) })
	for _, p := range m.probes {
		p.index()
	}
	return m
}

// Probe returns the test for columns of a kind, or nil if nobody is sought by that kind.
func (m *Matcher) Probe(kind string) *Probe {
	for _, p := range m.probes {
		if p.kind.Name == kind {
			return p
		}
	}
	return nil
}

// Kind returns a kind, whether or not anybody is sought by it. It has no Type if it is unknown.
func (m *Matcher) Kind(name string) Kind {
	kind := m.kinds[name]
	kind.Name = name
	return kind
}

// Identifies reports whether the value names anybody at all.
func (k Kind) Identifies(v Value) bool { return (&Probe{kind: k}).Identifies(v) }

// Probes returns the test of every kind that is sought.
func (m *Matcher) Probes() []*Probe { return m.probes }

// Len is the number of people sought.
func (m *Matcher) Len() int { return len(m.people) }

// ByToken reports whether anyone is known by token, which cannot test a bloom filter or a prefix.
func (m *Matcher) ByToken() bool {
	return slices.ContainsFunc(m.probes, func(p *Probe) bool { return len(p.tokens) > 0 })
}

// Lacking returns the people who have no identifier of any of the kinds.
func (m *Matcher) Lacking(kinds []string) []Subject {
	if !slices.ContainsFunc(m.probes, func(p *Probe) bool { return !slices.Contains(kinds, p.kind.Name) }) {
		return nil
	}
	question := strings.Join(kinds, "\x00")
	if known, ok := m.lacking.Load(question); ok {
		return slices.Clone(known.([]Subject))
	}
	var lacking []Subject
	for subject, person := range m.people {
		if !slices.ContainsFunc(person.Kinds(), func(kind string) bool { return slices.Contains(kinds, kind) }) {
			lacking = append(lacking, Subject(subject))
		}
	}
	m.lacking.Store(question, lacking)
	return slices.Clone(lacking)
}

// Union merges lists of subjects into one that is sorted and has no repeats.
func Union(lists ...[]Subject) []Subject {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
