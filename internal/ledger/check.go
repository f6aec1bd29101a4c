package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"time"

	"golang.org/x/mod/sumdb/tlog"
)

// Summary is what Check went through.
type Summary struct {
	Entries      int64  `json:"log_entries"`
	Root         string `json:"log_root"`
	Requests     int    `json:"requests"`
	Tokens       int64  `json:"suppressed_identifiers"`
	List         string `json:"list_version"`
	Certificates int    `json:"certificates"`
}

// Check recomputes the log from its entries, checks its signature, and holds the requests, the
// suppression list and the certificates against it. A failure is a *Damaged.
func (l *Ledger) Check(ctx context.Context) (*Summary, error) {
	var summary Summary
	return &summary, l.View(ctx, func(tx *Tx) error { return tx.check(&summary) })
}

func (tx *Tx) check(summary *Summary) error {
	// PostgreSQL has no such check of its pages, short of an extension.
	if verdict, err := value[string](tx, tx.either("PRAGMA integrity_check(1)", "SELECT 'ok'")); err != nil {
		return err
	} else if verdict != "ok" {
		return errCorrupt
	}
	head, err := tx.Head()
	if err != nil {
		return err
	}
	summary.Entries, summary.Root = head.N, head.Hash.String()
	logged, listDigest, err := tx.replayLog()
	if err != nil {
		return err
	}
	if err := tx.compareRequests(logged, summary); err != nil {
		return err
	}
	if err := cmp.Or(tx.checkQueries(), tx.checkHolds()); err != nil {
		return err
	}
	if err := tx.checkNotices(); err != nil {
		return err
	}
	list, err := tx.checkList(listDigest)
	if err != nil {
		return err
	}
	summary.Tokens, summary.List = list.Len(), list.Version.String()
	return nil
}

// history is what the log says that a request must be like.
type history struct {
	status              Status
	tokens, certificate string
	handling            string
	received            time.Time
	forced, superseded  bool
}

func (tx *Tx) replayLog() (logged map[string]*history, listDigest string, err error) {
	var position int64
	var content, hashes []byte
	rebuilt, logged := &tree{tx: tx, hashes: map[int64]tlog.Hash{}}, map[string]*history{}
	err = tx.each("SELECT position, entry, hashes FROM log ORDER BY position", nil, []any{&position, &content, &hashes}, func() error {
		want, err := tlog.StoredHashes(rebuilt.size, content, rebuilt)
		if err != nil {
			return err
		}
		var entry Entry
		if position != rebuilt.size || !bytes.Equal(hashes, rebuilt.remember(position, want)) || json.Unmarshal(content, &entry) != nil {
			return damagedf("log entry %d is missing or was changed", rebuilt.size)
		}
		rebuilt.size++
		if entry.Event == Listed {
			listDigest = entry.Digest
		}
		if entry.Event == Accepted || entry.Event == Received {
			logged[entry.Request] = &history{status: Submitted, tokens: digestTokens(nil)}
		}
		if h := logged[entry.Request]; h != nil {
			h.apply(entry)
		}
		return nil
	})
	return logged, listDigest, err
}

func (h *history) apply(entry Entry) {
	if entry.Handling != "" {
		h.handling, h.received = entry.Handling, entry.Received
	}
	switch entry.Event {
	case Accepted, Amended:
		h.status, h.tokens, h.forced = Open, entry.Digest, entry.Forced
	case Declined:
		h.status, h.tokens = Refused, digestTokens(nil)
	case Certified:
		h.status, h.certificate, h.superseded = Closed, entry.Digest, false
	case Withdrawn:
		h.status, h.tokens = Cancelled, digestTokens(nil)
	case Reopened:
		h.status = Open
	case Expired:
		h.certificate = ""
	case Superseded:
		h.superseded = true
	}
}

func (tx *Tx) compareRequests(logged map[string]*history, summary *Summary) error {
	requests, err := tx.Requests(All)
	if err != nil {
		return err
	}
	for _, r := range requests {
		h := logged[r.ID]
		certificate, err := tx.Certificate(r)
		switch {
		case err != nil:
			return err
		case h == nil:
			return damagedf("%s is not in the log", r.ID)
		case h.tokens != r.Digest():
			return damagedf("the suppressions of %s are not those that were logged", r.ID)
		case h.status != r.Status, h.forced != r.Forced, toMillis(h.received) != toMillis(r.Received), h.superseded == r.Superseded.IsZero():
			return damagedf("%s is not as the log left it", r.ID)
		case h.handling != r.handlingDigest():
			return damagedf("the deadline or the handling of %s is not as it was logged", r.ID)
		case (certificate != nil || h.certificate != "") && h.certificate != digest(certificate):
			return damagedf("the certificate of %s is not the one that was logged", r.ID)
		}
		delete(logged, r.ID)
		summary.Requests++
		if certificate != nil {
			summary.Certificates++
		}
	}
	for id := range logged {
		return damagedf("%s is in the log, but has been removed", id)
	}
	return nil
}
