package ledger

import (
	"cmp"
	"fmt"
	"time"
)

// Order is a request as another system made it, under an id of its own. Several can share a request.
type Order struct {
	// ID and Content are keyed hashes.
	ID, Content []byte
	Request     string
	Received    time.Time
}

// AddOrder records an order, with the callbacks that are to follow it. A target is sealed.
func (tx *Tx) AddOrder(o Order, targets [][]byte) error {
	err := tx.exec("INSERT INTO orders VALUES (?, ?, ?, ?)", o.ID, o.Content, o.Request, toMillis(o.Received))
	for i := 0; i < len(targets) && err == nil; i++ {
		id := fmt.Appendf(nil, "%x.%d", o.ID, i)
		err = tx.exec("INSERT INTO callbacks VALUES (?, ?, ?, ?, '', 1, 0)", id, o.ID, o.Request, tx.seal(targets[i], string(id)))
	}
	return err
}

// Order returns nil if there is none with that id.
func (tx *Tx) Order(id []byte) (found *Order, err error) {
	o := Order{ID: id}
	err = tx.each("SELECT content, request, received_at FROM orders WHERE id = ?", []any{id}, []any{&o.Content, &o.Request, millis{&o.Received}}, func() error {
		found = &o
		return nil
	})
	return found, err
}

// CountOrders counts those that a request serves.
func (tx *Tx) CountOrders(r *Request) (int64, error) {
	return value[int64](tx, "SELECT count(*) FROM orders WHERE request = ?", r.ID)
}

// handOverOrders has a merged request's orders follow the one that took it over.
func (tx *Tx) handOverOrders(r *Request) error {
	if r.Handling.MergedInto == "" {
		return nil
	}
	return cmp.Or(tx.exec("UPDATE orders SET request = ? WHERE request = ?", r.Handling.MergedInto, r.ID), tx.wakeCallbacks(r),
		tx.exec("UPDATE callbacks SET request = ? WHERE request = ?", r.Handling.MergedInto, r.ID))
}
