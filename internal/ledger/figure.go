package ledger

import (
	"encoding/json"
	"time"
)

// Series names a kind of figure.
type Series string

// The series. Each says what its label, its things and its amount are.
const (
	Absences    Series = "absence"   // the bucket; requests; milliseconds from receipt to first close
	Allowances  Series = "allowed"   // whether late; requests; milliseconds from receipt to deadline
	Remains     Series = "remains"   // what and where; requests; nothing
	RowsRemoved Series = "removed"   // nothing; nothing; rows
	Rewrites    Series = "rewritten" // nothing; tasks; bytes
	GateRows    Series = "gate"      // the gate; rows seen; hits
)

// Figure is a part of a series' sum for a moment and a label.
type Figure struct {
	Series Series    `json:"s"`
	Moment time.Time `json:"m,omitzero"`
	Label  string    `json:"l,omitempty"`
	Things int64     `json:"t,omitempty"`
	Amount int64     `json:"a,omitempty"`
	// Most is, in a sum, the greatest amount that was ever added.
	Most int64 `json:"-"`
}

// Day is the moment of a daily figure.
func Day(t time.Time) time.Time { return t.UTC().Truncate(24 * time.Hour) }

// AddFigure adds to a sum for good.
func (tx *Tx) AddFigure(f Figure) error {
	changes := sums{}
	changes.add(f, 1)
	return changes.store(tx)
}

type sumKey struct {
	series Series
	moment int64
	label  string
}

// sums are changes that are still to be stored.
type sums map[sumKey]Figure

func (s sums) add(f Figure, sign int64) {
	key := sumKey{f.Series, toMillis(f.Moment), f.Label}
	sum := s[key]
	s[key] = Figure{Things: sum.Things + sign*f.Things, Amount: sum.Amount + sign*f.Amount, Most: max(sum.Most, sign*f.Amount)}
}

func (s sums) store(tx *Tx) error {
	for key, change := range s {
		if change.Things == 0 && change.Amount == 0 {
			continue
		}
		err := tx.exec(`INSERT INTO figures VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (series, moment, label) DO UPDATE
			SET things = figures.things + excluded.things, amount = figures.amount + excluded.amount,
			most = CASE WHEN excluded.most > figures.most THEN excluded.most ELSE figures.most END`,
			string(key.series), key.moment, key.label, change.Things, change.Amount, change.Most)
		if err == nil && change.Things < 0 {
			err = tx.exec("DELETE FROM figures WHERE series = ? AND moment = ? AND label = ? AND things = 0", string(key.series), key.moment, key.label)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// FiguresFrom returns a series' first sums from a moment on, oldest first. From the zero time, that starts with the undated.
func (tx *Tx) FiguresFrom(series Series, from time.Time, most int) ([]Figure, error) {
	return tx.figures("SELECT moment, label, things, amount, most FROM figures WHERE series = ? AND moment >= ? ORDER BY moment, label LIMIT ?", string(series), toMillis(from), most)
}

// LastFigures returns a series' last sums, newest first.
func (tx *Tx) LastFigures(series Series, most int) ([]Figure, error) {
	return tx.figures("SELECT moment, label, things, amount, most FROM figures WHERE series = ? ORDER BY moment DESC LIMIT ?", string(series), most)
}

// Totals returns a series' sum over all time, for each label.
func (tx *Tx) Totals(series Series) ([]Figure, error) {
	return tx.figures("SELECT 0, label, CAST(sum(things) AS BIGINT), CAST(sum(amount) AS BIGINT), max(most) FROM figures WHERE series = ? GROUP BY label", string(series))
}

func (tx *Tx) figures(query string, args ...any) (figures []Figure, err error) {
	var f Figure
	err = tx.each(query, args, []any{millis{&f.Moment}, &f.Label, &f.Things, &f.Amount, &f.Most}, func() error {
		figures = append(figures, f)
		return nil
	})
	return figures, err
}

// RemovedByQueries returns the rows that queries have removed, by the day on which their batch last moved.
func (tx *Tx) RemovedByQueries() (map[time.Time]int64, error) {
	removed, progress := map[time.Time]int64{}, []byte(nil)
	return removed, tx.each("SELECT progress FROM query_batches", nil, []any{&progress}, func() error {
		var batch QueryBatch
		err := json.Unmarshal(progress, &batch)
		if batch.Removed > 0 {
			removed[Day(batch.Updated)] += batch.Removed
		}
		return err
	})
}
