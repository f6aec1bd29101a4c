package txlog

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/store"
)

// Type is a primitive, a struct, an array or a map.
type Type struct {
	Name    string  `json:"type"`
	Fields  []Field `json:"fields"`
	Element *Type   `json:"elementType"`
	Key     *Type   `json:"keyType"`
	Value   *Type   `json:"valueType"`
}

// UnmarshalJSON also accepts the bare name of a primitive.
func (t *Type) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &t.Name)
	}
	type plain Type
	return json.Unmarshal(text, (*plain)(t))
}

// Field is a member of a struct.
type Field struct {
	Name    string `json:"name"`
	Type    Type   `json:"type"`
	Mapping struct {
		ID       int    `json:"delta.columnMapping.id"`
		Physical string `json:"delta.columnMapping.physicalName"`
	} `json:"metadata"`
}

// Column is a leaf of the schema.
type Column struct {
	// Logical is its path as users write it, and Physical as files and statistics do.
	Logical, Physical []string
	// ID is the column mapping id of the innermost field on the path, or 0.
	ID   int
	Type string
	// InMap is set if the path goes on through a map after that field.
	InMap     bool
	Partition bool
}

// Schema is the table's columns at some version.
type Schema struct {
	// Mapped is set under column mapping, and ByID if readers go by field id.
	Mapped, ByID bool
	root         Type
	partitions   []string
}

// Schema parses the metadata's schema.
func (m *Metadata) Schema() (*Schema, error) {
	mode := strings.ToLower(m.Property("delta.columnMapping.mode"))
	s := &Schema{Mapped: mode == "name" || mode == "id", ByID: mode == "id", partitions: m.PartitionColumns}
	if m.SchemaString != "" && json.Unmarshal([]byte(m.SchemaString), &s.root) != nil {
		return nil, store.Blockedf(restoreTheLog, "a schema in its log is damaged")
	}
	return s, nil
}

// Columns lists the leaves.
func (s *Schema) Columns() []Column { return s.leaves(Column{}, s.root) }

func (s *Schema) leaves(c Column, t Type) (leaves []Column) {
	switch t = t.inner(); {
	case t.Key != nil && t.Value != nil:
		return append(s.leaves(c.entry("key"), *t.Key), s.leaves(c.entry("value"), *t.Value)...)
	case t.Name == "struct":
		for _, field := range t.Fields {
			leaves = append(leaves, s.leaves(s.member(c, field), field.Type)...)
		}
		return leaves
	case c.Physical == nil: // a table may have no schema yet
		return nil
	default:
		c.Type = t.Name
		return []Column{c}
	}
}

// Resolve returns the column that a key's path names, or nil.
func (s *Schema) Resolve(path format.Path) (*Column, error) {
	if path.FieldID != 0 {
		columns := s.Columns()
		if at := slices.IndexFunc(columns, func(c Column) bool { return c.ID == path.FieldID && !c.InMap }); at >= 0 {
			return &columns[at], nil
		}
		return nil, nil
	}
	c, t := Column{}, s.root
	for _, name := range path.Names {
		switch {
		case t.Key != nil && name == "key":
			c, t = c.entry(name), t.Key.inner()
		case t.Value != nil:
			c, t = c.entry(name), t.Value.inner()
		default:
			names := make([]string, len(t.Fields))
			for i, field := range t.Fields {
				names[i] = field.Name
			}
			at, err := format.Pick(names, name)
			if at < 0 {
				return nil, err
			}
			c, t = s.member(c, t.Fields[at]), t.Fields[at].Type.inner()
		}
	}
	c.Type = t.Name
	return &c, nil
}

// inner goes through any arrays.
func (t Type) inner() Type {
	for t.Element != nil {
		t = *t.Element
	}
	return t
}

func (s *Schema) member(parent Column, field Field) Column {
	c, physical := Column{}, field.Name
	if s.Mapped && field.Mapping.Physical != "" {
		c.ID, physical = field.Mapping.ID, field.Mapping.Physical
	}
	c.Logical, c.Physical = append(slices.Clone(parent.Logical), field.Name), append(slices.Clone(parent.Physical), physical)
	c.Partition = parent.Logical == nil && slices.ContainsFunc(s.partitions, func(p string) bool { return strings.EqualFold(p, field.Name) })
	return c
}

func (c Column) entry(name string) Column {
	c.Logical, c.Physical, c.InMap = append(slices.Clone(c.Logical), name), append(slices.Clone(c.Physical), name), true
	return c
}
