package console

import (
	"fmt"
	"html/template"
	"net/url"
	"reflect"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/expunge-dev/expunge/internal/ops"
)

var functions = template.FuncMap{
	"number": number,
	"count":  func(n any, noun string) string { return count(reflect.ValueOf(n).Int(), noun) },
	"size":   size, "percent": percent, "span": span, "day": day, "lastDay": lastDay, "moment": moment,
	"list": list, "label": label, "tone": tone, "sentence": sentence, "shorten": shorten,
	"minus":       func(a, b int64) int64 { return a - b },
	"requestPath": requestPath, "queryPath": queryPath, "datasetPath": datasetPath, "segment": url.PathEscape,
}

// number takes an integer of any size.
func number(n any) string { return humanize.Comma(reflect.ValueOf(n).Int()) }

var count = ops.Count[int64]

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

// percent never rounds a few to none, or nearly all to all.
func percent(part, whole int64) string {
	switch share := 100 * float64(part) / float64(whole); {
	case whole == 0:
		return "–"
	case share > 99 && part < whole:
		return "over 99%"
	default:
		return significant(share) + "%"
	}
}

// significant keeps two digits, and is never in scientific notation.
func significant(x float64) string {
	decimals := 0
	for scaled := x; scaled > 0 && scaled < 10; scaled *= 10 {
		decimals++
	}
	if text := fmt.Sprintf("%.*f", decimals, x); decimals > 0 {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return fmt.Sprintf("%.0f", x)
}

const secondsPerDay = 24 * 60 * 60

func span(seconds float64) string {
	switch {
	case seconds >= 2*secondsPerDay:
		return significant(seconds/secondsPerDay) + " days"
	case seconds >= 2*60*60:
		return significant(seconds/60/60) + " hours"
	case seconds >= 2*60:
		return significant(seconds/60) + " minutes"
	default:
		return significant(seconds) + " s"
	}
}

// Every time is in UTC, as deadlines and the certificate are.
func day(t time.Time) string    { return t.UTC().Format("2\u00a0Jan\u00a02006") }
func moment(t time.Time) string { return day(t) + t.UTC().Format(", 15:04") }

// lastDay is for a term that ends at midnight.
func lastDay(end time.Time) string { return day(end.Add(-time.Second)) }

// list takes a slice of anything that prints.
func list(items any) string {
	var texts []string
	for _, item := range reflect.ValueOf(items).Seq2() {
		texts = append(texts, fmt.Sprint(item))
	}
	return strings.Join(texts, ", ")
}

// label turns one of the program's names, such as not_notified, into words.
func label(name any) string {
	text := strings.ReplaceAll(fmt.Sprint(name), "_", " ")
	if first, width := utf8.DecodeRuneInString(text); width > 0 {
		return string(unicode.ToUpper(first)) + text[width:]
	}
	return ""
}

// tone is the class that colours the state of a request, a dataset, a query or a gate. Green is kept for what has been looked at.
func tone(state any) string {
	switch fmt.Sprint(state) {
	case "closed", "verified", "working":
		return "good"
	case "blocked", "failed", "superseded", "silent", "gap":
		return "bad"
	case "unverified", "unapproved", "no hits", "proposed":
		return "warn"
	case "queued", "waiting", "grace", "scheduled", "done", "erase", "observe":
		return "info"
	default:
		return "plain"
	}
}

// sentence ends one of the engine's messages with a full stop, and sets its commands as code.
func sentence(text string) template.HTML {
	if !strings.HasSuffix(text, ".") {
		text += "."
	}
	var out strings.Builder
	parts := strings.Split(text, "`")
	for i, part := range parts {
		switch part = template.HTMLEscapeString(part); {
		case i%2 == 0:
			out.WriteString(part)
		case i < len(parts)-1:
			out.WriteString("<code>" + part + "</code>")
		default:
			out.WriteString("`" + part)
		}
	}
	return template.HTML(out.String())
}
