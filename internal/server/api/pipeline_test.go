package api_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/expunge-dev/expunge/gate"
	"github.com/expunge-dev/expunge/gate/remote"
	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/site/sitetest"
	"github.com/expunge-dev/expunge/internal/wire"
	"github.com/expunge-dev/expunge/vault"
	remotekeys "github.com/expunge-dev/expunge/vault/remote"
)

const freshness = 500 * time.Millisecond

func (w *world) suppress(identifier string) {
	w.call(access.Operator, 200, "POST /requests/add", fmt.Sprintf(`{"identifiers": [%q]}`, identifier))
}

func (w *world) openGate(name string) *gate.Gate {
	from, err := remote.New(w.URL, remote.Options{Token: w.tokens[access.Pipeline]})
	check(w.t, err)
	g, err := gate.Open(w.t.Context(), from, gate.Options{Name: name, Freshness: freshness})
	check(w.t, err)
	w.t.Cleanup(func() { _ = g.Close() })
	return g
}

func TestTheBatchCheckKnowsAtOnce(t *testing.T) {
	w := newWorld(t, "")
	const values = `{"kind": "email", "values": ["one@example.com", " Two@Example.com", "", null]}`
	equal(t, w.call(access.Pipeline, 200, "POST /gate/check", values).at("suppressed"), "[false,false,false,false]")
	w.suppress("email=two@example.com")
	equal(t, w.call(access.Pipeline, 200, "POST /gate/check", values).at("suppressed"), "[false,true,false,false]")
	w.suppress("user_id=9007199254740993")
	answer := w.call(access.Pipeline, 200, "POST /gate/check", `{"kind": "user_id", "values": ["1", "9007199254740993", "9.007199254740993e15"]}`)
	equal(t, answer.at("suppressed"), "[false,true,true]")
	w.call(access.Pipeline, 422, "POST /gate/check", `{"kind": "phone", "values": []}`)
	w.call(access.Pipeline, 422, "POST /gate/check", `{"kind": "email", "parts": [["a", "b"]]}`)
}

func TestARemoteGateFollowsTheListInPages(t *testing.T) {
	w := newWorld(t, "")
	var file strings.Builder
	for i := range 30_000 {
		fmt.Fprintln(&file, 1000+i)
	}
	w.command(access.Operator, 0, strings.NewReader("user_id\n"+file.String()), "suppression", "import", "-", "--yes", "-q")
	w.suppress("user_id=2")
	first := w.call(access.Pipeline, 200, "GET /gate/changes", "")
	equal(t, first.at("version", "number")+" "+first.at("changes", 1), "2 ")

	g := w.openGate("ingest")
	w.suppress("user_id=3")
	w.call(access.Operator, 200, "POST /queries", `{"dataset": "people", "filters": ["email == 'spam@example.com'"], "standing": true, "confirm": "yes"}`)
	w.call(access.Operator, 200, "POST /run", `{"now": true}`)
	time.Sleep(freshness)
	suppressed := make([]bool, 4)
	check(t, g.SuppressedInts("user_id", []int64{1, 2, 3, 30_999}, suppressed))
	equal(t, fmt.Sprint(suppressed), "[false true true true]")
	people, err := g.Dataset("people")
	check(t, err)
	decision, err := people.Apply(map[string]any{"user_id": 7, "email": "spam@example.com"})
	check(t, err, g.Close())
	equal(t, decision.Passes(), false)
	equal(t, w.call(access.Viewer, 200, "GET /gates", "").at("gates", 0, "seen"), "5")
}

func TestARemoteGateFailsClosed(t *testing.T) {
	w, other := newWorld(t, ""), newWorld(t, "")
	g := w.openGate("")
	answering := func(kind, body string) http.HandlerFunc {
		return func(out http.ResponseWriter, _ *http.Request) {
			out.Header().Set("Content-Type", kind)
			fmt.Fprint(out, body)
		}
	}
	empty := string(w.call(access.Pipeline, 200, "GET /gate/changes", ""))
	passesNothing := func(why string, instead http.Handler) {
		t.Helper()
		w.replace(instead)
		time.Sleep(freshness)
		sitetest.Eventually(t, "the end of a poll under way", func() bool { _, err := g.Suppressed("user_id", "1"); return err != nil })
		suppressed, err := g.Suppressed("user_id", "1")
		if !suppressed || !errors.Is(err, gate.ErrStale) || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, %v; want %q", suppressed, err, why)
		}
		w.replace(nil)
	}
	passesNothing("no answer", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	passesNothing("not as expunge does", answering("text/html", "<p>Sign in"))
	passesNothing("incomplete", answering("application/json", "{}"))
	passesNothing("another token secret", answering("application/json", string(other.call(access.Pipeline, 200, "GET /gate/changes", ""))))

	w.suppress("user_id=2")
	time.Sleep(freshness)
	suppressed, err := g.Suppressed("user_id", "1")
	check(t, err)
	equal(t, suppressed, false)
	passesNothing(gate.ErrRolledBack.Error(), answering("application/json", empty))

	w.write("expunge.yaml", strings.Replace(w.read("expunge.yaml"), "identifiers: {", "identifiers: {device: {type: string}, ", 1))
	w.suppress("device=abcdef")
	passesNothing("start the gate again", nil)
}

func TestARemoteVault(t *testing.T) {
	w := newWorld(t, "")
	w.write("expunge.yaml", strings.Replace(w.read("expunge.yaml"), "datasets: {", "datasets: {keys: {location: ./keys, vault: {for: user_id, master: ./masters}}, ", 1))
	w.call(access.Admin, 200, "POST /vault/init", "")
	store, err := remotekeys.Open(t.Context(), w.URL, "", remotekeys.Options{Token: w.tokens[access.Pipeline]})
	check(t, err)
	v := vault.New(store)
	v.MaxAge = 0
	items := make([]vault.Item, wire.MaxKeys+2)
	for i := range items {
		items[i] = vault.Item{Person: fmt.Sprint(i + 1), Field: "name", Plaintext: []byte("sentinel")}
	}
	check(t, v.EncryptAll(t.Context(), items))
	equal(t, slices.ContainsFunc(items, func(item vault.Item) bool { return item.Err != nil }), false)

	w.suppress("user_id=2")
	items = items[:3]
	items[2].Ciphertext = strings.Clone(items[0].Ciphertext)
	check(t, v.DecryptAll(t.Context(), items))
	equal(t, string(items[0].Plaintext), "sentinel")
	equal(t, items[1].Err, vault.ErrErased)
	equal(t, items[2].Err, vault.ErrMismatch)
	_, err = v.Encrypt(t.Context(), "2", "name", nil)
	equal(t, err, vault.ErrErased)
	unknown, err := store.Find(t.Context(), []vault.KeyID{{1}})
	equal(t, err == nil && unknown[0] == nil, true)
	w.call(access.Pipeline, 409, "POST /vault/keys/issue", `{"names": [], "secret_id": "another"}`)

	w.Close()
	if plain, err := v.Decrypt(t.Context(), "1", "name", items[0].Ciphertext); err == nil {
		t.Errorf("a cached key gave %q with no server", plain)
	}
}

func TestPlainHTTPStaysOnThisMachine(t *testing.T) {
	for server, want := range map[string]error{"http://expunge.invalid": wire.ErrPlainHTTP, "https://expunge.invalid": nil, "http://[::1]:8417/": nil} {
		_, err := remote.New(server, remote.Options{Token: "x"}) // it calls nothing
		equal(t, err, want)
	}
}

func TestPostedLineageBringsACopyIntoScope(t *testing.T) {
	w := newWorld(t, "")
	event := func(run, kind, side, name string) string {
		return fmt.Sprintf(`{"eventType": %q, "run": {"runId": %q}, "job": {"namespace": "postgres://etl:sentinel@db", "name": "copy", "facets": {"sql": {"query": "sentinel"}}},
			%q: [{"namespace": "file", "name": %q, "facets": {"schema": {"fields": [{"name": "user_id"}]}}}]}`, kind, run, side, w.path(name))
	}
	contains(t, w.call(access.Pipeline, 409, "POST /lineage", "{}"), "lineage.openlineage")
	check(t, os.Mkdir(w.path("events"), 0o777), os.Mkdir(w.path("copy"), 0o777))
	w.write("copy/a.csv", "user_id\n2\n")
	w.write("expunge.yaml", w.read("expunge.yaml")+"lineage: {openlineage: events}\n")

	contains(t, w.call(access.Pipeline, 400, "POST /lineage/batch", "["+event("0", "START", "inputs", "other")+`, {"inputs": [{"name": "x"}]}]`), "event 2")
	for _, body := range []string{"", "{}", `{"inputs": 1}`, `{"eventType": "START"} x`} {
		w.call(access.Pipeline, 400, "POST /lineage", body)
	}
	w.call(access.Pipeline, 200, "POST /lineage", event("1", "COMPLETE", "outputs", "copy"))
	equal(t, w.call(access.Viewer, 200, "GET /map", "").at("datasets", 1), "")
	w.call(access.Pipeline, 200, "POST /lineage", event("1", "START", "inputs", "lake"))
	contains(t, w.command("none", 0, nil, "map", "--json", "--server=", "-c", w.MapFile), `"name": "copy"`, `"role": "derived"`)
	equal(t, w.call(access.Pipeline, 200, "POST /lineage", "["+event("2", "COMPLETE", "outputs", "copy")+","+event("2", "START", "inputs", "lake")+"]").at("new"), "false")

	files, err := os.ReadDir(w.path("events"))
	check(t, err)
	for _, file := range files[1:] {
		if kept := w.read("events/" + file.Name()); strings.Contains(kept, "sentinel") || strings.Contains(kept, "other") {
			t.Errorf("this was kept: %s", kept)
		}
	}
}
