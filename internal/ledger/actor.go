package ledger

import (
	"context"
	"encoding/hex"
	"sync/atomic"
	"time"
)

// Acted records a change that leaves no entry of its own. Its subject names the action.
const Acted Event = "acted"

// Attribution says in whose name the entries of a context are logged.
type Attribution struct {
	name   string
	logged atomic.Bool
}

type attributionKey struct{}

// Attribute has every entry that is logged under the context name the actor.
func Attribute(ctx context.Context, actor string) (context.Context, *Attribution) {
	a := &Attribution{name: actor}
	return context.WithValue(ctx, attributionKey{}, a), a
}

// Logged reports whether an entry has been logged in the actor's name.
func (a *Attribution) Logged() bool { return a.logged.Load() }

// ActAs attributes the rest of the transaction to an actor.
func (tx *Tx) ActAs(actor string) { tx.ctx, _ = Attribute(tx.ctx, actor) }

// actor returns the id by which the log knows whoever is acting, or "". The name is sealed
// apart from the log, which can never lose anything.
func (tx *Tx) actor() (string, error) {
	a, _ := tx.ctx.Value(attributionKey{}).(*Attribution)
	if a == nil || a.name == "" {
		return "", nil
	}
	a.logged.Store(true)
	if tx.acting.name == a.name {
		return tx.acting.id, nil
	}
	id := hex.EncodeToString(tx.ledger.Secrets.Keyed("actors", []byte(a.name))[:8])
	tx.acting.name, tx.acting.id = a.name, id
	return id, tx.exec("INSERT INTO actors VALUES (?, ?) ON CONFLICT DO NOTHING", id, tx.seal([]byte(a.name), id))
}

// Act logs a change by its action's name, which is the program's own text.
func (l *Ledger) Act(ctx context.Context, action string, at time.Time) error {
	return l.Share(ctx, func(tx *Tx) error { return tx.Log(Entry{Time: at, Event: Acted, Subject: action}) })
}
