package ledger

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/expunge-dev/expunge/internal/match"
)

// CheckKinds does for a map that has changed what Connect does for the first.
func (l *Ledger) CheckKinds(ctx context.Context, kinds map[string]match.Kind) error {
	return l.View(ctx, func(tx *Tx) error { return tx.checkKinds(kinds) })
}

// checkKinds refuses a map that has renamed or retyped a kind of which there are tokens.
// Those tokens would match nothing, and every search for them would pass.
func (tx *Tx) checkKinds(kinds map[string]match.Kind) error {
	var name string
	var pinned string
	return tx.each("SELECT name, type FROM kinds ORDER BY name", nil, []any{&name, &pinned}, func() error {
		if kinds[name].Signature() == pinned {
			return nil
		}
		return &Mismatch{fmt.Sprintf("people were suppressed by %s as an identifier of type %s, which the map has changed or removed; put it back under identifiers", name, pinned)}
	})
}

// PinKind records the type of a kind that is about to get tokens.
func (tx *Tx) PinKind(kind match.Kind) error {
	pinned, err := value[string](tx, "INSERT INTO kinds VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING type", kind.Name, kind.Signature())
	if err == nil && pinned != kind.Signature() {
		return &Mismatch{fmt.Sprintf("another command has just suppressed somebody by %s as an identifier of type %s; use the same map", kind.Name, pinned)}
	}
	return err
}

// noteKinds records the kinds by which one person is known.
func (tx *Tx) noteKinds(tokens []match.KindToken) error {
	kinds := strings.Join(match.Person{Tokens: tokens}.Kinds(), " ")
	if kinds == "" || slices.Contains(tx.kindSets, kinds) {
		return nil
	}
	tx.kindSets = append(tx.kindSets, kinds)
	return tx.exec("INSERT INTO kind_sets VALUES (?) ON CONFLICT DO NOTHING", kinds)
}

// KindSets returns each set of kinds by which somebody has been suppressed.
func (tx *Tx) KindSets() (sets [][]string, err error) {
	var kinds string
	err = tx.each("SELECT kinds FROM kind_sets ORDER BY kinds", nil, []any{&kinds}, func() error {
		sets = append(sets, strings.Fields(kinds))
		return nil
	})
	return sets, err
}
