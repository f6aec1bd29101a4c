// Package temporal gives tests a real Temporal development server on loopback.
package temporal

import (
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/protobuf/proto"

	"github.com/expunge-dev/expunge/internal/testenv"
	"github.com/expunge-dev/expunge/internal/testenv/daemon"
)

// Server is one of a test's own. It has the namespace "default".
type Server struct {
	Client client.Client
	// Address is for the map's temporal.address.
	Address string
	dir     string
}

// keeper stops the server when its own standard input closes, which the end of the test binary causes too.
const keeper = `"$@" >log 2>&1 & read -r _; kill -KILL $!; wait`

// New starts a server that has no UI, and does not ask the network for newer versions.
func New(t testing.TB) *Server {
	t.Helper()
	program := testenv.Program(t, "temporal")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s := &Server{Address: listener.Addr().String(), dir: t.TempDir()}
	check(t, listener.Close())
	host, port, _ := net.SplitHostPort(s.Address)
	cmd := exec.Command("sh", "-c", keeper, "sh", program, "server", "start-dev", "--ip", host, "--port", port, "--headless",
		"--db-filename", "temporal.db", "--sqlite-pragma", "synchronous=OFF", "--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "TEMPORAL_VERSION_CHECK_DISABLED=1"}
	lifeline, err := cmd.StdinPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = lifeline.Close(), cmd.Wait() })

	check(t, daemon.Server{Dir: s.dir}.AwaitAnswer(2*time.Minute, func() (err error) {
		s.Client, err = client.DialContext(t.Context(), client.Options{HostPort: s.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
		return err
	}))
	t.Cleanup(s.Client.Close)
	return s
}

// Workflows returns the events of every workflow that the server lists, each as its protocol buffer.
func (s *Server) Workflows(t testing.TB) (workflows [][][]byte) {
	t.Helper()
	for request := (&workflowservice.ListWorkflowExecutionsRequest{}); ; {
		page, err := s.Client.ListWorkflow(t.Context(), request)
		check(t, err)
		for _, w := range page.Executions {
			var events [][]byte
			for history := s.Client.GetWorkflowHistory(t.Context(), w.Execution.WorkflowId, w.Execution.RunId, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); {
				event, err := history.Next()
				check(t, err)
				encoded, err := proto.Marshal(event)
				check(t, err)
				events = append(events, encoded)
			}
			workflows = append(workflows, events)
		}
		if request.NextPageToken = page.NextPageToken; len(page.NextPageToken) == 0 {
			return workflows
		}
	}
}

// History returns all that the server has kept, with payloads in the clear: every event, and its own
// database and log, which also have heartbeats, the failures of earlier attempts, and memos.
// It fails the test if no workflow has run, since a search of it would then prove nothing.
func (s *Server) History(t testing.TB) (all []byte) {
	t.Helper()
	for _, events := range s.Workflows(t) {
		for _, event := range events {
			all = append(all, event...)
		}
	}
	if len(all) == 0 {
		t.Fatal("Temporal has run no workflow")
	}
	for _, name := range []string{"temporal.db-wal", "temporal.db", "log"} {
		content, err := os.ReadFile(filepath.Join(s.dir, name))
		if !os.IsNotExist(err) || name == "temporal.db" {
			check(t, err)
		}
		all = append(all, content...)
	}
	return all
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
