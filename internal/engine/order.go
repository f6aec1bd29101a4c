package engine

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/expunge-dev/expunge/internal/ledger"
)

// Progress is how an order stands, in the words of OpenDSR.
type Progress string

// The stages of an order.
const (
	OrderPending    Progress = "pending" // no dataset or recipient has been touched
	OrderInProgress Progress = "in_progress"
	OrderCompleted  Progress = "completed"
	OrderCancelled  Progress = "cancelled" // or refused
)

// OrderStatus is all that the maker of an order is told of its request.
type OrderStatus struct {
	Progress                  Progress
	Received, Deadline, Ended time.Time
	Rows                      int64
}

// ErrNoOrder reports an id that no order has.
var ErrNoOrder = errors.New("there is no request of yours with that id")

var errOrdered = errors.New("the order is there already")

// SubmitOrder is Submit for one person, with the order and its callbacks in the same transaction.
// An order that is given again makes no second request, even if the first has ended.
func (e *Engine) SubmitOrder(ctx context.Context, order ledger.Order, in Intake, callbacks [][]byte) (OrderStatus, error) {
	earlier, status, err := e.order(ctx, order.ID)
	if errors.Is(err, ErrNoOrder) {
		if err = e.enterOrder(ctx, order, in, callbacks); err == nil || errors.Is(err, errOrdered) {
			earlier, status, err = e.order(ctx, order.ID)
		}
	}
	if err == nil && !bytes.Equal(earlier.Content, order.Content) {
		return OrderStatus{}, refusef("that id belongs to a different request; give each its own")
	}
	return status, err
}

func (e *Engine) enterOrder(ctx context.Context, order ledger.Order, in Intake, callbacks [][]byte) error {
	// A random id can have a short identifier in it by chance, which is no reason to turn a person away.
	if e.checkText(&ledger.Request{Identifiers: in.Identifiers}, "", in.Case, maxCaseBytes) != nil {
		in.Case = ""
	}
	intakes, err := e.tidy([]Intake{in})
	if err != nil {
		return err
	}
	draft := e.newRequest(intakes[0], true)
	_, err = e.accept(ctx, &Plan{intakes: intakes, drafts: []*ledger.Request{draft}, unresolved: true, entered: func(tx *ledger.Tx, r *ledger.Request) error {
		if earlier, err := tx.Order(order.ID); err != nil {
			return err
		} else if earlier != nil {
			return errOrdered
		}
		order.Request, order.Received = r.ID, draft.Handling.Entered.At
		return tx.AddOrder(order, callbacks)
	}})
	return err
}

// Order returns how one stands.
func (e *Engine) Order(ctx context.Context, id []byte) (OrderStatus, error) {
	_, status, err := e.order(ctx, id)
	return status, err
}

func (e *Engine) order(ctx context.Context, id []byte) (order *ledger.Order, status OrderStatus, err error) {
	err = e.view(ctx, func(tx *ledger.Tx) (err error) {
		order, status, err = ReadOrder(tx, id)
		return err
	})
	return order, status, err
}

// ReadOrder is Order, within a transaction.
func ReadOrder(tx *ledger.Tx, id []byte) (*ledger.Order, OrderStatus, error) {
	order, err := tx.Order(id)
	if err != nil {
		return nil, OrderStatus{}, err
	} else if order == nil {
		return nil, OrderStatus{}, ErrNoOrder
	}
	requests, err := tx.Requests(ledger.ByID(order.Request))
	if err != nil || len(requests) == 0 {
		return nil, OrderStatus{}, errors.Join(err, &ledger.Damaged{Reason: order.Request + " cannot be read"})
	}
	r := requests[0]
	status := OrderStatus{Progress: progressOf(r), Received: order.Received, Deadline: r.Deadline, Ended: r.Ended}
	for name := range r.Attempts {
		status.Rows += r.Latest(name).Rows
	}
	return order, status, nil
}

func progressOf(r *ledger.Request) Progress {
	switch {
	case r.Status == ledger.Cancelled, r.Status == ledger.Refused:
		return OrderCancelled
	case r.Status == ledger.Closed && r.Superseded.IsZero():
		return OrderCompleted
	case running(r) && len(r.Attempts)+len(r.Referrals) == 0:
		return OrderPending
	default:
		return OrderInProgress
	}
}

var errBegun = refusef("the erasure has begun or ended, and only a pending one can be cancelled")

// CancelOrder cancels a pending order's request, unless somebody else has asked for it too. It waits for a running batch.
func (e *Engine) CancelOrder(ctx context.Context, id []byte) (OrderStatus, error) {
	order, status, err := e.order(ctx, id)
	if err != nil || status.Progress == OrderCancelled {
		return status, err
	} else if status.Progress != OrderPending {
		return status, errBegun
	}
	if _, err := e.end(ctx, order.Request, "", "cancelled", func(tx *ledger.Tx, r *ledger.Request) error {
		orders, err := tx.CountOrders(r)
		switch h := &r.Handling; {
		case err != nil:
			return err
		case progressOf(r) != OrderPending:
			return errBegun
		case orders > 1 || len(h.Repeated) > 0 || h.Entered.By != e.Actor || !h.Entered.At.Equal(order.Received):
			return refusef("the same person's erasure has been asked for in another request, which stands; ask an operator to cancel %s", r.ID)
		}
		r.Handling.Cancelled = e.act("")
		return tx.Cancel(r, e.now())
	}); err != nil {
		return status, err
	}
	return e.Order(context.WithoutCancel(ctx), id)
}
