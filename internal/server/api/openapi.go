package api

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/dustin/go-humanize"

	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/wire"
)

func document(operations []ops.Operation) http.HandlerFunc {
	described := sync.OnceValue(func() *huma.OpenAPI { return describe(operations) })
	return func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, "application/json", described())
	}
}

// describe has huma write the document. It serves nothing, since its errors repeat the values that were sent.
func describe(operations []ops.Operation) *huma.OpenAPI {
	api := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "expunge", Version: "1", Description: "Erase a person from a data platform, and prove that they are gone."},
		Servers: []*huma.Server{{URL: wire.Root}},
		Components: &huma.Components{
			Schemas:         huma.NewMapRegistry("#/components/schemas/", schemaName),
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer", Description: "From `expunge token create`. An operation needs any one of its roles."}},
		},
	}
	for _, op := range operations {
		api.AddOperation(describeOne(api.Components.Schemas, op))
	}
	return api
}

// schemaName tells apart the types of one name in several packages.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if from := path.Base(t.PkgPath()); t.Name() != "" && t.PkgPath() != "" && from != "ops" {
		return strings.ToUpper(from[:1]) + from[1:] + huma.DefaultSchemaNamer(t, hint)
	}
	return huma.DefaultSchemaNamer(t, hint)
}

func describeOne(schemas huma.Registry, op ops.Operation) *huma.Operation {
	spec, in, out := op.Describe()
	content := func(contentType string, t reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{contentType: {Schema: schemas.Schema(t, true, "")}}
	}
	problem := content("application/problem+json", reflect.TypeFor[ops.Problem]())
	described := &huma.Operation{
		OperationID: strings.ReplaceAll(spec.Name, " ", "-"), Summary: spec.Summary, Tags: strings.Fields(spec.Name)[:1],
		Responses: map[string]*huma.Response{
			"200":     {Description: "The result", Content: content("application/json", out)},
			"default": {Description: "Why it was not done", Content: problem},
		},
	}
	described.Method, described.Path, _ = strings.Cut(spec.Pattern, " ")
	for _, role := range spec.Roles {
		described.Security = append(described.Security, map[string][]string{"token": {string(role)}})
	}
	var hasBody bool
	if described.Parameters, hasBody = parameters(schemas, in); hasBody {
		described.RequestBody = &huma.RequestBody{
			Description: fmt.Sprintf("At most %s", humanize.IBytes(uint64(cmp.Or(spec.MaxBody, web.DefaultMaxBody)))), Required: true, Content: content("application/json", in),
		}
	}
	if in.Kind() == reflect.Struct {
		if _, asks := in.FieldByName("Confirm"); asks {
			described.Responses["428"] = &huma.Response{Description: "Nothing was changed, and the review awaits its confirm", Content: problem}
		}
	}
	if spec.Is(ops.Changes) && !spec.Is(ops.Secret) {
		described.Parameters = append(described.Parameters, &huma.Param{
			Name: "Idempotency-Key", In: "header", Schema: &huma.Schema{Type: huma.TypeString, MaxLength: new(255)},
			Description: "The same call with the same key gets the first one's answer, if that was a success.",
		})
	}
	return described
}

func parameters(schemas huma.Registry, in reflect.Type) (all []*huma.Param, hasBody bool) {
	if in.Kind() != reflect.Struct {
		return nil, true
	}
	for _, field := range reflect.VisibleFields(in) {
		hasBody = hasBody || field.IsExported() && !field.Anonymous && field.Tag.Get("json") != "-"
		for _, place := range []string{"path", "query"} {
			if name := field.Tag.Get(place); name != "" {
				all = append(all, &huma.Param{Name: name, In: place, Required: place == "path", Description: field.Tag.Get("doc"), Schema: huma.SchemaFromField(schemas, field, "")})
			}
		}
	}
	return all, hasBody
}
