package ledger

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/expunge-dev/expunge/internal/match"
)

func lines(t *testing.T, db *sql.DB, query string) (all []string) {
	t.Helper()
	rows, err := db.Query(query)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		all = append(all, "")
		must(t, rows.Scan(&all[len(all)-1]))
	}
	must(t, rows.Err())
	return slices.Sorted(slices.Values(all))
}

// Each pair of queries describes one side of the schema, in the same words for both databases.
var schemaQueries = map[string][2]string{
	"columns": {
		`SELECT s.name || ' ' || c.cid || ' ' || c.name || ' ' || c.type || iif(c."notnull" OR c.pk, ' required', '')
			FROM sqlite_schema s, pragma_table_info(s.name) c WHERE s.type = 'table' AND s.name NOT IN ('goose_db_version', 'sqlite_sequence')`,
		`SELECT relname || ' ' || attnum - 1 || ' ' || attname || ' '
			|| CASE atttypid::regtype::text WHEN 'bigint' THEN 'INTEGER' WHEN 'boolean' THEN 'INTEGER' WHEN 'bytea' THEN 'BLOB' WHEN 'double precision' THEN 'REAL'
				ELSE upper(atttypid::regtype::text) || CASE WHEN attcollation = '"C"'::regcollation THEN '' ELSE ' in another order' END END
			|| CASE WHEN attnotnull THEN ' required' ELSE '' END
			FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r' AND attnum > 0 AND relname != 'goose_db_version'`,
	},
	"indexes": {
		`SELECT s.name || ' ' || iif(i.origin = 'c', i.name, '') || ' (' || (SELECT group_concat(coalesce(name, '?'), ',') FROM pragma_index_info(i.name)) || ')' || iif(i."unique", ' unique', '') || iif(i.partial, ' partial', '')
			FROM sqlite_schema s, pragma_index_list(s.name) i WHERE s.type = 'table'
		UNION ALL SELECT s.name || '  (' || c.name || ') unique' FROM sqlite_schema s, pragma_table_info(s.name) c
			WHERE s.type = 'table' AND c.pk AND s.name != 'goose_db_version' AND NOT EXISTS (SELECT 1 FROM pragma_index_list(s.name) WHERE origin = 'pk')`,
		`SELECT relname || ' ' || CASE WHEN EXISTS (SELECT 1 FROM pg_constraint WHERE conindid = indexrelid AND contype != 'f') THEN '' ELSE indexrelid::regclass::text END
			|| ' (' || (SELECT string_agg(coalesce(attname, '?'), ',' ORDER BY n) FROM unnest(indkey) WITH ORDINALITY k(key, n) LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = key) || ')'
			|| CASE WHEN indisunique THEN ' unique' ELSE '' END || CASE WHEN indpred IS NOT NULL THEN ' partial' ELSE '' END
			FROM pg_index JOIN pg_class c ON c.oid = indrelid WHERE relnamespace = current_schema()::regnamespace AND relname != 'goose_db_version'`,
	},
	"foreign keys": {
		`SELECT s.name || ' ' || k."table" FROM sqlite_schema s, pragma_foreign_key_list(s.name) k WHERE k.seq = 0`,
		`SELECT conrelid::regclass || ' ' || confrelid::regclass FROM pg_constraint WHERE contype = 'f'`,
	},
	"views and triggers": {
		`SELECT name FROM sqlite_schema WHERE type IN ('view', 'trigger')`,
		`SELECT viewname FROM pg_views WHERE schemaname = current_schema() UNION ALL SELECT tgname FROM pg_trigger WHERE NOT tgisinternal`,
	},
}

func TestBothDatabasesHaveTheSameSchema(t *testing.T) {
	local, shared := connect(t, inSQLite(t)), connect(t, inPostgres(t))
	for what, queries := range schemaQueries {
		if ours, theirs := lines(t, local.db, queries[0]), lines(t, shared.db, queries[1]); len(ours) == 0 || !slices.Equal(ours, theirs) {
			t.Errorf("SQLite has the %s\n%s\nand PostgreSQL has\n%s", what, strings.Join(ours, "\n"), strings.Join(theirs, "\n"))
		}
	}
	var copied []string
	for _, table := range tables() {
		copied = append(copied, table.name)
	}
	slices.Sort(copied)
	if all := lines(t, shared.db, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename != 'goose_db_version'"); !slices.Equal(copied, all) {
		t.Errorf("a move or a backup copies %v, of %v", copied, all)
	}
}

func TestAMigrationThatWasPassedOverIsApplied(t *testing.T) {
	onBoth(t, func(t *testing.T, newConfig func(*testing.T) Config) {
		config := newConfig(t)
		_, err := connect(t, config).db.Exec("DROP TABLE notices; DROP TABLE refusals; DELETE FROM goose_db_version WHERE version_id = 5")
		must(t, err)
		_, err = connect(t, config).Check(t.Context())
		must(t, err)
	})
}

func TestStatementsMeanTheSameInBoth(t *testing.T) {
	onBoth(t, func(t *testing.T, newConfig func(*testing.T) Config) {
		l := connect(t, newConfig(t))
		r, err := accept(t, l, "a@example.com")
		must(t, err)
		for _, c := range []struct {
			want, query string
			args        []any
		}{
			{"? x", "SELECT '? ' || ?", []any{"x"}},
			{"bab", "SELECT ?2 || ?1 || ?2", []any{"a", "b"}},
			{"1", "SELECT count(*) FROM requests WHERE number IN (SELECT value FROM json_each(?))", []any{"[7,1]"}},
			{"1", "SELECT count(*) FROM requests WHERE number NOT IN (SELECT value FROM json_each(?))", []any{"[]"}},
			{"0", "SELECT count(*) FROM requests WHERE id IN (SELECT value FROM json_each(?))", []any{"null"}},
			{"1", "SELECT count(*) FROM requests WHERE id IN (SELECT value FROM json_each(?))", []any{fmt.Sprintf(`["\"},{\\", "\u0000", %q]`, r.ID)}},
			{"0", "SELECT count(*) FROM requests WHERE id = ?", []any{"\x00\xff"}},
			{"1", "SELECT count(*) FROM suppressions WHERE token IN (SELECT unhex(value) FROM json_each(?))", []any{hexList(match.Bare(r.Tokens))}},
			{"0", "SELECT count(*) FROM suppressions WHERE token IN (SELECT unhex(value) FROM json_each(?))", []any{"[]"}},
			{"found", "SELECT doc ->> 'b' FROM (SELECT CAST(? AS TEXT) AS doc) AS one", []any{`{"a":"\u0000","b":"found"}`}},
			{"accepted", "SELECT CAST(entry AS TEXT) ->> 'event' FROM log WHERE position = 0", nil},
			{"5000000000", "SELECT CAST('5000000000' AS INTEGER)", nil},
		} {
			must(t, l.View(t.Context(), func(tx *Tx) error {
				if got, err := value[string](tx, c.query, c.args...); err != nil || got != c.want {
					t.Errorf("%s gave %q and %v", c.query, got, err)
				}
				return nil
			}))
		}
	})
}
