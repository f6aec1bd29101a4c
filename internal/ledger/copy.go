package ledger

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// localSettings say something of one database, and not of the ledger that is in it.
var localSettings = []string{movedTo, arrivingFrom, moveID, unscrubbed}

// eachStored visits a table's rows, with values that either database takes. The row is reused.
func (tx *Tx) eachStored(ctx context.Context, table string, visit func(row []any) error) error {
	var columns []string
	var row, dest []any
	return tx.eachRow("SELECT * FROM "+table, nil, func(rows *sql.Rows) (err error) {
		if columns == nil {
			if columns, err = rows.Columns(); err != nil {
				return err
			}
			row = make([]any, len(columns))
			for i := range row {
				dest = append(dest, &row[i])
			}
		}
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		for i, v := range row {
			if n, ok := v.(int64); ok && slices.Contains(flags, columns[i]) {
				row[i] = n != 0
			} else if b, ok := v.([]byte); ok && b == nil {
				row[i] = []byte{} // which is not NULL
			}
		}
		if name, _ := row[0].(string); table == "settings" && slices.Contains(localSettings, name) {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(row)
	})
}

// replaceWith gives a ledger another's rows in place of its own, and reads them back.
func (tx *Tx) replaceWith(ctx context.Context, source *Tx) error {
	if err := tx.empty(); err != nil {
		return err
	}
	for _, t := range tables() {
		var sent, stored rowSum
		insert := tx.inserter(t.name)
		if err := source.eachStored(ctx, t.name, func(row []any) error {
			sent.add(row)
			return insert.add(row...)
		}); err != nil {
			return err
		}
		if err := insert.flush(); err != nil {
			return err
		}
		if err := tx.eachStored(ctx, t.name, func(row []any) error { stored.add(row); return nil }); err != nil {
			return err
		}
		if sent != stored {
			return fmt.Errorf("the copy of the ledger's table %s does not read back as it was written, so it was not kept", t.name)
		}
		if err := tx.exec(tx.either("SELECT 1", "ANALYZE "+t.name)); err != nil {
			return err
		}
	}
	return nil
}

// empty deletes, because a reader whose snapshot is older than a TRUNCATE would see an empty list.
func (tx *Tx) empty() error {
	before, after := []string{"ALTER TABLE log DISABLE TRIGGER USER"}, []string{"ALTER TABLE log ENABLE TRIGGER USER"}
	if !tx.ledger.config.shared() {
		var name, definition string
		before, after = nil, nil
		if err := tx.each("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'", nil, []any{&name, &definition}, func() error {
			before, after = append(before, "DROP TRIGGER "+name), append(after, definition)
			return nil
		}); err != nil {
			return err
		}
	}
	for _, t := range slices.Backward(tables()) {
		before = append(before, "DELETE FROM "+t.name)
	}
	for _, statement := range append(before, after...) {
		if err := tx.exec(statement); err != nil {
			return err
		}
	}
	tx.tree, tx.destroyed = nil, true
	return nil
}

// rowSum stands for a table's rows, in whatever order they come. Each has a key, so no two cancel out.
type rowSum [sha256.Size]byte

func (s *rowSum) add(row []any) {
	hash := sha256.New()
	for _, v := range row {
		switch v := v.(type) {
		case string:
			v = storable(v)
			fmt.Fprintf(hash, "text %d %s", len(v), v)
		case []byte:
			fmt.Fprintf(hash, "bytes %d %s", len(v), v)
		default:
			fmt.Fprintf(hash, "%T %[1]v;", v)
		}
	}
	subtle.XORBytes(s[:], s[:], hash.Sum(nil))
}

// inserter adds many rows to a table, in few round trips. It keeps the values until it is flushed.
type inserter struct {
	tx          *Tx
	table       string
	values      []any
	rows, bytes int
}

const maxInsertRows, maxInsertBytes = 500, 4 << 20

func (tx *Tx) inserter(table string) *inserter { return &inserter{tx: tx, table: table} }

func (in *inserter) add(row ...any) error {
	in.values, in.rows = append(in.values, row...), in.rows+1
	for _, v := range row {
		switch v := v.(type) {
		case string:
			in.bytes += len(v)
		case []byte:
			in.bytes += len(v)
		}
	}
	if in.tx.ledger.config.shared() && in.rows < maxInsertRows && in.bytes < maxInsertBytes {
		return nil
	}
	return in.flush()
}

func (in *inserter) flush() error {
	if in.rows == 0 {
		return nil
	}
	row := ", (?" + strings.Repeat(", ?", len(in.values)/in.rows-1) + ")"
	err := in.tx.exec("INSERT INTO "+in.table+" VALUES"+strings.Repeat(row, in.rows)[1:], in.values...)
	in.values, in.rows, in.bytes = in.values[:0], 0, 0
	return err
}

// receiver opens a ledger that is to be given another's rows, whatever is in it now.
func (l *Ledger) receiver(ctx context.Context, config Config) (*Ledger, error) {
	config.anyState = true
	target, err := reach(config)
	if err != nil {
		return nil, err
	}
	target.Secrets = l.Secrets
	held, release, err := target.lease(ctx, openLease, nil)
	if err == nil {
		err = target.migrate(held, true)
		release()
	}
	if err != nil {
		_ = target.db.Close() // nothing was written
		return nil, explain(err)
	}
	return target, nil
}
