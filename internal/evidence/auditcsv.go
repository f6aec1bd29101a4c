package evidence

import (
	"bytes"
	"strconv"
	"strings"
	"time"
)

// CSV returns a row for each request, for a spreadsheet. It is not signed.
func (a *Audit) CSV() []byte {
	var out bytes.Buffer
	sheet := NewSheet(&out,
		"request", "case", "state", "law", "ground", "received", "suppressed", "deadline", "answered", "late", "extended_because", "refused_because",
		"rows_removed", "recipients_acknowledged", "recipients_not_notified", "evidence_expired",
	)
	for _, r := range a.Requests {
		h := r.Handling
		sheet.Add(
			r.ID, r.Case, r.State, h.Law, h.Ground, isoDay(r.Received), isoDay(r.Suppressed), isoDay(r.Deadline), isoDay(r.Answered), strconv.FormatBool(r.Late), h.Extension.Note, h.Refusal.Note,
			strconv.FormatInt(r.Rows, 10), strings.Join(r.Acknowledged, " "), strings.Join(r.NotNotified, " "), isoDay(r.Expired),
		)
	}
	_ = sheet.Flush() // a buffer takes it all
	return out.Bytes()
}

func isoDay(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateOnly)
}
