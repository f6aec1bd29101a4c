package evidence

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // the page
	"encoding/base64"
	"encoding/json"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/mod/sumdb/note"

	"github.com/expunge-dev/expunge/internal/format"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"day": spokenDay, "join": func(items []string) string { return strings.Join(items, ", ") }, "number": humanize.Comma,
	"moment": func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04") },
	"count": func(n int64, noun string) string {
		return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
	},
	"base64": base64.StdEncoding.EncodeToString,
	"places": func(places []format.Place) string {
		texts := make([]string, len(places))
		for i, place := range places {
			texts[i] = string(place)
		}
		return strings.Join(texts, ", ")
	},
}).Parse(pageSource))

func spokenDay(t time.Time) string { return t.UTC().Format("2 January 2006") }

// Standing is what has become of a certificate since it was signed.
type Standing struct {
	AsOf time.Time
	// Superseded is when the person was found again. Reopened is set while the request is being worked on again.
	Superseded time.Time
	Reopened   bool
}

type page struct {
	*Certificate
	Standing
	Signature Signature
}

// Page returns a signed certificate as one HTML file that needs no other.
func Page(signed []byte, key note.Verifier, standing Standing) ([]byte, error) {
	certificate, err := Verify(signed, key)
	if err != nil {
		return nil, err
	}
	var document struct{ Signature Signature }
	if err := json.Unmarshal(signed, &document); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = pageTemplate.Execute(&out, page{certificate, standing, document.Signature})
	return out.Bytes(), err
}

// StyleSource returns the source by which a Content-Security-Policy lets a Page have its own style sheet, and no other.
func StyleSource(page []byte) string {
	_, style, _ := bytes.Cut(page, []byte("<style>"))
	style, _, _ = bytes.Cut(style, []byte("</style>"))
	sum := sha256.Sum256(style)
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Answered is when the request first closed.
func (p page) Answered() time.Time {
	if p.FirstClosed.IsZero() {
		return p.Closed
	}
	return p.FirstClosed
}

func (p page) Rows() (rows int64) {
	for _, d := range p.Datasets {
		rows += d.Rows
	}
	return rows
}

func (p page) Confirmed() (n int) {
	for _, to := range p.Recipients {
		if to.Outcome == SaidDone {
			n++
		}
	}
	return n
}

// Remainder is a row of the table of all that is not erased.
type Remainder struct {
	Sort, Name, Description, Owner string
	Why                            []string
	Until                          time.Time
}

// Remainders says once what all the tables of a database leave.
func (c *Certificate) Remainders() (all []Remainder) {
	for _, d := range c.Datasets {
		if d.Retained != nil {
			all = append(all, Remainder{Sort: "Retained", Name: d.Name, Description: d.Description, Why: []string{d.Retained.Duty}, Until: d.Retained.Until})
		}
	}
	for _, r := range c.Residuals {
		next := Remainder{"Out of reach", r.Dataset, r.Description, r.Owner, []string{r.What + ": " + r.Why}, r.Until}
		if at := slices.IndexFunc(all, func(known Remainder) bool {
			return slices.Equal(known.Why, next.Why) && known.Owner == next.Owner && known.Description == next.Description && known.Until.Equal(next.Until)
		}); at >= 0 {
			all[at].Name += ", " + r.Dataset
		} else {
			all = append(all, next)
		}
	}
	for _, b := range c.Backups {
		all = append(all, Remainder{"Backup", b.Name, b.Description, b.Owner, []string{b.BeyondUse, "Can be restored by " + b.RestoredBy, "Covers " + strings.Join(b.Covers, ", ")}, b.Until})
	}
	for _, u := range c.CannotErase {
		why := []string{u.Why, "Mitigation: " + u.Mitigation}
		if !u.RetrainOn.IsZero() {
			why = append(why, "Retraining is planned by "+spokenDay(u.RetrainOn))
		}
		all = append(all, Remainder{Sort: "Cannot be erased", Name: u.Name, Description: u.Description, Owner: u.Owner, Why: why})
	}
	for _, to := range c.Recipients {
		if to.Outcome == SaidResidual {
			all = append(all, Remainder{"At a recipient", to.Name, to.Description, to.Owner, []string{"It told us that some copies remain"}, to.Until})
		}
	}
	for _, name := range c.Scope.Withdrawn {
		all = append(all, Remainder{Sort: "Not checked", Name: name, Why: []string{"It left the map before it was verified, and may still hold them"}})
	}
	return all
}
