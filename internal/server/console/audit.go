package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/evidence"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/ops"
)

const (
	shownLines    = 50
	exportedLines = 1000 // in one transaction
)

type logPage struct {
	Lines []logLine
	// Older is the position at which the next page starts, or 0. Paged is set on any but the newest.
	Older int64
	Paged bool
}

type logLine struct{ ledger.Line }

// eventWords are for the events whose names do not speak for themselves.
var eventWords = map[ledger.Event]string{
	ledger.Accepted: "Request accepted", ledger.Amended: "Request amended", ledger.Received: "Request received", ledger.Repeated: "Request repeated",
	ledger.Approved: "Request approved", ledger.Declined: "Request refused", ledger.Withdrawn: "Request cancelled", ledger.Reopened: "Request reopened",
	ledger.Extended: "Deadline extended", ledger.Attempted: "Batch", ledger.Certified: "Certificate signed", ledger.Superseded: "Certificate superseded",
	ledger.Listed: "Suppression list changed", ledger.Lifted: "Suppression lifted", ledger.Held: "Hold placed or extended", ledger.Referred: "Recipient",
	ledger.Shown: "Task shown", ledger.Expired: "Evidence expired", ledger.Swept: "Sweep", ledger.Drilled: "Drill", ledger.Replayed: "Replay",
}

func (l logLine) What() string {
	if l.Event == ledger.Acted {
		return "Asked for: " + l.Subject
	}
	return cmp.Or(eventWords[l.Event], label(l.Event))
}

// Path is that of the entry's request or query.
func (l logLine) Path() string {
	if strings.HasPrefix(l.Request, "qry_") {
		return queryPath(l.Request)
	}
	return requestPath(l.Request)
}

// About is whatever else the entry names.
func (l logLine) About() (names []string) {
	for _, name := range []string{l.Dataset, l.Recipient, l.Hold, l.Subject} {
		if name != "" && l.Event != ledger.Acted {
			names = append(names, name)
		}
	}
	return names
}

// Result counts a batch's requests by how they came out.
func (l logLine) Result() string {
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(l.Outcomes)) {
		parts = append(parts, fmt.Sprintf("%d %s", len(l.Outcomes[outcome]), strings.ReplaceAll(outcome, "_", " ")))
	}
	if l.Count > 0 {
		parts = append(parts, fmt.Sprint(l.Count, " in all"))
	}
	if l.Forced {
		parts = append(parts, "forced")
	}
	return strings.Join(parts, ", ")
}

func (v *visit) lines(before int64, most int) (lines []logLine, err error) {
	err = v.site.Ledger.View(v.r.Context(), func(tx *ledger.Tx) error {
		stored, err := tx.Lines(before, most)
		for _, line := range stored {
			lines = append(lines, logLine{line})
		}
		return err
	})
	return lines, err
}

func showLog(v *visit) error {
	before, err := strconv.ParseInt(cmp.Or(v.r.URL.Query().Get("before"), "0"), 10, 64)
	if err != nil {
		return ops.Refusef(http.StatusNotFound, "the log has no such page")
	}
	page := logPage{Paged: before > 0}
	if page.Lines, err = v.lines(before, shownLines); err != nil {
		return err
	}
	if len(page.Lines) > 0 {
		page.Older = page.Lines[len(page.Lines)-1].Position
	}
	return v.render(view{Template: "audit", Title: "Audit log", Section: "/audit", Page: page})
}

// downloadLog streams, since the log only grows.
func downloadLog(v *visit) error {
	lines, err := v.lines(0, exportedLines)
	if err != nil {
		return err
	}
	v.attach("audit-log-"+v.Today()+".csv", "text/csv; charset=utf-8")
	sheet := evidence.NewSheet(v.w, "position", "time", "event", "actor", "request", "dataset", "recipient", "hold", "subject", "result", "digest")
	for len(lines) > 0 {
		for _, l := range lines {
			sheet.Add(strconv.FormatInt(l.Position, 10), l.Time.UTC().Format(time.RFC3339), string(l.Event), l.By, l.Request, l.Dataset, l.Recipient, l.Hold, l.Subject, l.Result(), l.Digest)
		}
		oldest := lines[len(lines)-1].Position
		if oldest == 0 {
			break
		}
		if lines, err = v.lines(oldest, exportedLines); err != nil {
			v.explain(err)
			panic(http.ErrAbortHandler) // so that part of the log does not pass for all of it
		}
	}
	_ = sheet.Flush() // the browser has gone
	return nil
}

func downloadEvidence(v *visit) error {
	query := v.r.URL.Query()
	first, firstErr := time.Parse(time.DateOnly, query.Get("from"))
	last, lastErr := time.Parse(time.DateOnly, query.Get("to"))
	if firstErr != nil || lastErr != nil {
		return mistakef("", "give the period's first and last days")
	}
	audit, signed, err := v.call.Audit(v.r.Context(), first, last)
	if err != nil {
		return err
	}
	name := "evidence-" + first.Format(time.DateOnly) + "-to-" + last.Format(time.DateOnly)
	if query.Get("format") != "csv" {
		return v.downloadJSON(name+".json", signed)
	}
	v.attach(name+".csv", "text/csv; charset=utf-8")
	return v.write(audit.CSV())
}
