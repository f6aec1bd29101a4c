package ledger

import "encoding/json"

// QuerySelection chooses queries.
type QuerySelection struct {
	where string
	args  []any
}

// AllQueries selects every query, and QueriesInHand those that are open or standing.
var (
	AllQueries    = QuerySelection{where: "TRUE"}
	QueriesInHand = QuerySelection{where: "sealing_key IS NOT NULL"}
)

// QueriesByID selects those of the queries that exist.
func QueriesByID(ids ...string) QuerySelection {
	list, _ := json.Marshal(ids)
	return QuerySelection{"id IN (SELECT value FROM json_each(?))", []any{string(list)}}
}

// CanceledAmong selects those of the queries that are canceled, or asked to be.
func CanceledAmong(ids ...string) QuerySelection {
	selection := QueriesByID(ids...)
	selection.where += " AND (cancel_asked OR status = 'canceled')"
	return selection
}

// Queries loads queries, oldest first.
func (tx *Tx) Queries(selection QuerySelection) (queries []*Query, err error) {
	var next Query
	var state string
	var key, sealedFilter, sealedWork []byte
	err = tx.each("SELECT id, dataset, status, open, standing, cancel_asked, canceled_at, batch, state, sealing_key, filter, work FROM queries WHERE "+selection.where+" ORDER BY number", selection.args,
		[]any{&next.ID, &next.Dataset, &next.Status, &next.Open, &next.Standing, &next.CancelAsked, millis{&next.Canceled}, &next.Batch, &state, &key, &sealedFilter, &sealedWork}, func() error {
			q := next
			if queries = append(queries, &q); json.Unmarshal([]byte(state), &q.QueryState) != nil {
				return damagedf("the state of %s was changed", q.ID)
			}
			if key == nil {
				return nil
			}
			return tx.unsealQuery(&q, key, sealedFilter, sealedWork)
		})
	return queries, err
}

func (tx *Tx) unsealQuery(q *Query, wrapped, sealedFilter, sealedWork []byte) (err error) {
	q.keyed = &Request{ID: q.ID}
	if q.keyed.sealer, err = tx.sealerOf(q.ID, wrapped); err != nil {
		return err
	}
	if err := q.keyed.unseal(sealedFilter, &q.Filter); err != nil || sealedWork == nil {
		return err
	}
	var work queryWork
	err = q.keyed.unseal(sealedWork, &work)
	if q.Marks = work.Marks; q.Attempt != nil {
		q.Attempt.Taint = work.Taint
	}
	return err
}

// checkQueries holds the queries against the log, which has each one's creation and end.
func (tx *Tx) checkQueries() error {
	var content []byte
	last := map[string]Event{}
	if err := tx.each("SELECT entry FROM log ORDER BY position", nil, []any{&content}, func() error {
		var entry Entry
		err := json.Unmarshal(content, &entry)
		if entry.Event == QueryCreated || entry.Event == QueryWithdrawn || entry.Event == QueryVerified {
			last[entry.Request] = entry.Event
		}
		return err
	}); err != nil {
		return err
	}
	queries, err := tx.Queries(AllQueries)
	if err != nil {
		return err
	}
	for _, q := range queries {
		want := QueryVerified
		if q.Open {
			want = QueryCreated
		} else if q.Status == QueryCanceled {
			want = QueryWithdrawn
		}
		if last[q.ID] != want {
			return damagedf("%s is not as the log left it", q.ID)
		}
		delete(last, q.ID)
	}
	for id := range last {
		return damagedf("%s is in the log, but has been removed", id)
	}
	return nil
}
