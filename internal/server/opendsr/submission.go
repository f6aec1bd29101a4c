package opendsr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/match"
)

const (
	erasure = "erasure"
	raw     = "raw"

	maxIdentities = 50
	maxCallbacks  = 10
	maxURLBytes   = 2048
	// firstYear is before any of these laws. An earlier time is a program's zero.
	firstYear = 2000
)

var (
	byteOrderMark = []byte("\uFEFF")
	uuidV4        = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
)

// submission is a request as a controller sends it. No error repeats any of its text.
type submission struct {
	ID         string                     `json:"subject_request_id"`
	Type       string                     `json:"subject_request_type"`
	Regulation string                     `json:"regulation"`
	Submitted  string                     `json:"submitted_time"`
	Version    string                     `json:"api_version"`
	Identities []identity                 `json:"subject_identities"`
	Callbacks  []string                   `json:"status_callback_urls"`
	Extensions map[string]json.RawMessage `json:"extensions"`
}

type identity struct {
	Type   string `json:"identity_type"`
	Format string `json:"identity_format"`
	Value  string `json:"identity_value,omitempty"`
}

func readSubmission(from io.Reader) (s submission, body []byte, err error) {
	body, err = io.ReadAll(from)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return s, nil, &problem{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d KiB; send one person in each request", maxBody>>10)}
	} else if err != nil {
		return s, nil, invalidf("the body broke off; send it again")
	}
	err = json.Unmarshal(bytes.TrimPrefix(body, byteOrderMark), &s)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return s, nil, invalidf("%s has the wrong JSON type; section 7.1 of the specification gives each field's", mistyped.Field)
	} else if err != nil {
		return s, nil, invalidf("the body is not one JSON object; section 7.2 of the specification has an example")
	}
	s.ID = strings.ToLower(s.ID)
	s.Callbacks = slices.Compact(slices.Sorted(slices.Values(s.Callbacks)))
	return s, body, nil
}

func (s submission) intake(m *datamap.Map, domain string) (engine.Intake, error) {
	in := engine.Intake{Label: "this person", Case: s.ID, Regime: strings.ToLower(s.Regulation), VerifiedHow: "by the controller, through OpenDSR"}
	var err error
	in.Received, err = time.Parse(time.RFC3339, strings.ToUpper(s.Submitted))
	major, _, _ := strings.Cut(s.Version, ".")
	switch {
	case !slices.Contains([]string{"", "1", "2"}, major):
		return in, invalidf("that api_version is not supported; use 2.0")
	case !uuidV4.MatchString(s.ID):
		return in, invalidf("subject_request_id is required, and is a UUID of version 4")
	case s.Type != erasure:
		return in, invalidf("the only subject_request_type that is supported is %s", erasure)
	case err != nil || in.Received.Year() < firstYear:
		return in, invalidf("submitted_time is required, and is when the person asked, as in 2026-03-01T09:00:00Z")
	case s.Extensions[domain] != nil: // it may be meant to narrow the erasure
		return in, invalidf("this processor has no extensions, and would not honour one; leave out the one for %s", domain)
	}
	if err := s.checkCallbacks(m.OpenDSR); err != nil {
		return in, err
	}
	in.Identifiers, err = s.identifiers(m)
	return in, err
}

func (s submission) checkCallbacks(settings *datamap.OpenDSR) error {
	if len(s.Callbacks) > maxCallbacks || slices.ContainsFunc(s.Callbacks, func(address string) bool { return len(address) > maxURLBytes }) {
		return invalidf("status_callback_urls takes at most %d URLs of at most %d bytes", maxCallbacks, maxURLBytes)
	}
	if slices.ContainsFunc(s.Callbacks, func(address string) bool { return !settings.Allows(address) }) {
		return invalidf("one of status_callback_urls has a user name, or a host that callbacks may not go to; leave it out, or have the host listed under opendsr.callbacks in the map")
	}
	return nil
}

// identifiers refuses them all if one cannot be sought, or "completed" would say more than was done.
func (s submission) identifiers(m *datamap.Map) (identifiers []match.Identifier, err error) {
	if len(s.Identities) == 0 || len(s.Identities) > maxIdentities {
		return nil, invalidf("subject_identities takes from 1 to %d identities of one person", maxIdentities)
	}
	for i, given := range s.Identities {
		kind, supported := m.OpenDSR.Identities[given.Type]
		switch {
		case !supported:
			return nil, invalidf("subject_identities[%d] has an identity_type that cannot be matched here; use %s", i, datamap.Names(m.OpenDSR.Identities))
		case given.Format != raw:
			return nil, invalidf("subject_identities[%d] has an identity_format that cannot be matched here; send the value itself, as %s", i, raw)
		case strings.ContainsRune(given.Value, utf8.RuneError): // which decoding puts in place of a broken character
			return nil, invalidf("subject_identities[%d] is not UTF-8 text; send it as UTF-8", i)
		}
		id, err := m.Kinds[kind].Parse(given.Value)
		if err != nil {
			return nil, invalidf("subject_identities[%d] cannot be used: %v", i, err)
		}
		identifiers = append(identifiers, id)
	}
	return slices.Compact(slices.SortedFunc(slices.Values(identifiers), match.Identifier.Compare)), nil
}

// content is what must be the same for a request to be a repeat.
func (s submission) content(in engine.Intake) []byte {
	content, _ := json.Marshal([]any{s.ID, in.Regime, in.Identifiers, s.Callbacks})
	return content
}

func (s submission) targets(controller string) (targets [][]byte) {
	for _, address := range s.Callbacks {
		packed, _ := json.Marshal(target{controller, s.ID, address})
		targets = append(targets, packed)
	}
	return targets
}
