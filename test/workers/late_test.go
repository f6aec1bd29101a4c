package workers

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/expunge-dev/expunge/internal/store"
)

// snare holds up the first request that it is for, and sends it on when told, even if its sender has given up.
type snare struct {
	caught, delivered atomic.Bool
	free              func()
	intercept         interceptor
}

func (w *world) snare(method, path string) *snare {
	freed := make(chan struct{})
	s := &snare{free: sync.OnceFunc(func() { close(freed) })}
	context.AfterFunc(w.Context(), s.free)
	var taken atomic.Bool
	s.intercept = func(_ *process, reply http.ResponseWriter, request *http.Request, s3 http.Handler) {
		if request.Method == method && strings.Contains(request.URL.Path, path) && taken.CompareAndSwap(false, true) {
			body, _ := io.ReadAll(request.Body)
			request.Body = io.NopCloser(bytes.NewReader(body))
			s.caught.Store(true)
			<-freed
			defer s.delivered.Store(true)
		}
		s3.ServeHTTP(reply, request)
	}
	return s
}

// lateWrite freezes a worker as it sends Delta's change file, which has the person's own rows. Another
// does the job again, and the purge removes that file. Then the first one's arrives.
func lateWrite(w *world) {
	w.addTable("delta", 5000)
	s := w.snare(http.MethodPut, "_change_data")
	frozen := w.startWorker("", s.intercept)
	batch := w.start(erase+" --purge-now", nil)
	w.await("the change file is on its way", s.caught.Load)
	check(w, frozen.Process.Signal(syscall.SIGSTOP))
	w.startWorker("", nil)
	w.finish(batch, 3, "has neither finished nor died")
	w.wantOnlyOthers()
	if places := w.residue(); len(places) > 0 {
		w.Fatalf("the purge left them in %q", places)
	}

	s.free()
	w.await("it has arrived", s.delivered.Load)
	if len(w.residue()) == 0 {
		w.Fatal("the late write did not bring them back, so this shows nothing")
	}
	check(w, frozen.Process.Signal(syscall.SIGCONT))
	w.await("the worker has let go", func() bool { return w.rowsOf("claims") == 0 })
	w.run("run --yes --purge-now --force", 0)
	w.wantOnlyOthers()
	w.wantNothingLeftOver()
	if places := w.residue(); len(places) > 0 {
		w.Errorf("they are still in %q", places)
	}
}

// lateReplacement has a frozen worker's copy of a file arrive when its owner has added a row.
func lateReplacement(w *world) {
	w.addCSV(1)
	s := w.snare(http.MethodPut, ".csv")
	frozen := w.startWorker("", s.intercept)
	batch := w.start(erase, nil)
	w.await("the copy is on its way", s.caught.Load)
	check(w, frozen.Process.Signal(syscall.SIGSTOP))
	w.awaitSaid(w.startWorker("", nil), "rewritten=1")
	w.putCSV(0, csvAfter+"3\n")
	s.free()
	w.await("it has arrived", s.delivered.Load)
	check(w, frozen.Process.Signal(syscall.SIGCONT))
	w.finish(batch, 0, "1 row removed")
	w.wantCSV(csvAfter + "3\n")
	w.wantNothingLeftOver()
}

// cutOff ends the connection by which a worker is known to be alive.
func cutOff(w *world) {
	w.addCSV(1)
	s := w.snare(http.MethodGet, ".csv")
	worker := w.startWorker("", s.intercept)
	var connection int
	check(w, w.ledger.QueryRow("SELECT DISTINCT pid FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database()").Scan(&connection))
	batch := w.start(erase, nil)
	w.await("the worker is in mid-file", s.caught.Load)
	_, err := w.ledger.Exec("SELECT pg_terminate_backend($1, 60000)", connection)
	check(w, err)
	s.free()
	w.finish(worker, 1, "the connection to the ledger was lost")
	w.wantCSV(csvBefore)
	w.startWorker("", nil)
	w.finish(batch, 0)
	w.wantCSV(csvAfter)
	w.wantNothingLeftOver()
}

func canceledAfterAKill(w *world) {
	w.addCSV(1)
	s := w.snare(http.MethodGet, ".csv")
	w.startWorker("", s.intercept)
	batch := w.start(erase, nil)
	w.await("the worker is in mid-file", s.caught.Load)
	batch.kill()
	id := regexp.MustCompile(`req_\w+`).FindString(w.run("request list --json", 0))
	cancel := w.start("request cancel --yes "+id, nil)
	w.await("the job is dropped", func() bool { return w.rowsOf("jobs") == 0 })
	s.free()
	w.finish(cancel, 0)
	w.wantNothingLeftOver()
	w.wantCSV(csvBefore)
}

const hold = "hold add --basis litigation --until 2099-01-01 user_id=" + person

func takenAfterAHold(w *world) {
	w.addCSV(1)
	batch := w.start(erase, nil)
	w.awaitSaid(batch, "Waiting for an `expunge worker`")
	batch.kill()
	var sealed []byte
	if check(w, w.ledger.QueryRow("SELECT sealed FROM "+store.LedgerSchema+".jobs").Scan(&sealed)); bytes.Contains(sealed, []byte(private)) {
		w.Error("a job has its path in the clear")
	}
	w.run(hold, 0)
	w.wantNothingLeftOver()
	w.awaitSaid(w.startWorker("", nil), "passed over a job")
	w.wantCSV(csvBefore)
}

func heldDuringABatch(w *world) {
	w.addCSV(2)
	s := w.snare(http.MethodGet, ".csv")
	w.startWorker("", s.intercept)
	batch := w.start(erase, nil)
	w.await("the worker is in mid-file", s.caught.Load)
	w.run(hold, 0)
	s.free()
	w.finish(batch, 0, "2 retained")
	w.wantNothingLeftOver()
	w.wantCSV(csvBefore)
}

func askedToStop(w *world) {
	w.temporalSettings["heartbeat_timeout"] = "30s"
	w.addCSV(1)
	s := w.snare(http.MethodGet, ".csv")
	first := w.startWorker("", s.intercept)
	batch := w.start(erase, nil)
	w.await("the worker is in mid-file", s.caught.Load)
	check(w, first.Process.Signal(syscall.SIGTERM))
	w.finish(first, 0)
	if w.rowsOf("claims") > 0 {
		w.Error("it left its claim")
	}
	job, err := w.temporal.Client.DescribeWorkflow(w.Context(), regexp.MustCompile(`job_\w+`).FindString(first.said()), "")
	check(w, err)
	if pending := job.RawResponse.PendingActivities; len(pending) != 1 || pending[0].LastFailure.GetMessage() != "the job is unfinished" {
		w.Errorf("it did not hand its job back: %v", pending)
	}
	w.startWorker("", nil)
	w.finish(batch, 0)
	w.wantCSV(csvAfter)
}
