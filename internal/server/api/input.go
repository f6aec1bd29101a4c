package api

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/server/web"
)

func badf(detail string, args ...any) error {
	return ops.Refusef(http.StatusBadRequest, detail, args...)
}

// read fills in an input. Whatever it does not know is refused, since a misspelled bound would delete too much.
func read(r *http.Request, spec ops.Spec, in any) error {
	body, err := readBody(r, cmp.Or(spec.MaxBody, web.DefaultMaxBody))
	if err != nil {
		return err
	}
	if raw, ok := in.(*events); ok {
		*raw = body
		return nil
	}
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); len(body) > 0 {
		if err := json.Unmarshal(body, in, json.RejectUnknownMembers(true)); err != nil {
			return explainJSON(err)
		}
	}
	return readParameters(r, reflect.ValueOf(in).Elem())
}

func readBody(r *http.Request, limit int64) (body []byte, err error) {
	var content io.Reader = r.Body
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity":
	case "gzip":
		content, err = gzip.NewReader(r.Body)
	default:
		return nil, ops.Refusef(http.StatusUnsupportedMediaType, "send the body plain, or with gzip")
	}
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(content, limit+1))
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large || int64(len(body)) > limit {
		return nil, ops.Refusef(http.StatusRequestEntityTooLarge, "the body is larger than %s; send it in parts", humanize.IBytes(uint64(limit)))
	}
	if err != nil {
		return nil, badf("the body broke off, or is not the gzip that it claims to be; send it again")
	}
	return body, nil
}

// fieldLike is what an error may repeat. Any other name may be an identifier.
var fieldLike = regexp.MustCompile(`^(/[A-Za-z_]{1,40}(/\d+)?)+$`)

func explainJSON(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return badf("the body is not JSON in UTF-8 with each name once, at byte %d", syntax.ByteOffset)
	}
	place := "part of the body"
	if meaning, ok := errors.AsType[*json.SemanticError](err); ok && fieldLike.MatchString(string(meaning.JSONPointer)) {
		place = string(meaning.JSONPointer[1:])
	}
	if errors.Is(err, json.ErrUnknownName) {
		return badf("%s is not a field of this operation; openapi.json lists them", place)
	}
	return badf("%s has the wrong type; openapi.json gives it", place)
}

func readParameters(r *http.Request, in reflect.Value) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return badf("the URL's parameters cannot be read; escape them")
	}
	for _, field := range reflect.VisibleFields(in.Type()) {
		if name := field.Tag.Get("path"); name != "" {
			in.FieldByIndex(field.Index).SetString(r.PathValue(name))
		} else if name := field.Tag.Get("query"); name != "" && query.Has(name) {
			if len(query[name]) > 1 || !set(in.FieldByIndex(field.Index), query.Get(name)) {
				return badf("give the parameter %s once, as its type in openapi.json", name)
			}
			delete(query, name)
		}
	}
	if len(query) > 0 {
		return badf("the URL has a parameter that this operation lacks; identifiers and filters go in the body, and openapi.json lists the rest")
	}
	return nil
}

func set(field reflect.Value, text string) bool {
	switch field.Kind() {
	case reflect.Bool:
		value, err := strconv.ParseBool(text)
		field.SetBool(value)
		return err == nil
	case reflect.Int, reflect.Int64:
		value, err := strconv.ParseInt(text, 10, 64)
		field.SetInt(value)
		return err == nil
	default:
		field.SetString(text)
		return true
	}
}
