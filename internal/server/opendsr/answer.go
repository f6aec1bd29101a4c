package opendsr

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
)

// receipt answers a request or a cancellation.
type receipt struct {
	Controller string `json:"controller_id"`
	ID         string `json:"subject_request_id"`
	Version    string `json:"api_version"`
	Received   string `json:"received_time"`
	Expected   string `json:"expected_completion_time,omitempty"`
	Request    []byte `json:"encoded_request,omitempty"`
	// Signature is of the body as it is without this last member, since nothing can sign itself.
	Signature string `json:"processor_signature,omitempty"`
}

// target is whose request a report is of, and for a callback where it goes. The ledger keeps it in this form.
type target struct {
	Controller string `json:"controller_id"`
	ID         string `json:"subject_request_id"`
	URL        string `json:"status_callback_url,omitempty"`
}

// report answers a question about status, and is a callback's body.
type report struct {
	target
	Status   engine.Progress `json:"request_status"`
	Expected string          `json:"expected_completion_time"`
	Version  string          `json:"api_version,omitempty"`
	Count    int64           `json:"results_count,omitempty"`
}

func reportOf(to target, status engine.OrderStatus) report {
	r := report{target: to, Status: status.Progress, Expected: stamp(status.Deadline)}
	if r.Status == engine.OrderCompleted {
		r.Count = status.Rows
	}
	return r
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// answer signs what it sends, if there is a key.
func (x *exchange) answer(status int, content any) {
	body, _ := json.Marshal(content)
	var err error
	if r, ok := content.(receipt); ok {
		r.Signature, err = x.signer.sign(body)
		body, _ = json.Marshal(r)
	}
	if x.w.Header().Set("Content-Type", "application/json"); x.signer != nil && err == nil {
		err = x.signer.vouch(x.w.Header(), body)
	}
	if err != nil {
		x.site.Log.Error("an OpenDSR answer could not be signed", "error", err.Error())
		status = http.StatusServiceUnavailable
		body, _ = json.Marshal(failure{&problem{status, "the answer could not be signed; it is safe to send the call again"}})
	}
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body) // the caller has gone
}
