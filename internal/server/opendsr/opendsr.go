// Package opendsr is the processor's side of OpenDSR 2.0, for erasures.
package opendsr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site"
)

const (
	certificatePath = "/opendsr/certificate.pem"
	maxBody         = 64 << 10
	// batchPatience is how long a cancellation waits for a batch to end.
	batchPatience = 20 * time.Second
)

type processor struct {
	*site.Site
	keys keyFiles
}

// Routes also starts sending callbacks. Version 2.0 asks that the routes of OpenGDPR 1.0 go on working.
func Routes(s *site.Site) []web.Route {
	p := &processor{Site: s}
	s.Go(p.sendCallbacks)
	controllers := []access.Role{access.Operator}
	routes := []web.Route{{Pattern: "GET " + certificatePath, Public: true, Handler: p.handler("", certificate)}}
	for _, v := range []struct{ version, base, noun string }{{"2.0", "/opendsr/v2/", "requests"}, {"1.0", "/opendsr/v1/", "opengdpr_requests"}} {
		routes = append(routes,
			web.Route{Pattern: "GET " + v.base + "discovery", Public: true, Handler: p.handler(v.version, discover)},
			web.Route{Pattern: "POST " + v.base + v.noun, Roles: controllers, Action: "opendsr submit", Secret: true, MaxBody: maxBody, Handler: p.handler(v.version, submit)},
			web.Route{Pattern: "GET " + v.base + v.noun + "/{id}", Roles: controllers, Handler: p.handler(v.version, follow)},
			web.Route{Pattern: "DELETE " + v.base + v.noun + "/{id}", Roles: controllers, Action: "opendsr cancel", Handler: p.handler(v.version, cancel)},
		)
	}
	for i := range routes {
		// These are not signed, so that a stranger's calls cost little.
		routes[i].Refuse = func(w http.ResponseWriter, _ *http.Request, status int, message string) {
			(&exchange{w: w}).answer(status, failure{Error: &problem{status, message}})
		}
	}
	return routes
}

// exchange is one call, from a controller whom its token names.
type exchange struct {
	*site.Call
	site                *site.Site
	signer              *signer
	version, controller string
	w                   http.ResponseWriter
	r                   *http.Request
}

// problem is an error that the controller is told as it is.
type problem struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type failure struct {
	Error *problem `json:"error"`
}

func (p *problem) Error() string { return p.Message }

func invalidf(message string, args ...any) error {
	return &problem{http.StatusBadRequest, fmt.Sprintf(message, args...)}
}

// handler has the key before anything is done, so that no request is taken without a receipt.
func (p *processor) handler(version string, handle func(*exchange) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		x := &exchange{site: p.Site, version: version, controller: access.From(r.Context()).Name, w: w, r: r}
		var err error
		if x.Call, x.signer, err = p.prepare(r.Context()); err == nil {
			err = handle(x)
		}
		if err != nil {
			told := p.explain(r.Context(), err)
			x.answer(told.Code, failure{told})
		}
	}
}

var errOff = &problem{http.StatusNotFound, "this server does not take OpenDSR; its admin can add an opendsr section to the map"}

func (p *processor) prepare(ctx context.Context) (*site.Call, *signer, error) {
	call, err := p.Call(ctx)
	if err != nil {
		return nil, nil, err
	} else if call.Map.OpenDSR == nil {
		return nil, nil, errOff
	}
	address, err := url.Parse(p.Settings.URL)
	if err != nil {
		return nil, nil, err
	}
	signer, err := p.keys.signer(call.Map.OpenDSR, address.Hostname(), p.Log)
	return call, signer, err
}

func (p *processor) explain(ctx context.Context, err error) *problem {
	if told, ok := errors.AsType[*problem](err); ok {
		return told
	} else if refusal, ok := errors.AsType[*engine.Refusal](err); ok {
		return &problem{http.StatusBadRequest, refusal.Reason}
	} else if errors.Is(err, engine.ErrNoOrder) {
		return &problem{http.StatusNotFound, err.Error()}
	}
	if ctx.Err() == nil {
		p.Log.Error("an OpenDSR call failed", "error", err.Error())
	}
	return &problem{http.StatusServiceUnavailable, "the server cannot do that now, and its log has the cause; it is safe to send the call again"}
}

func certificate(x *exchange) error {
	x.w.Header().Set("Content-Type", "application/x-pem-file")
	_, _ = x.w.Write(x.signer.chain) // the caller has gone
	return nil
}

func discover(x *exchange) error {
	var identities []identity
	for _, name := range slices.Sorted(maps.Keys(x.Map.OpenDSR.Identities)) {
		identities = append(identities, identity{Type: name, Format: raw})
	}
	x.answer(http.StatusOK, map[string]any{
		"api_version": x.version, "supported_identities": identities, "supported_subject_request_types": []string{erasure},
		"processor_certificate": x.site.Settings.URL + certificatePath,
	})
	return nil
}

// orderID keeps one controller's ids apart from another's.
func (x *exchange) orderID(id string) []byte {
	return x.site.Ledger.Secrets.Keyed("orders", fmt.Appendf(nil, "%q %q", x.controller, id))
}

func submit(x *exchange) error {
	s, body, err := readSubmission(x.r.Body)
	if err != nil {
		return err
	}
	intake, err := s.intake(x.Map, x.signer.domain)
	if err != nil {
		return err
	}
	order := ledger.Order{ID: x.orderID(s.ID), Content: x.site.Ledger.Secrets.Keyed("orders", s.content(intake))}
	status, err := x.SubmitOrder(x.r.Context(), order, intake, s.targets(x.controller))
	if err != nil {
		return err
	}
	x.site.Received()
	x.answer(http.StatusCreated, receipt{
		Controller: x.controller, ID: s.ID, Version: x.version, Received: stamp(status.Received), Expected: stamp(status.Deadline), Request: body,
	})
	return nil
}

func follow(x *exchange) error {
	id := strings.ToLower(x.r.PathValue("id"))
	status, err := x.Order(x.r.Context(), x.orderID(id))
	if err == nil {
		news := reportOf(target{Controller: x.controller, ID: id}, status)
		news.Version = x.version
		x.answer(http.StatusOK, news)
	}
	return err
}

func cancel(x *exchange) error {
	id, received := strings.ToLower(x.r.PathValue("id")), x.Now()
	ctx, stop := context.WithTimeout(x.r.Context(), batchPatience)
	defer stop()
	_, err := x.CancelOrder(ctx, x.orderID(id))
	if errors.Is(err, context.DeadlineExceeded) {
		return &problem{http.StatusServiceUnavailable, "a batch is running, so nothing was cancelled; try again when it has ended"}
	} else if err == nil {
		x.answer(http.StatusAccepted, receipt{Controller: x.controller, ID: id, Version: x.version, Received: stamp(received)})
	}
	return err
}
