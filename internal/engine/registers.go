package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/evidence"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// cleanSince returns since when a dataset has had nothing more to purge for a request. Merely
// looking again does not move it. It is zero if their rows are all kept as they were.
func cleanSince(r *ledger.Request, dataset string) (since time.Time) {
	last := r.Latest(dataset)
	if last.Retained != nil && last.Action != ledger.Retain {
		return last.Retained.Until // their history stays until then
	}
	for _, a := range slices.Backward(r.Attempts[dataset]) {
		clean := a.Purged
		if a.Retained == nil {
			clean = cmp.Or(clean, a.Verified)
		}
		if clean.IsZero() || !a.Deleted.Equal(last.Deleted) || a.Rows+a.Anonymized != last.Rows+last.Anonymized || a.Hold != last.Hold {
			break
		}
		since = clean
	}
	return since
}

// erasedFrom returns the datasets among some sources that a request has been applied to, when the
// last of them became clean, and whether any retains their rows.
func (e *Engine) erasedFrom(r *ledger.Request, sources datamap.Sources) (datasets []string, clean time.Time, retained bool) {
	for _, d := range e.Map.Datasets {
		if last := r.Latest(d.Name); last != nil && settled(last) && e.Map.Includes(sources, d) {
			datasets, retained = append(datasets, d.Name), retained || last.Retained != nil
			if since := cleanSince(r, d.Name); since.After(clean) {
				clean = since
			}
		}
	}
	return datasets, clean, retained
}

// backupsOf returns the backups that may still hold what a request erased. One counts even if no
// row was found, since it may have rows that had been deleted before.
func (e *Engine) backupsOf(r *ledger.Request) (backups []evidence.Backup) {
	for _, b := range e.Map.Backups {
		if datasets, clean, _ := e.erasedFrom(r, b.Covers); clean.Add(b.Retention).After(e.now()) {
			backups = append(backups, evidence.Backup{
				Name: b.Name, Description: b.Description, Owner: b.Owner, Covers: datasets, Until: clean.Add(b.Retention), RestoredBy: b.RestoredBy, BeyondUse: b.BeyondUse,
			})
		}
	}
	return backups
}

// unerasableOf leaves out only what the map says has been made anew since. A plan to do so is not enough.
func (e *Engine) unerasableOf(r *ledger.Request) (items []evidence.Unerasable) {
	for _, u := range e.Map.CannotErase {
		_, clean, retained := e.erasedFrom(r, u.From)
		if !retained && !clean.IsZero() && u.Retrained.After(clean) && !u.Retrained.After(e.now()) {
			continue
		}
		item := evidence.Unerasable{Name: u.Name, Description: u.Description, Owner: u.Owner, Why: u.Why, Mitigation: u.Mitigation}
		if u.RetrainOn.After(e.now()) {
			item.RetrainOn = u.RetrainOn
		}
		items = append(items, item)
	}
	return items
}

// registered returns a digest of the entries that apply to a request, with their dates, and the first of those.
func (e *Engine) registered(r *ledger.Request) (digest string, first time.Time) {
	dates := map[string]time.Time{}
	for _, b := range e.backupsOf(r) {
		dates["backup "+b.Name], first = b.Until, earliest(first, b.Until)
	}
	for _, u := range e.unerasableOf(r) {
		dates[u.Name], first = u.RetrainOn, earliest(first, u.RetrainOn)
	}
	if len(dates) == 0 {
		return "", first
	}
	return shortDigest(dates), first
}

func shortDigest(v any) string {
	content, _ := json.Marshal(v)
	return fmt.Sprintf("%.8x", sha256.Sum256(content))
}

// review reopens the closed requests whose certificates are out of date: a backup has expired, a
// register has changed, or a recipient has answered again or is to be asked again.
func (e *Engine) review(tx *ledger.Tx, considered ledger.Selection) error {
	selection := ledger.ToReview(e.now())
	if len(e.Map.Recipients) > 0 {
		selection = selection.Or(ledger.InHand.And(considered))
	}
	retrained := make([]bool, len(e.Map.CannotErase))
	for i, u := range e.Map.CannotErase {
		retrained[i] = !u.Retrained.After(e.now())
	}
	if changed, err := tx.NoteRegisters(shortDigest([]any{e.Map.Backups, e.Map.CannotErase, retrained})); err != nil {
		return err
	} else if changed {
		selection = ledger.All
	}
	requests, err := tx.Requests(selection)
	for _, r := range requests {
		// One that is superseded waits for its repair, which the user must ask for.
		if r.Status != ledger.Closed || r.EvidenceGone() || !r.Superseded.IsZero() {
			continue
		}
		if digest, _ := e.registered(r); e.asksAgain(r) || digest != r.Docket.Registers || !r.Docket.Review.IsZero() && !r.Docket.Review.After(e.now()) {
			err = errors.Join(err, tx.Reopen(r, e.now()))
		}
	}
	return err
}

// asksAgain reports whether the date that a recipient gave for a closed request has come, or its answer has changed.
func (e *Engine) asksAgain(r *ledger.Request) bool {
	return slices.ContainsFunc(e.Map.Recipients, func(to datamap.Recipient) bool {
		last := r.Referrals[to.Name]
		return !last.Until.IsZero() && e.referral(r, to).Standing != last.Standing
	})
}

// retrainingAlerts has one for each entry whose date has passed with no word that it was kept.
func (e *Engine) retrainingAlerts(*ledger.Tx) (map[string]string, error) {
	messages := map[string]string{}
	for _, u := range e.Map.CannotErase {
		if !u.RetrainOn.IsZero() && u.RetrainOn.Before(e.now()) && u.Retrained.Before(u.RetrainOn.Truncate(24*time.Hour)) {
			messages[u.Name] = fmt.Sprintf("For %s: %s was to be retrained by %s, and certificates still list it. Set its `retrained` in the map, or a new `retrain_on`.",
				u.Owner, u.Name, u.RetrainOn.Format(time.DateOnly))
		}
	}
	return messages, nil
}
