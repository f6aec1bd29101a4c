package workers

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func TestWorkers(t *testing.T) {
	s := startServers(t)
	scenarios := map[string]func(*world){
		"one of three is killed in mid-file":     killedInMidFile,
		"a write lands after the purge":          lateWrite,
		"a killed batch's request is canceled":   canceledAfterAKill,
		"a query":                                query,
		"storage fails":                          storageFails,
		"nobody, or the wrong worker, is there":  wrongWorkers,
		"local files stay with the batch itself": localFiles,
	}
	if *slow {
		maps.Copy(scenarios, map[string]func(*world){
			"a write lands after somebody else's": lateReplacement,
			"a killed batch's job is taken later": takenAfterAHold,
			"a hold is placed during a batch":     heldDuringABatch,
			"a worker loses the ledger":           cutOff,
			"a worker is asked to stop":           askedToStop,
			"concurrency is limited":              limitedConcurrency,
			"Temporal is behind TLS":              behindTLS,
		})
	}
	var running sync.WaitGroup // they mostly wait, so t.Parallel's limit would only slow them
	for name, scenario := range scenarios {
		running.Go(func() { t.Run(name, func(t *testing.T) { scenario(s.world(t)) }) })
	}
	running.Wait()
	t.Run("many files", func(t *testing.T) { manyFiles(s.world(t)) })

	history := s.temporal.History(t)
	if !bytes.Contains(history, []byte("job_")) || !bytes.Contains(history, []byte("the job is unfinished")) {
		t.Error("the history lacks its jobs or their failures, so a search of it proves nothing")
	}
	for _, secret := range []string{person, private, "user_id", "s3://", ".parquet", ".csv"} {
		if at := bytes.Index(history, []byte(secret)); at >= 0 {
			t.Errorf("Temporal has %s, in %q", secret, history[max(0, at-100):at+100])
		}
	}
	for _, events := range s.temporal.Workflows(t) {
		if size := len(slices.Concat(events...)); len(events) > 30 || size > 10_000 {
			t.Errorf("a workflow has %d events, of %d bytes", len(events), size)
		}
	}
}

// multipart is the size of a file that is uploaded in parts.
const multipart = 9 << 20

func killedInMidFile(w *world) {
	sorts, sizes := []string{"delta", "files", "iceberg"}, []int{multipart, 5000, 5000, 5000}
	if *slow {
		sizes = slices.Repeat([]int{2 * multipart, 1 << 20, 100_000, 100_000, 5000, 5000, 5000, 5000}, 3)
	}
	for _, sort := range sorts {
		w.addTable(sort, sizes...)
	}
	before := map[string]int{"delta": w.commits("delta"), "iceberg": w.commits("iceberg")}

	// In each table, the first worker to have stored a part of a file is killed, and replaced.
	var struck sync.Map
	killed := make(chan *process, len(sorts))
	killer := func(p *process, reply http.ResponseWriter, request *http.Request, s3 http.Handler) {
		if request.URL.Query().Has("partNumber") {
			if _, again := struck.LoadOrStore(strings.Split(request.URL.Path, "/")[2], true); !again {
				defer func() { _ = p.Process.Kill(); killed <- p }()
				reply = unheard{}
			}
		}
		s3.ServeHTTP(reply, request)
	}
	var workers []*process
	for range 3 {
		workers = append(workers, w.startWorker("", killer))
	}
	batch := w.start(erase, func(_ *process, reply http.ResponseWriter, request *http.Request, s3 http.Handler) {
		if request.Method == http.MethodPut && strings.HasSuffix(request.URL.Path, ".parquet") {
			w.Errorf("the batch itself wrote %s", request.URL.Path)
		}
		s3.ServeHTTP(reply, request)
	})
	for range sorts {
		w.await("a worker is killed", func() bool { return len(killed) > 0 })
		w.finish(<-killed, -1)
		workers = append(workers, w.startWorker("", killer))
	}
	w.finish(batch, 3)

	for sort, n := range before {
		if made := w.commits(sort) - n; made != 1 {
			w.Errorf("%s got %d commits", sort, made)
		}
	}
	w.wantOnlyOthers()
	w.wantNothingLeftOver()
	if retried := count(workers, "attempt=2"); retried == 0 || count(workers, "began a job") < 3 {
		w.Errorf("%d workers took over a job, and %d had one", retried, count(workers, "began a job"))
	}
	if *slow && len(w.residue()) == 0 {
		w.Error("the judge cannot find them even in the history")
	}
	w.run("run --yes --purge-now", 0)
	w.wantOnlyOthers()
	if places := w.residue(); len(places) > 0 {
		w.Errorf("they are still in %q", places)
	}
}

// unheard is the reply to a process that will never hear it.
type unheard struct{}

func (unheard) Header() http.Header         { return http.Header{} }
func (unheard) Write(p []byte) (int, error) { return len(p), nil }
func (unheard) WriteHeader(int)             {}

func count(processes []*process, text string) (n int) {
	for _, p := range processes {
		if strings.Contains(p.said(), text) {
			n++
		}
	}
	return n
}

// query loses a worker that has replaced a file and not said so, and still counts every row.
func query(w *world) {
	w.addCSV(3)
	first := w.startWorker("", func(p *process, reply http.ResponseWriter, request *http.Request, s3 http.Handler) {
		if request.Method == http.MethodPut {
			defer func() { _ = p.Process.Kill() }()
			reply = unheard{}
		}
		s3.ServeHTTP(reply, request)
	})
	w.run("query create "+private+"_csv --yes --force --where user_id=="+person, 0)
	batch := w.start("run --now --force", nil)
	w.finish(first, -1)
	second := w.startWorker("", nil)
	w.finish(batch, 0)
	if listed := w.run("query list --json", 0); strings.Count(listed, `"rows_removed": 3`) != 2 {
		w.Error("the query and its batch have not both counted 3 rows")
	}
	w.awaitSaid(second, "failed=1")
	w.wantCSV(csvAfter)
	w.wantNothingLeftOver()
}

// storageFails in ways that name the person, which Temporal must not hear.
func storageFails(w *world) {
	w.addCSV(1)
	var status, failures atomic.Int32
	worker := w.startWorker("", func(_ *process, reply http.ResponseWriter, request *http.Request, s3 http.Handler) {
		if request.Method != http.MethodPut || failures.Add(-1) < 0 {
			s3.ServeHTTP(reply, request)
			return
		}
		code := map[int32]string{http.StatusForbidden: "AccessDenied", http.StatusBadRequest: "Peculiar"}[status.Load()]
		http.Error(reply, fmt.Sprintf("<Error><Code>%s</Code><Message>%s user_id=%s</Message></Error>", code, request.URL.Path, person), int(status.Load()))
	})
	status.Store(http.StatusForbidden)
	failures.Store(100)
	w.run(erase, 3, "blocked", "0.csv")
	w.wantCSV(csvBefore)

	status.Store(http.StatusBadRequest)
	failures.Store(1)
	w.run("run --now --force", 0)
	w.awaitSaid(worker, "attempt=2")
	w.wantCSV(csvAfter)
	w.wantNothingLeftOver()
}

func limitedConcurrency(w *world) {
	w.settings["limits"] = map[string]any{"concurrency": 1, "bytes_per_second": "1MB"}
	w.addCSV(4)
	var writing atomic.Int32
	alone := func(_ *process, reply http.ResponseWriter, request *http.Request, s3 http.Handler) {
		if request.Method == http.MethodPut {
			if writing.Add(1) > 1 {
				w.Error("two files were written at once")
			}
			time.Sleep(100 * time.Millisecond) // for another to start, if it could
			writing.Add(-1)
		}
		s3.ServeHTTP(reply, request)
	}
	w.startWorker("--slots 4", alone)
	w.run(erase, 0)
	w.wantCSV(csvAfter)

	delete(w.settings, "temporal")
	w.addCSV(4)
	w.finish(w.start(erase, alone), 0)
	w.wantCSV(csvAfter)
}

func (w *world) addLocalFiles(files int) (folder string) {
	folder = filepath.Join(w.dir, private)
	check(w, os.Mkdir(folder, 0o777))
	for n := range files {
		check(w, os.WriteFile(filepath.Join(folder, fmt.Sprint(n, ".csv")), []byte(csvBefore), 0o666))
	}
	w.addDataset("local", map[string]any{"location": folder})
	return folder
}

func (w *world) wantLocalFiles(folder string, files int) {
	for n := range files {
		if content, err := os.ReadFile(filepath.Join(folder, fmt.Sprint(n, ".csv"))); string(content) != csvAfter {
			w.Fatalf("file %d has %q, %v", n, content, err)
		}
	}
}

func localFiles(w *world) {
	folder := w.addLocalFiles(2)
	w.run(erase, 0)
	w.wantLocalFiles(folder, 2)
}

func manyFiles(w *world) {
	files := 256
	if *slow {
		files = 100_000
	}
	w.temporalSettings["shared_disk"], w.settings["limits"] = true, map[string]any{"concurrency": 4}
	folder, worker := w.addLocalFiles(files), w.startWorker("--slots 4", nil)
	batch := w.start(erase, nil)
	w.finish(batch, 0)
	w.wantLocalFiles(folder, files)
	w.wantNothingLeftOver()
	if jobs := strings.Count(worker.said(), "attempt=1 dataset="+private+"_local files="); jobs == 0 || jobs > (files+63)/64 {
		w.Errorf("%d files made %d jobs", files, jobs)
	}
	worker.kill()
	w.Logf("%d files cost the batch %s, and the worker %s", files, cost(batch), cost(worker))
}

// cost counts memory as Linux does.
func cost(p *process) string {
	s := p.ProcessState
	return fmt.Sprintf("%v of processor time and %d MiB", (s.UserTime() + s.SystemTime()).Round(time.Millisecond), s.SysUsage().(*syscall.Rusage).Maxrss>>10)
}
