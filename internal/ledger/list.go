package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/suppression"
)

// maxChanges bounds a row of the feed, and so the memory of whoever follows it.
const maxChanges = 1 << 16

// touch notes tokens whose entries may change in this transaction.
func (tx *Tx) touch(tokens []match.KindToken) {
	tx.touched = append(tx.touched, match.Bare(tokens)...)
}

func compareTokens(a, b match.Token) int { return bytes.Compare(a[:], b[:]) }

// publishList adds the entries of the touched tokens to the feed, and logs its new version.
func (tx *Tx) publishList() error {
	if len(tx.touched) == 0 {
		return nil
	}
	version, err := tx.ListVersion()
	if err != nil {
		return err
	}
	oldest, err := tx.FirstReceived()
	if err != nil {
		return err
	}
	slices.SortFunc(tx.touched, compareTokens)
	for tokens := range slices.Chunk(slices.Compact(tx.touched), maxChanges) {
		changes, err := tx.entriesOf(tokens)
		if err != nil {
			return err
		}
		for _, entry := range changes.All() {
			if entry.Suppressed() && (oldest.IsZero() || entry.Received().Before(oldest)) {
				oldest = entry.Received()
			}
		}
		version = version.After(changes)
		if err := tx.exec("INSERT INTO list_changes VALUES (?, ?, ?, ?, ?)", version.Number, version.Total, version.Digest[:], toMillis(oldest), []byte(changes)); err != nil {
			return err
		}
	}
	return tx.Log(Entry{Time: tx.logged, Event: Listed, Digest: hex.EncodeToString(version.Digest[:])})
}

func (tx *Tx) entriesOf(tokens []match.Token) (changes suppression.Changes, err error) {
	var token []byte
	var received time.Time
	entries := map[match.Token]suppression.Entry{}
	err = tx.each("SELECT token, min(received_at) FROM in_force WHERE token IN (SELECT unhex(value) FROM json_each(?)) GROUP BY token",
		[]any{hexList(tokens)}, []any{&token, millis{&received}}, func() error {
			entries[match.Token(token)] = suppression.ReceivedOn(received)
			return nil
		})
	for _, token := range tokens {
		changes = changes.Add(token, entries[token])
	}
	return changes, err
}

// hexList is tokens as json_each and unhex take them.
func hexList(tokens []match.Token) string {
	texts := make([]string, len(tokens))
	for i, token := range tokens {
		texts[i] = hex.EncodeToString(token[:])
	}
	list, _ := json.Marshal(texts)
	return string(list)
}

// ListVersion returns the version of the suppression list.
func (tx *Tx) ListVersion() (suppression.Version, error) {
	return tx.listVersion("ORDER BY version DESC LIMIT 1")
}

// ListVersionAt returns the version of the suppression list with that number, or the zero Version.
func (tx *Tx) ListVersionAt(number int64) (suppression.Version, error) {
	return tx.listVersion("WHERE version = ?", number)
}

func (tx *Tx) listVersion(which string, args ...any) (v suppression.Version, err error) {
	var digest []byte
	err = tx.each("SELECT version, total, digest FROM list_changes "+which, args, []any{&v.Number, &v.Total, &digest}, func() error { return nil })
	copy(v.Digest[:], digest)
	return v, err
}

// FirstReceived returns the earliest Received of any entry that the list has had.
func (tx *Tx) FirstReceived() (first time.Time, err error) {
	err = tx.each("SELECT oldest FROM list_changes ORDER BY version DESC LIMIT 1", nil, []any{millis{&first}}, func() error { return nil })
	return first, err
}

// ListChanges visits each set of changes after a version's number, in order.
func (tx *Tx) ListChanges(after int64, visit func(suppression.Changes) error) error {
	var changes []byte
	return tx.each("SELECT changes FROM list_changes WHERE version > ? ORDER BY version", []any{after}, []any{&changes}, func() error { return visit(changes) })
}

// UpdateList returns the suppression list as it is now, given an earlier version or the zero List.
func (tx *Tx) UpdateList(earlier *suppression.List) (*suppression.List, error) {
	version, err := tx.ListVersion()
	if err != nil {
		return nil, err
	}
	return earlier.Update(version, func(apply func(suppression.Changes) error) error {
		return tx.ListChanges(earlier.Version.Number, apply)
	})
}

// UpdateList is Tx.UpdateList in a transaction of its own.
func (l *Ledger) UpdateList(ctx context.Context, earlier *suppression.List) (list *suppression.List, err error) {
	err = l.View(ctx, func(tx *Tx) error {
		list, err = tx.UpdateList(earlier)
		return err
	})
	return list, err
}

// Suppressed visits each token on the list once, in order, with when its first request was received.
func (tx *Tx) Suppressed(visit func(token match.KindToken, received time.Time) error) error {
	var token []byte
	var kind string
	var received time.Time
	return tx.each("SELECT token, min(kind), min(received_at) FROM in_force GROUP BY token ORDER BY token", nil, []any{&token, &kind, millis{&received}}, func() error {
		if len(token) != sha256.Size {
			return damagedf("a token was changed")
		}
		return visit(match.KindToken{Kind: kind, Token: match.Token(token)}, received)
	})
}

// checkList holds the feed against the log's last word on it, and against the tables that it comes from.
func (tx *Tx) checkList(logged string) (*suppression.List, error) {
	list, err := tx.UpdateList(&suppression.List{})
	if err != nil || (logged != "" || list.Version.Number > 0) && logged != hex.EncodeToString(list.Version.Digest[:]) {
		return nil, damagedf("the suppression list is not the one that was logged")
	}
	var tokens int64
	differs := damagedf("the suppression list is not that of its requests and imports")
	if err := tx.Suppressed(func(token match.KindToken, received time.Time) error {
		if tokens++; list.Get(&token.Token) != suppression.ReceivedOn(received) {
			return differs
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if tokens != list.Len() {
		return nil, differs
	}
	return list, nil
}
