package engine

import (
	"context"
	"slices"

	"github.com/expunge-dev/expunge/internal/ledger"
)

// queryLease is held from the scheduling of a plan until what it removed is in the ledger.
const queryLease = "queries"

// errNoQuery does not repeat the id, which may be a filter typed in its place.
var errNoQuery = refusef("there is no query with that id; `expunge query list` shows them")

func storedQuery(tx *ledger.Tx, id string) (*ledger.Query, error) {
	queries, err := tx.Queries(ledger.QueriesByID(id))
	if err == nil && len(queries) == 0 {
		err = errNoQuery
	}
	if err != nil {
		return nil, err
	}
	return queries[0], nil
}

func (e *Engine) changeQuery(ctx context.Context, id string, change func(*ledger.Tx, *ledger.Query) error) (report QueryReport, err error) {
	if err := e.update(ctx, func(tx *ledger.Tx) error {
		q, err := storedQuery(tx, id)
		if err == nil {
			err = change(tx, q)
		}
		if err != nil {
			return err
		}
		return tx.DropInventories()
	}); err != nil {
		return report, err
	}
	return e.Query(ctx, id)
}

// CancelQuery stops a query that is queued or scheduled. It needs no batch to end: one that is
// running finishes the files that it has begun, and so the report says exactly what has gone.
func (e *Engine) CancelQuery(ctx context.Context, id string) (QueryReport, error) {
	tooLate := refusef("%s is done, so its rows are gone and it can no longer be canceled", id)
	report, err := e.changeQuery(ctx, id, func(tx *ledger.Tx, q *ledger.Query) error {
		switch q.Status {
		case ledger.QueryQueued:
			return tx.CancelQuery(q, e.now())
		case ledger.QueryScheduled:
			return tx.AskToCancel(q)
		case ledger.QueryDone:
			if q.Standing {
				return refusef("%v; its filter still stands, until `expunge query lift %s`", tooLate, id)
			}
			return tooLate
		default:
			return refusef("%s has been canceled already", id)
		}
	})
	if err != nil || report.Status == ledger.QueryCanceled {
		return report, err
	}
	ctx, release, err := e.ledger.Lease(ctx, queryLease, e.Watcher.Waiting)
	if err != nil {
		return report, err
	}
	defer release()
	if err := e.recallWorkersFrom(ctx, report.Dataset); err != nil {
		return report, err
	}
	report, err = e.changeQuery(ctx, id, func(tx *ledger.Tx, q *ledger.Query) error {
		switch q.Status {
		case ledger.QueryScheduled:
			return tx.CancelQuery(q, e.now())
		case ledger.QueryDone:
			return tooLate
		default:
			return nil
		}
	})
	if err != nil || report.Underway == 0 {
		return report, err
	}
	return report, e.warnOfWorkers(ctx, report.Dataset, id+" is canceled")
}

// canceledAmong returns, as the ledger has them, the queries that are canceled or asked to be.
func canceledAmong(tx *ledger.Tx, queries []*ledger.Query) ([]*ledger.Query, error) {
	ids := make([]string, len(queries))
	for i, q := range queries {
		ids[i] = q.ID
	}
	return tx.Queries(ledger.CanceledAmong(ids...))
}

// dropCanceled takes out of a search the queries that are canceled, and cancels those that are asked to be.
func (p *pass) dropCanceled(ctx context.Context, queries []*query) error {
	var sought []*ledger.Query
	for _, q := range queries {
		if q != nil {
			sought = append(sought, q.Query)
		}
	}
	return p.update(ctx, func(tx *ledger.Tx) error {
		canceled, err := canceledAmong(tx, sought)
		for _, stored := range canceled {
			at := slices.IndexFunc(queries, func(q *query) bool { return q != nil && q.ID == stored.ID })
			queries[at].Open, queries[at] = false, nil
			if stored.CancelAsked && err == nil {
				err = tx.CancelQuery(stored, p.now())
			}
		}
		return err
	})
}

// DecideQuery answers a query that cannot tell earlier rows from later ones. With includeLater it is
// scheduled afresh, and covers all that is there then. Otherwise the rows in doubt stay.
func (e *Engine) DecideQuery(ctx context.Context, id string, includeLater bool) (QueryReport, error) {
	ctx, release, err := e.lease(ctx)
	if err != nil {
		return QueryReport{}, err
	}
	defer release()
	return e.changeQuery(ctx, id, func(tx *ledger.Tx, q *ledger.Query) error {
		if !q.Mixed || !q.Open {
			return refusef("%s is not waiting for a decision", id)
		}
		answer := "leave later rows"
		if includeLater {
			answer, q.Batch, q.LiteralsStay = "include later rows", 0, false
		}
		q.Mixed, q.Left, q.Marks, q.Underway, q.Updated = false, !includeLater, nil, 0, e.now()
		q.Attempt.Phase, q.Attempt.Obstacles = ledger.Pending, nil
		if err := tx.SaveQuery(q); err != nil {
			return err
		}
		return tx.Log(ledger.Entry{Time: e.now(), Event: ledger.QueryDecided, Request: id, Dataset: q.Dataset, Outcomes: map[string][]string{answer: {id}}})
	})
}

// LiftQuery takes a standing filter out of force.
func (e *Engine) LiftQuery(ctx context.Context, id string) (QueryReport, error) {
	return e.changeQuery(ctx, id, func(tx *ledger.Tx, q *ledger.Query) error {
		if !q.Standing {
			return refusef("%s is not standing", id)
		}
		return tx.LiftQuery(q, e.now())
	})
}
