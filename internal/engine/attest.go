package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/evidence"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// settledAtOnce bounds the memory that closing a batch takes, and how long others wait for the ledger.
const settledAtOnce = 5000

// settle closes each request whose every dataset is verified. It goes by what the ledger holds,
// since a request may have gained an identifier while the batch ran.
func (e *Engine) settle(ctx context.Context, batch []*ledger.Request) (*Outcome, error) {
	// An answer that has come since the batch looked waits for the next, which reads the datasets once more.
	ids, awaited := []string{}, map[string]bool{}
	for _, r := range batch {
		if _, repeated := awaited[r.ID]; !repeated {
			ids = append(ids, r.ID)
		}
		awaited[r.ID] = e.awaitsRecipients(r)
	}
	outcome := &Outcome{Requests: make([]Status, 0, len(ids))}
	for first := true; first || len(ids) > 0; first = false {
		n := min(len(ids), settledAtOnce)
		requests, err := e.settleSome(ctx, ids[:n], awaited)
		if err != nil {
			return nil, err
		}
		outcome.Requests, ids = append(outcome.Requests, e.statuses(requests)...), ids[n:]
	}
	return outcome, nil
}

func (e *Engine) settleSome(ctx context.Context, ids []string, awaited map[string]bool) ([]*ledger.Request, error) {
	var requests []*ledger.Request
	err := e.update(ctx, func(tx *ledger.Tx) (err error) {
		if requests, err = tx.Requests(ledger.ByID(ids...)); err != nil {
			return err
		}
		head, err := tx.Head()
		if err != nil {
			return err
		}
		for _, r := range proceeding(requests) {
			if e.finished(r) && !awaited[r.ID] {
				if err := e.attest(tx, r, head); err != nil {
					return err
				}
			}
		}
		return e.noteScope(tx)
	})
	return requests, err
}

func (e *Engine) attest(tx *ledger.Tx, r *ledger.Request, head tlog.Tree) error {
	for _, to := range e.Map.Recipients {
		if err := tx.SaveReferral(r, e.referral(r, to)); err != nil {
			return err
		}
	}
	certificate := e.certify(r, head)
	signed, err := evidence.Sign(certificate, e.ledger.Secrets.Signer)
	if err != nil {
		return err
	}
	r.Docket.FirstClosed = cmp.Or(r.Docket.FirstClosed, certificate.Closed)
	r.Docket.Registers, r.Docket.Review = e.registered(r)
	return errors.Join(tx.SaveDocket(r), tx.Close(r, signed, certificate.Closed, e.hasDatedAttempt(r) || e.willTellAgain(r)))
}

// finished reports whether every dataset is verified or retained, and no recipient is waited for.
func (e *Engine) finished(r *ledger.Request) bool {
	return !e.awaitsRecipients(r) && !slices.ContainsFunc(e.Map.Datasets, func(d datamap.Dataset) bool {
		last := current(r, d)
		return inPlay(d) && (last == nil || !settled(last))
	})
}

// Certificate returns a closed request's signed certificate, and its status.
func (e *Engine) Certificate(ctx context.Context, id string) (signed []byte, status Status, err error) {
	r, signed, err := e.certified(ctx, id)
	if err != nil {
		return nil, Status{}, err
	}
	return signed, e.status(r), nil
}

func (e *Engine) certified(ctx context.Context, id string) (r *ledger.Request, signed []byte, err error) {
	if r, err = e.request(ctx, id); err != nil {
		return nil, nil, err
	}
	if r.EvidenceGone() {
		return nil, nil, evidenceGone(r)
	}
	err = e.ledger.View(ctx, func(tx *ledger.Tx) error {
		signed, err = tx.Certificate(r)
		return err
	})
	if err == nil && signed == nil {
		err = refusef("%s has not closed, so it has no certificate; `expunge request show %[1]s` says why", r.ID)
	}
	return r, signed, err
}

func evidenceGone(r *ledger.Request) error {
	return refusef("the evidence of %s expired on %s; `expunge request show %[1]s` has what is left", r.ID, r.Docket.Expired.Format(time.DateOnly))
}
