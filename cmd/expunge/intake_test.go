package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/parquet-go/parquet-go"
)

// desk is a server in a process of its own, with the requests that it has acknowledged.
type desk struct {
	testing.TB
	dir, token, url string
	process         *exec.Cmd
	client          *http.Client
	people          atomic.Int64

	mutex        sync.Mutex
	acknowledged []string
	waits        []time.Duration
	refused      int
}

// newDesk serves a lake in which each row is somebody's, with one batch following another.
func newDesk(tb testing.TB, files, rowsEach int) *desk {
	d := &desk{TB: tb, dir: tb.TempDir(), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4096}}}
	type row struct {
		ID   int64  `parquet:"user_id"`
		Note string `parquet:"note,snappy"`
	}
	d.check(os.Mkdir(filepath.Join(d.dir, "lake"), 0o777))
	rows := make([]row, rowsEach)
	for file := range files {
		for i := range rows {
			rows[i] = row{int64(i*files + file), fmt.Sprintf("note %x", i*2654435761)}
		}
		d.check(parquet.WriteFile(filepath.Join(d.dir, "lake", fmt.Sprint(file, ".parquet")), rows))
	}
	d.check(os.WriteFile(filepath.Join(d.dir, "expunge.yaml"), []byte("version: 1\nidentifiers: {user_id: {type: integer}}\nbatch_every: 1ms\n"+
		"datasets: {lake: {location: lake, keys: {user_id: user_id}}}\nserver: {run_every: 10ms, sweep_every: 0s, rate: 100000}"), 0o666))
	d.token = regexp.MustCompile(`expunge_token_\w+`).FindString(d.output("token", "create", "intake", "--role", "operator"))
	d.start()
	return d
}

func (d *desk) check(err error) {
	if d.Helper(); err != nil {
		d.Fatal(err)
	}
}

func (d *desk) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(d.Context(), "expunge", args...)
	command.Dir, command.Stderr = d.dir, os.Stderr
	return command
}

func (d *desk) output(args ...string) string {
	d.Helper()
	output, err := d.command(append(args, "--quiet")...).Output()
	d.check(err)
	return string(output)
}

func (d *desk) start() {
	d.process = d.command("serve", "--listen", "127.0.0.1:0", "--json", "--quiet")
	stdout, err := d.process.StdoutPipe()
	d.check(err)
	d.check(d.process.Start())
	var started struct{ URL string }
	d.check(json.NewDecoder(bufio.NewReader(stdout)).Decode(&started))
	d.url = started.URL
}

func (d *desk) kill() {
	d.check(d.process.Process.Kill())
	_ = d.process.Wait() // it says that it was killed
}

var requestID = regexp.MustCompile(`req_\w+`)

// submit enters somebody new. Its wait counts from when it was due to be sent.
func (d *desk) submit(due time.Time) {
	var id string
	request, _ := http.NewRequest(http.MethodPost, d.url+"/api/v1/requests", strings.NewReader(fmt.Sprintf(`{"identifiers": ["user_id=%d"]}`, d.people.Add(1))))
	request.Header.Set("Authorization", "Bearer "+d.token)
	if response, err := d.client.Do(request); err == nil {
		body, _ := io.ReadAll(response.Body)
		if _ = response.Body.Close(); response.StatusCode == http.StatusOK {
			id = requestID.FindString(string(body))
		}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if id == "" {
		d.refused++
	} else {
		d.acknowledged, d.waits = append(d.acknowledged, id), append(d.waits, time.Since(due))
	}
}

func (d *desk) count() int {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return len(d.acknowledged)
}

// killUnderLoad kills the server once it has acknowledged that many more, with others on their way.
func (d *desk) killUnderLoad(more int) {
	ctx, stop := context.WithTimeout(d.Context(), 2*time.Minute)
	var clients sync.WaitGroup
	goal := d.count() + more
	for range 32 {
		clients.Go(func() {
			for ctx.Err() == nil {
				d.submit(time.Now())
			}
		})
	}
	for d.count() < goal && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	d.kill()
	stop()
	if clients.Wait(); d.count() < goal {
		d.Fatalf("it acknowledged only %d of %d", d.count(), goal)
	}
}

func (d *desk) wantNoneLost() {
	d.output("ledger", "check")
	kept := requestID.FindAllString(d.output("request", "list"), -1)
	slices.Sort(kept)
	for _, id := range d.acknowledged {
		if _, found := slices.BinarySearch(kept, id); !found {
			d.Fatalf("%s was acknowledged, and is lost", id)
		}
	}
}

func TestWhatIsAcknowledgedOutlivesTheServer(t *testing.T) {
	d := newDesk(t, 2, 20_000)
	for _, more := range []int{1, 40, 150} {
		d.killUnderLoad(more)
		d.wantNoneLost()
		d.start()
	}
	for deadline := time.Now().Add(2 * time.Minute); requestID.MatchString(d.output("request", "list", "--open")); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server did not finish them by itself")
		}
	}
	check(t, d.process.Process.Signal(os.Interrupt))
	check(t, d.process.Wait())
	d.output("verify")
}

// batchShare samples how much of the time a batch is running, until the function that it returns is called.
func (d *desk) batchShare() func() float64 {
	ctx, stop := context.WithCancel(d.Context())
	share := make(chan float64)
	go func() {
		var samples, busy float64
		for lock := flock.New(filepath.Join(d.dir, ".expunge", "batch.lock")); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if free, _ := lock.TryLock(); !free || lock.Unlock() != nil {
				busy++
			}
			samples++
		}
		share <- busy / samples
	}()
	return func() float64 { stop(); return <-share }
}

// BenchmarkIntake sends requests at a fixed rate, whether or not the server keeps up, while it erases
// those that came before from 8 million rows. Then it kills the server.
func BenchmarkIntake(b *testing.B) {
	const length = 30 * time.Second
	for _, rate := range []int{500, 1000} {
		b.Run(fmt.Sprint(rate), func(b *testing.B) {
			d := newDesk(b, 32, 250_000)
			var clients sync.WaitGroup
			started, share := time.Now(), d.batchShare()
			for offset := time.Duration(0); offset < length; offset += time.Second / time.Duration(rate) {
				time.Sleep(time.Until(started.Add(offset)))
				clients.Go(func() { d.submit(started.Add(offset)) })
			}
			clients.Wait()
			b.ReportMetric(float64(d.count())/time.Since(started).Seconds(), "requests/s")
			b.ReportMetric(100*share(), "%-in-batch")
			b.ReportMetric(float64(d.refused), "refused")
			slices.Sort(d.waits)
			for name, rank := range map[string]int{"median-ms": len(d.waits) / 2, "p99-ms": len(d.waits) * 99 / 100, "slowest-ms": len(d.waits) - 1} {
				b.ReportMetric(d.waits[rank].Seconds()*1000, name)
			}
			d.killUnderLoad(100)
			d.wantNoneLost()
			b.ReportMetric(float64(strings.Count(d.output("request", "list"), " closed ")), "closed")
		})
	}
}
