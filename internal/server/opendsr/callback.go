package opendsr

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
)

const (
	lookEvery    = time.Second
	sentInARound = 500
	sentAtOnce   = 8

	// The waits double from the first to the longest, so that the last try is after about a week.
	firstWait   = 10 * time.Second
	longestWait = 6 * time.Hour
	maxTries    = 40
)

var client = &http.Client{Timeout: 15 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// sendCallbacks logs a fault when it begins, and so tells of unusable keys at the start.
func (p *processor) sendCallbacks(ctx context.Context) {
	var fault string
	for {
		more, err := p.sendRound(ctx)
		if err == nil || errors.Is(err, errOff) {
			fault = ""
		} else if ctx.Err() == nil && fault != err.Error() {
			fault = err.Error()
			p.Log.Error("OpenDSR callbacks cannot be sent", "error", fault)
		}
		if more && err == nil {
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookEvery):
		}
	}
}

// round is some callbacks, which one server sends while the others wait.
type round struct {
	*processor
	settings *datamap.OpenDSR
	signer   *signer
	// down has the error of each origin that hung, so that it costs the round one wait.
	down sync.Map
}

func (p *processor) sendRound(ctx context.Context) (more bool, err error) {
	call, signer, err := p.prepare(ctx)
	if err != nil {
		return false, err
	}
	if due, err := p.due(ctx, 1); err != nil || len(due) == 0 {
		return false, err
	}
	ctx, release, err := p.Ledger.Lease(ctx, "callbacks", nil)
	if err != nil {
		return false, err
	}
	defer release()
	due, err := p.due(ctx, sentInARound)
	r := &round{processor: p, settings: call.Map.OpenDSR, signer: signer}
	var together errgroup.Group
	together.SetLimit(sentAtOnce)
	for i := 0; i < len(due) && err == nil; i++ {
		together.Go(func() error { return r.deliver(ctx, due[i]) })
	}
	return len(due) == sentInARound, errors.Join(err, together.Wait())
}

func (p *processor) due(ctx context.Context, most int) (due []ledger.Callback, err error) {
	err = p.Ledger.View(ctx, func(tx *ledger.Tx) error {
		due, err = tx.DueCallbacks(p.Now(), most)
		return err
	})
	return due, err
}

// deliver tells a callback the status as it is now, unless it has heard that. It records a sending
// only afterwards, so a server that is killed in between sends it again.
func (r *round) deliver(ctx context.Context, c ledger.Callback) error {
	var to target
	var status engine.OrderStatus
	if err := errors.Join(json.Unmarshal(c.Target, &to), r.Ledger.View(ctx, func(tx *ledger.Tx) (err error) {
		_, status, err = engine.ReadOrder(tx, c.Order)
		return err
	})); err != nil {
		return err
	}
	if string(status.Progress) != c.Told {
		if err := r.post(ctx, reportOf(to, status)); err != nil && ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil && r.retries(&c, to, err) {
			return r.Ledger.Share(ctx, func(tx *ledger.Tx) error { return tx.SaveCallback(c) })
		}
	}
	c.Told, c.Failures = string(status.Progress), 0
	return r.Ledger.Share(context.WithoutCancel(ctx), func(tx *ledger.Tx) error {
		if status.Progress == engine.OrderCompleted || status.Progress == engine.OrderCancelled {
			return tx.EndCallback(c)
		}
		// A change during the sending found the callback awake, and will not wake it again.
		_, latest, err := engine.ReadOrder(tx, c.Order)
		if c.Due = (time.Time{}); latest.Progress != status.Progress {
			c.Due = r.Now()
		}
		return errors.Join(err, tx.SaveCallback(c))
	})
}

// retries sets the time of the next try, if there is to be one.
func (r *round) retries(c *ledger.Callback, to target, err error) bool {
	c.Due, c.Failures = r.Now().Add(min(longestWait, firstWait<<min(c.Failures, 16))), c.Failures+1
	log := r.Log.With("host", datamap.Origin(to.URL), "tries", c.Failures, "error", err.Error())
	if c.Failures >= maxTries {
		log.Error("an OpenDSR callback is given up; its controller must ask for the status")
		return false
	}
	log.Warn("an OpenDSR callback failed")
	return true
}

// post keeps the URL out of its errors, since that may hold a secret.
func (r *round) post(ctx context.Context, news report) error {
	if !r.settings.Allows(news.URL) {
		return errors.New("its host is no longer under opendsr.callbacks in the map")
	}
	if err, down := r.down.Load(datamap.Origin(news.URL)); down {
		return err.(error)
	}
	body, _ := json.Marshal(news)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, news.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL cannot be used")
	}
	request.Header.Set("Content-Type", "application/json")
	if err := r.signer.vouch(request.Header, body); err != nil {
		return err
	}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if failed.Timeout() {
			r.down.Store(datamap.Origin(news.URL), failed.Err)
		}
		return failed.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
