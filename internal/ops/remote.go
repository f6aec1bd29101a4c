package ops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	strict "github.com/go-json-experiment/json"

	"github.com/expunge-dev/expunge/internal/wire"
)

// Remote is a server, with the user who calls it.
type Remote struct {
	*wire.Client
	Ask func(context.Context, Review) error
	// Yes is set if Ask agrees to anything, and Unseen if it shows nothing then either.
	Yes, Unseen bool
}

// On has a server do the operation. One that asks is called again with the answer.
func (op *Op[In, Out]) On(ctx context.Context, server Remote, in In) (out Out, err error) {
	consent := consentIn(&in)
	if server.Yes && server.Unseen {
		consent.Confirm = yes
	}
	for {
		err := op.send(ctx, server.Client, in, &out)
		p, ok := errors.AsType[*Problem](err)
		if !ok || p.Status != http.StatusPreconditionRequired || p.Review == nil || consent.Confirm == yes {
			return out, err
		}
		if consent.Confirm != "" {
			p.Review.Question = "That has changed since you were asked. " + p.Review.Question
		}
		if err := server.Ask(ctx, *p.Review); err != nil {
			return out, err
		}
		if consent.Confirm = p.Confirm; server.Yes || p.Review.Question == "" {
			consent.Confirm = yes
		}
	}
}

func (op *Op[In, Out]) send(ctx context.Context, client *wire.Client, in In, out *Out) error {
	var body any
	if !strings.HasPrefix(op.Pattern, http.MethodGet) {
		// The standard encoder would mend bad text, into another identifier.
		encoded, err := strict.Marshal(in)
		if err != nil {
			return mistakef("some of that is not UTF-8 text, so it was not sent")
		}
		body = json.RawMessage(encoded)
	}
	err := client.Do(ctx, address(op.Pattern, reflect.ValueOf(in)), body, out)
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		p := Explain(err)
		if json.Unmarshal(refusal.Body, p) == nil {
			return p
		}
	}
	if failure, ok := errors.AsType[*net.OpError](err); err != nil && op.Is(Changes) && (!ok || failure.Op != "dial") {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		return fmt.Errorf("%w; the server carries on with whatever it has begun, so look at what was done before you repeat this", err)
	}
	return err
}

// address puts an input's parameters in a pattern.
func address(pattern string, in reflect.Value) string {
	query := url.Values{}
	for _, field := range reflect.VisibleFields(in.Type()) {
		value := in.FieldByIndex(field.Index)
		if name := field.Tag.Get("path"); name != "" {
			pattern = strings.Replace(pattern, "{"+name+"}", pathID(value.String(), field.Tag.Get("prefix")), 1)
		} else if name := field.Tag.Get("query"); name != "" && !value.IsZero() {
			query.Set(name, fmt.Sprint(value))
		}
	}
	return strings.TrimSuffix(pattern+"?"+query.Encode(), "?")
}

// pathID keeps out of the URL what is no id, and may be an identifier typed in its place.
func pathID(id, prefixes string) string {
	if prefix, _, ok := strings.Cut(id, "_"); !ok || !slices.Contains(strings.Split(prefixes, ","), prefix) {
		return "unknown"
	}
	return url.PathEscape(id)
}
