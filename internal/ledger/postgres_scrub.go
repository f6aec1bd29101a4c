package ledger

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// unscrubbed is the setting that has the last transaction whose destroyed keys may still be in dead rows.
const unscrubbed = "unscrubbed"

// scrubEvery spares a busy server, whose every use of a table waits while that is written anew.
const scrubEvery = 10 * time.Minute

// noteDestroyed leaves word for whichever process scrubs next, in case this one is killed.
func (tx *Tx) noteDestroyed() error {
	if !tx.destroyed || !tx.ledger.config.shared() {
		return nil
	}
	id, err := value[string](tx, "SELECT pg_current_xact_id()::xid::text")
	return errors.Join(err, tx.set(unscrubbed, id))
}

// scrub writes the tables of keys anew, since a plain VACUUM leaves a dead row's bytes in its page.
func (p *server) scrub(ctx context.Context, l *Ledger, when occasion) error {
	switch {
	case when == afterDestroying:
		p.destroyed.Store(true)
	case when == afterBatch && time.Since(time.Unix(p.scrubbed.Load(), 0)) >= scrubEvery:
		return p.rewriteKeyTables(ctx, l)
	case when == atClose && p.destroyed.Swap(false):
		_ = p.rewriteKeyTables(ctx, l) // the work is done, and the next batch tries again
	}
	return nil
}

func (p *server) rewriteKeyTables(ctx context.Context, l *Ledger) error {
	var last string
	if err := l.View(ctx, func(tx *Tx) (err error) {
		last, err = tx.setting(unscrubbed)
		return err
	}); err != nil || last == "" {
		return err
	}
	p.scrubbed.Store(time.Now().Unix())
	// It gives way to a long reader, behind which it would hold up everybody else.
	config := p.config.Copy()
	config.RuntimeParams["lock_timeout"] = "1s"
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, t := range tables() {
		if !strings.Contains(t.declaration, keyColumn) {
			continue
		}
		if _, err := conn.Exec(ctx, "VACUUM FULL "+t.name); err != nil {
			return err
		}
		// A row that an older snapshot could still see has been copied, and is for another time.
		var clean bool
		if err := conn.QueryRow(ctx, "SELECT age(relfrozenxid) < age($1::text::xid) FROM pg_class WHERE oid = $2::text::regclass", last, t.name).Scan(&clean); err != nil || !clean {
			return err
		}
	}
	return l.Update(ctx, func(tx *Tx) error {
		return tx.exec("DELETE FROM settings WHERE name = ? AND value = ?", unscrubbed, last)
	})
}
