package ops

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/expunge-dev/expunge/internal/engine"
)

// Review is what an operation shows, or asks, before it changes anything.
type Review struct {
	Question string          `json:"question,omitempty"`
	Plan     *engine.Plan    `json:"plan,omitempty"`
	Preview  *engine.Preview `json:"preview,omitempty"`
}

// gist changes with what is asked for and with whatever would be removed, and not with the time or with other people's rows.
func (r Review) gist(asked any) []byte {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(asked) // it came as JSON
	fmt.Fprintln(sum, r.Question)
	if r.Plan != nil {
		fmt.Fprintln(sum, r.Plan.Identifiers, len(r.Plan.Recipients))
		for _, d := range r.Plan.Datasets {
			fmt.Fprintln(sum, d.Name, d.Action, d.Writable, d.Rows)
		}
	}
	if r.Preview != nil {
		fmt.Fprintln(sum, r.Preview.Dataset, r.Preview.Each)
	}
	return sum.Sum(nil)
}

// Consent is part of the input of an operation that may ask.
type Consent struct {
	Confirm string `json:"confirm,omitzero" doc:"yes, to go ahead unasked; or the confirm of an answer with status 428, to go ahead if the call and its review are still the same"`
}

const yes = "yes"

func (c *Consent) consent() *Consent { return c }

func consentIn(in any) *Consent {
	if asking, ok := in.(interface{ consent() *Consent }); ok {
		return asking.consent()
	}
	return &Consent{}
}

func (c *Consent) covers(ctx context.Context, call *Call, asked any, r Review) error {
	l, err := call.Ledger(ctx)
	if err != nil || c.Confirm == yes {
		return err
	}
	// It is keyed, or it would confirm a guess at the identifiers to whoever logs it.
	confirm := hex.EncodeToString(l.Secrets.Keyed("confirmations", r.gist(asked))[:12])
	if c.Confirm == confirm {
		return nil
	}
	p := newProblem(http.StatusPreconditionRequired, ExitUsage, "nothing was changed; look at the review, and call again with its confirm")
	p.Review, p.Confirm = &r, confirm
	return p
}

func (c *Call) askIf(ctx context.Context, needed bool, question string) error {
	if !needed {
		return nil
	}
	return c.Ask(ctx, Review{Question: question})
}

// askUnless shows the review with a refusal too, which it explains.
func (c *Call) askUnless(ctx context.Context, refusal error, r Review) error {
	if refusal == nil {
		return c.Ask(ctx, r)
	}
	p := Explain(refusal)
	p.Review = &r
	return p
}

const writersIdle = "History is purged at once, so every other writer must be idle."

func warnIf(purging bool, question string) string {
	if purging {
		return writersIdle + " " + question
	}
	return question
}

// Count words a number of things.
func Count[N int | int64](n N, singular string) string {
	plural := ""
	if singular == "person" {
		plural = "people"
	}
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), singular, plural)
}
