package server

import (
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/expunge-dev/expunge/internal/access"
)

// strangerRate is the calls each second from one address that has not signed in.
const strangerRate = 100

// limits has a bucket of one second's calls for each credential, and for each stranger's address.
type limits struct {
	mutex   sync.Mutex
	buckets map[string]*rate.Limiter
	tidied  time.Time
}

func (l *limits) allow(caller access.Principal, r *http.Request, perSecond int64) bool {
	key := caller.Credential
	if key == "" {
		key, _, _ = net.SplitHostPort(r.RemoteAddr)
		perSecond = strangerRate
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.buckets == nil {
		l.buckets = map[string]*rate.Limiter{}
	}
	if time.Since(l.tidied) > time.Minute {
		l.tidied = time.Now()
		maps.DeleteFunc(l.buckets, func(_ string, bucket *rate.Limiter) bool { return bucket.Tokens() >= float64(bucket.Burst()) })
	}
	if l.buckets[key] == nil {
		l.buckets[key] = rate.NewLimiter(rate.Limit(perSecond), int(perSecond))
	}
	return l.buckets[key].Allow()
}
