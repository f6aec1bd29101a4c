package sqldb

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

// names scans a JSON list of strings.
type names []string

func (n *names) Scan(cell any) error {
	if *n = nil; cell == nil {
		return nil
	}
	return json.Unmarshal(textOf(cell), n)
}

const pgRelations = `
SELECT c.oid, coalesce(pg_partition_root(c.oid)::oid, c.oid), n.nspname, c.relname, c.relkind::text, c.reltuples::bigint
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', '` + store.LedgerSchema + `')
ORDER BY c.relispartition, n.nspname, c.relname`

var pgKinds = map[string]RelationKind{"r": Table, "p": Table, "v": View, "m": MaterializedView, "f": External}

func (p postgres) readCatalog(ctx context.Context, s *session) (*catalog, error) {
	c := &catalog{product: "PostgreSQL", byOID: map[uint32]*table{}}
	var database, schema, name, kind string
	var oid, root uint32
	var rows int64
	if err := s.one(ctx, "SELECT current_database(), to_json(current_schemas(false))", &database, (*names)(&c.searchPath)); err != nil {
		return nil, err
	}
	err := s.list(ctx, pgRelations, func() {
		if oid == root {
			c.byOID[oid] = c.add(Relation{Table: tableName(schema, name), LineageName: database + "." + schema + "." + name, Kind: pgKinds[kind]}, quote(schema)+"."+quote(name))
			c.byOID[oid].oid = oid
		}
		t := c.byOID[root]
		if c.byOID[oid] = t; kind != "p" {
			t.estimate = max(0, t.estimate) + max(0, rows)
		}
		if kind == "f" && oid != root {
			t.unwritable = store.Blockedf("detach the partition, and map the place that holds its rows", "the partition %s of %s is a foreign table, whose storage is out of sight", name, t.Table)
		}
	}, &oid, &root, &schema, &name, &kind, &rows)
	for _, read := range []func(context.Context, *session, *catalog) error{p.readColumns, p.readHeirs, p.readKeys, p.readTriggers, p.readViews} {
		if err == nil {
			err = read(ctx, s, c)
		}
	}
	for _, t := range c.tables {
		// A key is not unique across the tables that inherit it.
		if t.keyless = t.PrimaryKey == nil || t.heirs != nil; !t.keyless {
			t.addressByKey(func(*column) string { return "" })
		} else if t.Kind == Table || t.Kind == MaterializedView {
			t.address = []addressPart{{of: func(q string) string { return q + "tableoid" }}, {of: func(q string) string { return q + "ctid" }}}
		}
		for i, part := range t.address {
			t.address[i].text = func(q string) string { return part.of(q) + "::text" }
		}
	}
	return c, err
}

// A domain is read as its base type, and an array as its elements.
const pgColumns = `
WITH RECURSIVE bases(oid, base, typmod, required, listed) AS (
	SELECT oid, oid, -1, false, false FROM pg_type WHERE oid IN (SELECT atttypid FROM pg_attribute WHERE attrelid >= 16384)
	UNION ALL
	SELECT b.oid, CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END, greatest(b.typmod, t.typtypmod),
		b.required OR t.typnotnull AND NOT b.listed, b.listed OR t.typtype <> 'd'
	FROM bases b JOIN pg_type t ON t.oid = b.base WHERE t.typtype = 'd' OR t.typcategory = 'A')
SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), t.typname, t.typcategory::text, b.listed, greatest(a.atttypmod, b.typmod),
	a.attnotnull OR b.required, a.attgenerated <> '' OR a.attidentity = 'a', i.any_unique IS NOT NULL, coalesce(i.any_unique, false)
FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
JOIN bases b ON b.oid = a.atttypid JOIN pg_type t ON t.oid = b.base AND t.typtype <> 'd' AND t.typcategory <> 'A'
LEFT JOIN (SELECT indrelid, indkey[0] AS attnum, bool_or(indisunique AND indnkeyatts = 1) AS any_unique
	FROM pg_index WHERE indisvalid AND indpred IS NULL GROUP BY 1, 2) i ON i.indrelid = a.attrelid AND i.attnum = a.attnum
WHERE a.attrelid >= 16384 AND a.attnum > 0 AND NOT a.attisdropped AND NOT c.relispartition AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
ORDER BY a.attrelid, a.attnum`

func (postgres) readColumns(ctx context.Context, s *session, c *catalog) error {
	var next column
	var oid uint32
	var base, category string
	var listed bool
	var modifier int
	return s.list(ctx, pgColumns, func() {
		col := next
		col.quoted, col.Class = quote(col.Name), match.ClassOther
		const header = 4 // of a type modifier
		switch {
		case base == "int2" || base == "int4" || base == "int8":
			col.Class, col.exact, col.bits = match.ClassInteger, true, 8*int(base[3]-'0')
		case base == "numeric":
			col.Class, col.exact, col.bits = match.ClassDecimal, true, 64
			if modifier >= header {
				col.bits = decimalBits((modifier-header)>>16 - (modifier-header)&0x7ff)
			}
		case base == "float4" || base == "float8":
			col.Class = match.ClassFloat
		case base == "uuid":
			col.Class, col.exact = match.ClassUUID, true
		case base == "bytea" && !listed:
			col.Class = match.ClassBinary
		case base == "json" || base == "jsonb":
			col.Class, col.shape = match.ClassText, document
		case category == "C":
			col.Class, col.shape = match.ClassText, structure
		case category == "S":
			col.Class, col.exact, col.longest = match.ClassText, true, max(0, modifier-header)
		case category == "E" || strings.HasPrefix(base, "macaddr"):
			col.Class = match.ClassText
		}
		if listed {
			col.shape, col.exact, col.longest = structure, false, 0
		}
		if t := c.byOID[oid]; t != nil {
			t.add(&col)
		}
	}, &oid, &next.Name, &next.Type, &base, &category, &listed, &modifier, &next.notNull, &next.generated, &next.indexed, &next.unique)
}

// decimalBits is the width of the integers that so many digits can hold.
func decimalBits(digits int) int { return min(64, 3*digits) }

func (postgres) readHeirs(ctx context.Context, s *session, c *catalog) error {
	var heir, parent uint32
	err := s.list(ctx, "SELECT inhrelid, inhparent FROM pg_inherits", func() {
		if h, p := c.byOID[heir], c.byOID[parent]; h != p && h != nil && p != nil {
			h.family, p.heirs = p, append(p.heirs, h)
		}
	}, &heir, &parent)
	for _, t := range c.tables {
		for t.family != t.family.family {
			t.family = t.family.family
		}
	}
	return err
}

// Only PostgreSQL 15 and later have confdelsetcols, hence the detour through JSON.
const pgKeys = `
SELECT k.conname, k.conrelid, k.confrelid, k.confdeltype::text, k.confupdtype::text,
	(SELECT json_agg(attname ORDER BY array_position(k.conkey, attnum)) FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey)),
	(SELECT json_agg(attname ORDER BY array_position(k.confkey, attnum)) FROM pg_attribute WHERE attrelid = k.confrelid AND attnum = ANY (k.confkey)),
	(SELECT json_agg(attname) FROM pg_attribute WHERE attrelid = k.conrelid AND to_jsonb(k) -> 'confdelsetcols' @> to_jsonb(attnum))
FROM pg_constraint k WHERE k.contype IN ('p', 'f') AND k.conparentid = 0 AND k.conrelid >= 16384 ORDER BY k.conrelid, k.conname`

var pgActions = map[string]Action{"a": NoAction, "r": Restrict, "c": Cascade, "n": SetNull, "d": SetDefault}

func (postgres) readKeys(ctx context.Context, s *session, c *catalog) error {
	var name, onDelete, onUpdate string
	var from, to uint32
	var columns, parentColumns, cleared names
	return s.list(ctx, pgKeys, func() {
		child, parent := c.byOID[from], c.byOID[to]
		key := ForeignKey{Name: name, Columns: columns, ParentColumns: parentColumns, OnDelete: pgActions[onDelete], OnUpdate: pgActions[onUpdate]}
		// Each partition may declare the same key for itself.
		same := func(r *reference) bool {
			return r.child == child && r.parent == parent && r.OnDelete == key.OnDelete && slices.Equal(r.Columns, columns) && slices.Equal(r.ParentColumns, parentColumns)
		}
		switch {
		case child == nil:
		case to == 0 && child.oid == from:
			child.PrimaryKey = columns
		case parent != nil && (child.oid == from || !slices.ContainsFunc(c.references, same)):
			c.refer(key, child, parent).cleared = cleared
		}
	}, &name, &from, &to, &onDelete, &onUpdate, &columns, &parentColumns, &cleared)
}

// In tgtype, 8 is DELETE and 16 is UPDATE.
const pgTriggers = `
SELECT tgrelid, tgname FROM pg_trigger WHERE NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 24 <> 0
UNION SELECT ev_class, rulename FROM pg_rewrite WHERE ev_type IN ('2', '4') AND ev_enabled <> 'D' ORDER BY 2`

func (postgres) readTriggers(ctx context.Context, s *session, c *catalog) error {
	var oid uint32
	var name string
	return s.list(ctx, pgTriggers, func() {
		if t := c.byOID[oid]; t != nil && !slices.Contains(t.triggers, name) {
			t.triggers = append(t.triggers, name)
		}
	}, &oid, &name)
}

const pgViews = `
SELECT DISTINCT r.ev_class, d.refobjid, coalesce(a.attname, '')
FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid AND d.refclassid = 'pg_class'::regclass
LEFT JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
WHERE r.ev_type = '1' AND d.refobjid <> r.ev_class AND r.ev_class >= 16384 ORDER BY 1, 2, 3`

func (postgres) readViews(ctx context.Context, s *session, c *catalog) error {
	var from, to uint32
	var name string
	return s.list(ctx, pgViews, func() {
		if view, read := c.byOID[from], c.byOID[to]; view != nil && read != nil {
			if source := view.source(read.Table); name != "" && !slices.Contains(source.Columns, name) {
				source.Columns = append(source.Columns, name)
			}
		}
	}, &from, &to, &name)
}

// traceViews prepares each view's query, and the server says which column each result repeats.
func (postgres) traceViews(ctx context.Context, s *session) error {
	type attribute struct{ table, number uint32 }
	var at attribute
	var name string
	columns := map[attribute]string{}
	err := s.list(ctx, "SELECT attrelid, attnum, attname FROM pg_attribute WHERE attrelid >= 16384 AND attnum > 0", func() { columns[at] = name }, &at.table, &at.number, &name)
	for _, view := range s.catalog.tables {
		var query string
		if err != nil || view.stores() || s.conn.QueryRowContext(ctx, "SELECT pg_get_viewdef($1::oid)", int64(view.oid)).Scan(&query) != nil {
			continue
		}
		err = s.conn.Raw(func(conn any) error {
			// A query that we may not prepare leaves the view with what pg_depend says.
			if prepared, err := conn.(*stdlib.Conn).Conn().PgConn().Prepare(ctx, "", query, nil); err == nil {
				for i, result := range prepared.Fields {
					origin := columns[attribute{result.TableOID, uint32(result.TableAttributeNumber)}]
					if read := s.catalog.byOID[result.TableOID]; read != nil && origin != "" && i < len(view.columns) {
						view.source(read.Table).Copies[view.columns[i].Name] = origin
					}
				}
			}
			return ctx.Err()
		})
	}
	return err
}
