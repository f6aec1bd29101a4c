// Package browser_test uses the console as people do: in Chromium, from the keyboard, and by its forms alone.
package browser_test

import (
	"context"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/demo"
	"github.com/expunge-dev/expunge/internal/server"
	"github.com/expunge-dev/expunge/internal/server/web"
	"github.com/expunge-dev/expunge/internal/site"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
)

// estate is a server on real stores.
type estate struct {
	*sitetest.Site
	t        testing.TB
	dir, url string
}

func serve(t testing.TB, mapFile string) *estate {
	e := &estate{Site: sitetest.Open(t, mapFile), t: t, dir: filepath.Dir(mapFile)}
	listening := httptest.NewServer(server.New(e.Site.Site))
	t.Cleanup(listening.Close)
	e.url, e.Settings.URL = listening.URL, listening.URL
	return e
}

// shop builds the demo's estate, with more lines at the end of its map, and returns the map's path.
func shop(t testing.TB, dir, more string) string {
	check(t, demo.Build(t.Context(), dir))
	mapFile := filepath.Join(dir, datamap.FileName)
	write(t, mapFile, strings.Replace(read(t, mapFile), "location: ./lake/events\n", "location: ./lake/events\n    timestamp: at\n", 1)+more)
	return mapFile
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	check(t, err)
	return string(content)
}

func write(t testing.TB, name, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(name), 0o777))
	check(t, os.WriteFile(name, []byte(content), 0o666))
}

func (e *estate) engine() *site.Call {
	call, err := e.FreshCall(e.t.Context())
	check(e.t, err)
	return call
}

func (e *estate) today() string { return e.Now().UTC().Format(time.DateOnly) }

func (e *estate) link(name string, roles ...access.Role) string {
	return web.SignInPath + "?code=" + e.Issue(access.Link, name, roles...)
}

func (e *estate) awaitJobs() {
	e.t.Helper()
	sitetest.Eventually(e.t, "the jobs' end", func() bool { return !slices.ContainsFunc(e.Jobs(), func(job site.Job) bool { return job.Running > 0 }) })
}

// holdBatch stands a job still, 40% into a step on a dataset, until finish is called.
func (e *estate) holdBatch(dataset string) (finish func(error)) {
	begun, ended := make(chan struct{}), make(chan error, 1)
	check(e.t, e.Start(access.With(e.t.Context(), site.Scheduler), site.RunJob, func(_ context.Context, call *site.Call) error {
		progress, end := call.Watcher.Step("Rewriting", dataset)
		defer end()
		progress(100, 40)
		close(begun)
		select {
		case err := <-ended:
			return err
		case <-e.t.Context().Done():
			return nil
		}
	}))
	<-begun
	return func(err error) { ended <- err; e.awaitJobs() }
}

// user sends forms as a browser without JavaScript does.
type user struct {
	*estate
	token string
}

func (e *estate) user(name string, roles ...access.Role) user {
	return user{e, e.Issue(access.Token, name, roles...)}
}

// page is an answer, after any redirection.
type page struct {
	t          testing.TB
	status     int
	path, html string
}

func (u user) get(path string) page { return u.send(http.MethodGet, path, nil) }

// post takes each field's name, and then its value.
func (u user) post(path string, fields ...string) page {
	form := url.Values{}
	for field := range slices.Chunk(fields, 2) {
		form.Add(field[0], field[1])
	}
	return u.send(http.MethodPost, path, strings.NewReader(form.Encode()))
}

func (u user) send(method, path string, body io.Reader) page {
	request, err := http.NewRequestWithContext(u.t.Context(), method, u.url+path, body)
	check(u.t, err)
	request.Header.Set("Authorization", "Bearer "+u.token)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	check(u.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	check(u.t, err)
	return page{u.t, response.StatusCode, response.Request.URL.RequestURI(), string(content)}
}

// agree shows a plan or a preview, and sends the same form on with its seal.
func (u user) agree(show, create string, fields ...string) page {
	u.t.Helper()
	return u.post(create, append(fields, "seal", u.post(show, fields...).is(http.StatusOK).seal())...).is(http.StatusOK)
}

var tags = regexp.MustCompile(`(<[^>]*>|\s|\x{a0})+`)

func (p page) text() string { return html.UnescapeString(tags.ReplaceAllString(p.html, " ")) }

func (p page) is(status int) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("%s has the status %d, and not %d:\n%s", p.path, p.status, status, p.text())
	}
	return p
}

func (p page) says(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.text(), text) {
			p.t.Errorf("%s does not say %q:\n%s", p.path, text, p.text())
		}
	}
	return p
}

func (p page) lacks(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.html, text) {
			p.t.Errorf("%s has %q:\n%s", p.path, text, p.text())
		}
	}
	return p
}

func (p page) seal() string { return p.attribute(`name="seal" value="([^"]*)"`) }
func (p page) next() string { return p.attribute(`href="([^"]*)" rel="next"`) }

func (p page) attribute(pattern string) string {
	p.t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(p.html)
	if found == nil {
		p.t.Fatalf("%s has no %s:\n%s", p.path, pattern, p.text())
	}
	return html.UnescapeString(found[1])
}
