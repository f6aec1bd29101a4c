// Package workers runs the real program, in many processes, on a real Temporal, PostgreSQL and SeaweedFS.
package workers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/expunge-dev/expunge/internal/cli"
	"github.com/expunge-dev/expunge/internal/store"
	"github.com/expunge-dev/expunge/internal/testenv"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
	"github.com/expunge-dev/expunge/internal/testenv/seaweed"
	"github.com/expunge-dev/expunge/internal/testenv/temporal"
)

var slow = flag.Bool("slow", false, "run every scenario, with larger tables and 100,000 files")

const (
	person   = "918273645546372819"
	erase    = "erase --yes --force user_id=" + person
	patience = 10 * time.Minute
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"expunge": func() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// servers are shared by all the worlds.
type servers struct {
	temporal *temporal.Server
	s3       *seaweed.Server
	// ask puts a question to lake_tables.py.
	ask func(answer any, request ...any) error
}

func startServers(t *testing.T) servers {
	s := servers{temporal: temporal.New(t), s3: seaweed.Start(t)}
	python := exec.Command(testenv.Python(t), "-B", "-W", "ignore", "lake_tables.py")
	python.Env, python.Stderr = append(os.Environ(), s.s3.Env()...), os.Stderr
	in, _ := python.StdinPipe()
	out, _ := python.StdoutPipe()
	check(t, python.Start())
	t.Cleanup(func() { _, _ = in.Close(), python.Wait() })
	var turn sync.Mutex
	requests, answers := json.NewEncoder(in), json.NewDecoder(out)
	s.ask = func(answer any, request ...any) error {
		turn.Lock()
		defer turn.Unlock()
		return cmp.Or(requests.Encode(request), answers.Decode(answer))
	}
	return s
}

// world is one map, with a ledger, a bucket and a task queue of its own.
type world struct {
	*testing.T
	servers
	dir, bucket string
	ledger      *postgres.Database
	settings    map[string]any
	// temporalSettings and datasets are parts of settings.
	temporalSettings, datasets map[string]any
	// others has, for each sort of table, the digest of everybody else's rows.
	others map[string]string
}

func (s servers) world(t *testing.T) *world {
	w := &world{T: t, servers: s, dir: t.TempDir(), bucket: s.s3.Bucket(t), ledger: postgres.New(t), datasets: map[string]any{}, others: map[string]string{}}
	w.temporalSettings = map[string]any{"address": s.temporal.Address, "task_queue": w.ledger.Name, "heartbeat_timeout": "4s", "wait_for_worker": patience.String()}
	w.settings = map[string]any{
		"version": 1, "state": w.ledger.URI, "temporal": w.temporalSettings, "datasets": w.datasets,
		"identifiers": map[string]any{"user_id": map[string]any{"type": "integer"}},
		"stores":      map[string]any{"lakehouse": map[string]any{"type": "iceberg", "catalog": "sql", "name": "main", "uri": "sqlite:///catalog.db"}},
	}
	return w
}

// private is in the name and the location of every dataset.
const private = "patients"

func (w *world) root(sort string) string {
	return fmt.Sprintf("s3://%s/%s_%s", w.bucket, private, sort)
}

func (w *world) addDataset(name string, entry map[string]any) {
	entry["keys"], w.datasets[private+"_"+name] = map[string]any{"user_id": "user_id"}, entry
	w.saveMap("expunge.yaml")
}

func (w *world) saveMap(name string) {
	text, err := json.Marshal(w.settings)
	check(w, cmp.Or(err, os.WriteFile(filepath.Join(w.dir, name), text, 0o666)))
}

// addTable has another engine write a file of each size, with the person in every one.
func (w *world) addTable(sort string, sizes ...int) {
	var others string
	check(w, w.ask(&others, "write", sort, w.root(sort), w.dir, sizes, json.Number(person)))
	w.others[sort] = others
	w.addDataset(sort, map[string]map[string]any{
		"files":   {"location": w.root(sort)},
		"delta":   {"location": w.root(sort), "other_writers": "stopped"},
		"iceberg": {"store": "lakehouse", "table": "shop.t"},
	}[sort])
}

const (
	csvBefore = "user_id\n1\n" + person + "\n2\n"
	csvAfter  = "user_id\n1\n2\n"
)

// addCSV is addTable with no engine to wait for.
func (w *world) addCSV(files int) {
	for n := range files {
		w.putCSV(n, csvBefore)
	}
	w.addDataset("csv", map[string]any{"location": w.root("csv")})
}

func (w *world) putCSV(n int, content string) {
	_, err := w.s3.Client.PutObject(w.Context(), &s3.PutObjectInput{Bucket: &w.bucket, Key: new(fmt.Sprintf("%s_csv/%d.csv", private, n)), Body: strings.NewReader(content)})
	check(w, err)
}

func (w *world) wantCSV(content string) {
	w.Helper()
	objects := w.objects()
	for key, got := range objects {
		if string(got) != content {
			w.Errorf("%s has %q, want %q", key, got, content)
		}
	}
	if len(objects) == 0 {
		w.Error("the files are gone")
	}
}

func (w *world) objects() map[string][]byte {
	objects := map[string][]byte{}
	for pages := s3.NewListObjectsV2Paginator(w.s3.Client, &s3.ListObjectsV2Input{Bucket: &w.bucket}); pages.HasMorePages(); {
		page, err := pages.NextPage(w.Context())
		check(w, err)
		for _, listed := range page.Contents {
			if strings.HasSuffix(*listed.Key, "/") {
				continue
			}
			object, err := w.s3.Client.GetObject(w.Context(), &s3.GetObjectInput{Bucket: &w.bucket, Key: listed.Key})
			check(w, err)
			objects[*listed.Key], err = io.ReadAll(object.Body)
			check(w, cmp.Or(err, object.Body.Close()))
		}
	}
	return objects
}

// residue is where the judge finds the person in the bucket.
func (w *world) residue() (places []string) {
	copied := w.TempDir()
	for key, content := range w.objects() {
		check(w, os.MkdirAll(filepath.Dir(filepath.Join(copied, key)), 0o777))
		check(w, os.WriteFile(filepath.Join(copied, key), content, 0o666))
	}
	check(w, w.ask(&places, "search", copied, person))
	return places
}

func (w *world) commits(sort string) (n int) {
	check(w, w.ask(&n, "commits", sort, w.root(sort), w.dir))
	return n
}

func (w *world) wantOnlyOthers() {
	w.Helper()
	for sort, want := range w.others {
		var got string
		if check(w, w.ask(&got, "read", sort, w.root(sort), w.dir)); got != want {
			w.Errorf("%s has %s, want %s", sort, got, want)
		}
	}
}

func (w *world) rowsOf(table string) (n int) {
	check(w, w.ledger.QueryRow("SELECT count(*) FROM "+store.LedgerSchema+"."+table).Scan(&n))
	return n
}

func (w *world) wantNothingLeftOver() {
	w.Helper()
	for _, table := range []string{"jobs", "job_outcomes", "claims"} {
		if n := w.rowsOf(table); n > 0 {
			w.Errorf("the ledger still has %d %s", n, table)
		}
	}
	uploads, err := w.s3.Client.ListMultipartUploads(w.Context(), &s3.ListMultipartUploadsInput{Bucket: &w.bucket})
	if check(w, err); len(uploads.Uploads) > 0 {
		w.Errorf("%d uploads are unfinished", len(uploads.Uploads))
	}
}

func (w *world) await(what string, happened func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting until %s", what)
		}
	}
}

// process is the program, running.
type process struct {
	*exec.Cmd
	mutex  sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(text []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.output.Write(text)
}

func (p *process) said() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.output.String()
}

func (p *process) kill() { _, _ = p.Process.Kill(), p.Wait() }

// interceptor stands between a process and S3.
type interceptor func(p *process, reply http.ResponseWriter, request *http.Request, s3 http.Handler)

func (w *world) start(line string, intercept interceptor) *process {
	p := &process{Cmd: exec.Command("expunge", strings.Fields(line)...)}
	p.Dir, p.Env, p.Stdout, p.Stderr = w.dir, append(os.Environ(), w.s3.Env()...), p, p
	if intercept != nil {
		proxy := w.s3.Proxy(w, func(reply http.ResponseWriter, request *http.Request, s3 http.Handler) {
			intercept(p, reply, request, s3)
		})
		p.Env = append(p.Env, "AWS_ENDPOINT_URL_S3="+*proxy.BaseEndpoint)
	}
	check(w, p.Start())
	w.Cleanup(func() {
		if p.kill(); w.Failed() {
			w.Logf("expunge %s said:\n%s", line, p.said())
		}
		if strings.Contains(p.said(), person) && strings.HasPrefix(line, "worker") {
			w.Error("a worker's log has the person")
		}
	})
	return p
}

func (w *world) startWorker(flags string, intercept interceptor) *process {
	p := w.start("worker --slots 1 "+flags, intercept)
	w.awaitSaid(p, "waiting for jobs")
	return p
}

func (w *world) awaitSaid(p *process, text string) {
	w.Helper()
	w.await("it says "+text, func() bool { return strings.Contains(p.said(), text) })
}

// finish requires an exit code, and some texts in the output.
func (w *world) finish(p *process, code int, texts ...string) string {
	w.Helper()
	if _ = p.Wait(); p.ProcessState.ExitCode() != code {
		w.Fatalf("%v exited with %d, want %d", p.Args, p.ProcessState.ExitCode(), code)
	}
	for _, text := range texts {
		if !strings.Contains(p.said(), text) {
			w.Fatalf("%v did not say %q", p.Args, text)
		}
	}
	return p.said()
}

func (w *world) run(line string, code int, texts ...string) string {
	w.Helper()
	return w.finish(w.start(line, nil), code, texts...)
}
