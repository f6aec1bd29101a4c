package engine

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/match"
)

const (
	maxCaseBytes = 200
	maxNoteBytes = 2000
)

func oneLine(text string, limit int) bool {
	return len(text) <= limit && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// checkText refuses free text that would outlive the person's identifiers with one of them in it.
func (e *Engine) checkText(person *ledger.Request, what, text string, limit int) error {
	switch {
	case !oneLine(text, limit):
		return refusef("%s is not one line of at most %d bytes; shorten it", what, limit)
	case text != "" && e.matcher([]*ledger.Request{person}).RedactText(text) != text:
		return refusef("%s holds their identifier or an email address, and would carry it into the certificate; reword it", what)
	default:
		return nil
	}
}

// redactText hides, in a request's free text, the identifiers that resolution found after it was written.
// Short ones are left, since a date or a ticket's number may well equal one.
func (e *Engine) redactText(r *ledger.Request, found []match.Identifier) {
	person := &ledger.Request{Identifiers: slices.DeleteFunc(slices.Clone(found), func(id match.Identifier) bool { return !e.Map.Kinds[id.Kind].Distinctive(id.Value) })}
	texts := []*string{&r.Case}
	for _, act := range r.Handling.Acts() {
		texts = append(texts, &act.Note)
	}
	for _, text := range texts {
		if *text != "" && len(person.Identifiers) > 0 {
			*text = e.matcher([]*ledger.Request{person}).RedactText(*text)
		}
	}
}

// checkActor is less strict, since staff go by addresses, and an account such as runner-1 is not person 1.
func (e *Engine) checkActor(person *ledger.Request, whose string) error {
	if !oneLine(e.Actor, maxCaseBytes) {
		return refusef("the actor's name is not one line of at most %d bytes; give another with --actor", maxCaseBytes)
	}
	name := strings.ToLower(e.Actor)
	if slices.ContainsFunc(person.Identifiers, func(id match.Identifier) bool {
		value := strings.ToLower(id.Value)
		return name == value || e.Map.Kinds[id.Kind].Distinctive(id.Value) && strings.Contains(name, value)
	}) {
		return refusef("the actor's name is an identifier of %s, and would carry it into the certificate; give another with --actor", whose)
	}
	return nil
}
