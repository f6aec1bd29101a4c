package ledger

import (
	"context"
	"errors"
	"sync"
)

// group gathers the changes that arrive while a commit is waiting for the disk.
type group struct {
	committing sync.Mutex

	mutex   sync.Mutex
	waiting []*share
}

// share is one caller's part of a transaction.
type share struct {
	ctx    context.Context
	change func(*Tx) error

	// These belong to whoever is committing.
	ended bool
	err   error
}

// Share is Update, but the transaction may hold other callers' changes too, so that one flush of
// the disk serves them all. If another's fails, change is rolled back and run again.
func (l *Ledger) Share(ctx context.Context, change func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	g, mine := &l.group, &share{ctx: context.WithoutCancel(ctx), change: change}
	g.mutex.Lock()
	g.waiting = append(g.waiting, mine)
	g.mutex.Unlock()

	g.committing.Lock()
	defer g.committing.Unlock()
	if !mine.ended {
		l.commitShares()
	}
	return mine.err
}

func (g *group) take() []*share {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	taken := g.waiting
	g.waiting = nil
	return taken
}

var errAbandoned = errors.New("a change that shared this one's transaction broke off; try again")

// commitShares ends every share that is waiting.
func (l *Ledger) commitShares() {
	var shares []*share
	var oneFailed bool
	// The transaction is under nobody's lease, so that the loss of one fails only its own share.
	err := l.Update(context.Background(), func(tx *Tx) error {
		// Only now, since more will have come while the transaction waited for its turn.
		shares = append(shares, l.group.take()...)
		for _, s := range shares {
			s.ended, s.err = true, errAbandoned // which stands after a panic
		}
		for _, s := range shares {
			tx.ctx = s.ctx
			if err := tx.all((*Tx).fence, s.change); err != nil {
				oneFailed = true
				return err
			}
		}
		if len(shares) > 1 {
			tx.ActAs("") // what the commit logs is for them all
		}
		return nil
	})
	if len(shares) == 0 { // it could not begin
		shares = l.group.take()
	}
	for _, s := range shares {
		if oneFailed && len(shares) > 1 {
			err = l.Update(s.ctx, s.change)
		}
		s.ended, s.err = true, err
	}
}
