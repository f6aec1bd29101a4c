package ledger

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// flags are the columns that hold true or false, which SQLite declares as INTEGER.
var flags = []string{
	"forced", "deep", "reopened", "lifted", "open", "standing", "cancel_asked", "synthetic",
}

// keyColumn is the name of every column whose values are destroyed.
const keyColumn = "sealing_key"

// idiom is a piece of SQLite's dialect, and what PostgreSQL has for it.
type idiom struct {
	pattern *regexp.Regexp
	with    string
}

func rewrite(text string, idioms []idiom) string {
	for _, i := range idioms {
		text = i.pattern.ReplaceAllString(text, i.with)
	}
	return text
}

var statementIdioms = []idiom{
	// Writers take turns, so a number can be the next one, with no sequence to keep in step.
	{regexp.MustCompile(`INSERT INTO (\w+) VALUES \(NULL,`), `INSERT INTO $1 VALUES ((SELECT coalesce(max(number), 0) + 1 FROM $1),`},
	{regexp.MustCompile(`CROSS (JOIN \w+( \w+)? (ON|USING))\b`), `$1`}, // which only fixes the order of a join
	{regexp.MustCompile(`CAST\((\w+) AS TEXT\) ->>`), `convert_from($1, 'UTF8') ->>`},
	// PostgreSQL reads nothing from a document that has a NUL anywhere.
	{regexp.MustCompile(`([\w.]+|convert_from\(\w+, 'UTF8'\)) ->>`), `replace($1, E'\\u0000', E'\\ufffd')::json ->>`},
	{regexp.MustCompile(`\bAS INTEGER\b`), `AS BIGINT`},
	{regexp.MustCompile(`\bx'([0-9a-f]*)'`), `decode('$1', 'hex')`},
}

var schemaIdioms = []idiom{
	{regexp.MustCompile(`--.*`), ``},
	{regexp.MustCompile(`\) STRICT(, WITHOUT ROWID)?`), `)`},
	{regexp.MustCompile(`\b(` + strings.Join(flags, "|") + `) +INTEGER\b`), `$1 BOOLEAN`},
	{regexp.MustCompile(`\bINTEGER\b`), `BIGINT`},
	{regexp.MustCompile(`\bREAL\b`), `DOUBLE PRECISION`},
	{regexp.MustCompile(`\bBLOB\b`), `BYTEA`},
	{regexp.MustCompile(`\bTEXT\b([^)])`), `TEXT COLLATE "C"$1`},
	// The planner's statistics would keep samples of the keys.
	{regexp.MustCompile(`CREATE TABLE (\w+) [^;]*\b` + keyColumn + `\b[^;]*;`), `$0 ALTER TABLE $1 ALTER ` + keyColumn + ` SET STATISTICS 0;`},
	{
		regexp.MustCompile(`CREATE TRIGGER (\w+) (BEFORE \w+ ON \w+) BEGIN SELECT RAISE\(ABORT, ('.*')\); END;`),
		`CREATE FUNCTION $1() RETURNS trigger LANGUAGE plpgsql AS $$$$BEGIN RAISE restrict_violation USING MESSAGE = $3; END$$$$; CREATE TRIGGER $1 $2 EXECUTE FUNCTION $1();`,
	},
}

func translateMigration(text string) string {
	return rewrite(rewrite(text, schemaIdioms), statementIdioms)
}

// statement is one in PostgreSQL's dialect.
type statement struct {
	text string
	// lists has the arguments that come as JSON arrays, by index, and whether each is of bytes in hexadecimal.
	lists map[int]bool
}

var (
	translated sync.Map // by SQLite's text, which never holds a value

	literalOrParameter = regexp.MustCompile(`'[^']*'|\?\d*`)
	inList             = regexp.MustCompile(`(NOT )?IN \(SELECT (value|unhex\(value\)) FROM json_each\(\$(\d+)\)\)`)
)

func translate(query string) *statement {
	if known, ok := translated.Load(query); ok {
		return known.(*statement)
	}
	s, highest := &statement{lists: map[int]bool{}}, 0
	s.text = literalOrParameter.ReplaceAllStringFunc(rewrite(query, statementIdioms), func(found string) string {
		if found[0] != '?' {
			return found
		}
		number, err := strconv.Atoi(found[1:])
		if err != nil {
			number = highest + 1
		}
		highest = max(highest, number)
		return fmt.Sprint("$", number)
	})
	s.text = inList.ReplaceAllStringFunc(s.text, func(found string) string {
		parts := inList.FindStringSubmatch(found)
		number, _ := strconv.Atoi(parts[3])
		s.lists[number-1] = parts[2] != "value"
		if parts[1] != "" {
			return fmt.Sprintf("!= ALL($%d)", number)
		}
		return fmt.Sprintf("= ANY($%d)", number)
	})
	translated.Store(query, s)
	return s
}

// bind returns the arguments as PostgreSQL takes them.
func (s *statement) bind(args []any) (bound []any, err error) {
	bound = slices.Clone(args)
	for i, arg := range bound {
		text, isText := arg.(string)
		if inHex, isList := s.lists[i]; isList && isText {
			if bound[i], err = array(text, inHex); err != nil {
				return nil, err
			}
		} else if isText {
			bound[i] = storable(text)
		}
	}
	return bound, nil
}

// array turns a JSON array of numbers or of strings into a slice.
func array(list string, inHex bool) (any, error) {
	if !strings.Contains(list, `"`) {
		// As text, an empty array fits a column of any type.
		return "{" + strings.Trim(strings.TrimPrefix(list, "null"), "[]") + "}", nil
	}
	var texts []string
	if err := json.Unmarshal([]byte(list), &texts); err != nil {
		return nil, err
	}
	if !inHex {
		for i, text := range texts {
			texts[i] = storable(text)
		}
		return texts, nil
	}
	values := make([][]byte, len(texts))
	for i, text := range texts {
		values[i], _ = hex.DecodeString(text) // hexList wrote it
	}
	return values, nil
}

// storable replaces what PostgreSQL's text cannot hold: NUL, and bytes that are not UTF-8.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}
