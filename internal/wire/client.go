// Package wire is the client of the server's API, and the messages of the gate and the vault.
// The public packages use it, so it needs no library.
package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"unicode"
)

// Root starts every path of the API.
const Root = "/api/v1"

// Options are those of the public packages, which explain them.
type Options struct {
	Token     string
	Client    *http.Client
	AllowHTTP bool
}

// Client calls one server. It is safe for concurrent use.
type Client struct {
	origin, token string
	http          http.Client
}

// NewClient connects to nothing yet.
func NewClient(server string, options Options) (*Client, error) {
	u, err := url.Parse(strings.TrimSpace(server))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery != "" {
		return nil, errors.New("the server's address is a URL with no path or password, such as https://expunge.example.com")
	}
	if address, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && !options.AllowHTTP && !address.IsLoopback() && u.Hostname() != "localhost" {
		return nil, ErrPlainHTTP
	}
	c := &Client{origin: u.Scheme + "://" + u.Host, token: strings.TrimSpace(options.Token)}
	if c.token == "" || strings.ContainsFunc(c.token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return nil, ErrNoToken
	}
	if options.Client != nil {
		c.http = *options.Client
	}
	// A redirect would take identifiers to a host that nobody named.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// The mistakes for which each caller has its own remedy.
var (
	ErrPlainHTTP = errors.New("http:// would send the token and people's identifiers unencrypted; use https://")
	ErrNoToken   = errors.New("the server needs a token, which an admin makes with `expunge token create`")
)

// Refusal is an answer other than success.
type Refusal struct {
	Status int    `json:"-"`
	Detail string `json:"detail"`
	Code   string `json:"code"`
	// ExitCode is 0 unless an operation has refused.
	ExitCode int `json:"exit_code"`
	// Body is the whole problem.
	Body []byte `json:"-"`
}

func (r *Refusal) Error() string { return r.Detail }

// RolledBack is the code of a ledger that has lost entries.
const RolledBack = "rolled_back"

// Do calls an operation, whose pattern is a method and a path below Root. in may be nil.
func (c *Client) Do(ctx context.Context, pattern string, in, out any) error {
	var body []byte
	var err error
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	method, path, _ := strings.Cut(pattern, " ")
	request, err := http.NewRequestWithContext(ctx, method, c.origin+Root+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}, "Cache-Control": {"no-store"}}
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("no answer from the server at %s: %w", c.origin, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return fmt.Errorf("the answer of the server at %s was cut short: %w", c.origin, err)
	}
	refusal := &Refusal{Status: response.StatusCode, Body: body}
	switch kind, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";"); {
	case response.StatusCode/100 == 2 && kind == "application/json" && json.Unmarshal(body, out) == nil:
		return nil
	case response.StatusCode/100 != 2 && kind == "application/problem+json" && json.Unmarshal(body, refusal) == nil:
		return refusal
	default:
		return fmt.Errorf("%s answered with status %d, and not as expunge does; check the address, and any proxy in between", c.origin, response.StatusCode)
	}
}
