package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/site"
)

//go:embed assets templates
var files embed.FS

// view is a page to be drawn.
type view struct {
	// Template is a file's name in templates/pages, and Section the path of its entry in the navigation.
	Template, Title, Section string
	// Source, if set, is where the page fetches its live regions from.
	Source string
	Page   any
}

// frame is what a template is given.
type frame struct {
	*visit
	view
	Notice string
	Jobs   []site.Job
	Steps  []site.Step
}

// Busy reports whether this server is at work on something.
func (f frame) Busy() bool {
	return slices.ContainsFunc(f.Jobs, func(job site.Job) bool { return job.Running > 0 })
}

type link struct{ Path, Label string }

// Sections are the navigation's entries.
func (f frame) Sections() []link {
	sections := []link{{"/", "Overview"}, {"/requests", "Requests"}, {"/map", "Data map"}, {"/safeguards", "Safeguards"}, {"/holds", "Holds"}, {"/audit", "Audit log"}}
	if f.Can(access.Admin) {
		return append(sections, link{"/tokens", "Tokens"})
	}
	return sections
}

// pages are parsed on first use, which the command line never makes.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "templates/*.html"))
	names, _ := fs.Glob(files, "templates/pages/*.html") // the pattern is well formed
	parsed := map[string]*template.Template{}
	for _, name := range names {
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return parsed
})

// render sends nothing unless the whole page can be drawn.
func (v *visit) render(page view) error {
	f := frame{visit: v, view: page, Notice: v.takeNotice()}
	if page.Source != "" {
		f.Jobs, f.Steps = v.site.Jobs(), v.site.Steps()
	}
	var out bytes.Buffer
	if err := pages()[page.Template].Execute(&out, f); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	return v.write(out.Bytes())
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, err := files.ReadFile("assets/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
