package ledger

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A holder that the server does not answer gives up well before the server gives its lease away.
const (
	heartbeatEvery = 5 * time.Second
	giveUpAfter    = 4 // heartbeats
	giveAwayAfter  = time.Minute
	askEvery       = 100 * time.Millisecond
)

// sessionLock is a lease on a connection of its own, which also holds a random lock, the witness.
// Whoever can take the witness knows that this very connection has gone.
type sessionLock struct {
	conn    *pgx.Conn
	witness int64
	stop    context.CancelFunc
	stopped chan struct{}
}

func (p *server) lock(ctx context.Context, name string, waiting, lost func()) (lock, error) {
	config := p.config.Copy()
	config.RuntimeParams["tcp_user_timeout"] = fmt.Sprint(giveAwayAfter.Milliseconds())
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, explainPostgres(err)
	}
	s := &sessionLock{conn: conn, witness: lockKey(rand.Text()), stopped: make(chan struct{})}
	if err := s.take(ctx, name, waiting); err != nil {
		_ = conn.Close(ctx)
		return nil, explainPostgres(err)
	}
	ctx, s.stop = context.WithCancel(context.Background())
	go func() {
		defer close(s.stopped)
		if s.watch(ctx, p.heartbeat); ctx.Err() == nil {
			lost()
		}
	}()
	return s, nil
}

// take asks again and again. A statement that waited would hold a snapshot, and so keep the holder from vacuuming.
func (s *sessionLock) take(ctx context.Context, name string, waiting func()) error {
	for taken := false; ; {
		if err := s.conn.QueryRow(ctx, "SELECT pg_try_advisory_lock($1)", lockKey("lease "+name)).Scan(&taken); err != nil {
			return err
		}
		if taken {
			break
		}
		waiting()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(askEvery):
		}
	}
	// The last holder may have an update under way. It ends before the write lock can be had.
	_, err := s.conn.Exec(ctx, "SELECT pg_advisory_lock($1), pg_advisory_xact_lock($2)", s.witness, lockKey("write"))
	return err
}

// watch returns when the connection has ended or fallen silent, or ctx has ended.
func (s *sessionLock) watch(ctx context.Context, heartbeat time.Duration) {
	within := func(limit time.Duration, do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return do(ctx)
	}
	// Nothing is ever notified. Reading is how the end of the connection is seen at once.
	for {
		if !pgconn.Timeout(within(heartbeat, s.conn.PgConn().WaitForNotification)) || within(giveUpAfter*heartbeat, s.conn.Ping) != nil {
			return
		}
	}
}

func (s *sessionLock) held(tx *Tx) (bool, error) {
	return value[bool](tx, "SELECT NOT pg_try_advisory_xact_lock_shared(?)", s.witness)
}

func (s *sessionLock) release() {
	s.stop()
	<-s.stopped
	ctx, cancel := context.WithTimeout(context.Background(), heartbeatEvery)
	defer cancel()
	// Closing frees it too, but only a moment later, and the next command would say that it waits.
	_, _ = s.conn.Exec(ctx, "SELECT pg_advisory_unlock_all()")
	_ = s.conn.Close(ctx)
}
