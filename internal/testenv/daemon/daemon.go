// Package daemon runs a database server for the length of a test binary, and never as root.
package daemon

import (
	"database/sql"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// keeper runs a script, which ends by becoming the server, until its own standard input closes.
// The end of the test binary causes that even on a panic or a kill.
const keeper = `sh -ec "$1" >log 2>&1 &
trap '' INT TERM HUP
read -r _
kill -$2 $!
wait
rm -rf "$PWD"`

const (
	nobody       = 65534
	startTimeout = 2 * time.Minute
)

// lifelines are held here so that they are never collected and closed.
var lifelines = make(chan io.Closer, 16)

// Server is a running server's folder, and its port on loopback.
type Server struct {
	Dir  string
	Port int
}

// Find returns a program on PATH, or else the last match of a pattern, or else "".
func Find(name, pattern string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	paths, _ := filepath.Glob(filepath.Join(pattern, name))
	if len(paths) == 0 {
		return ""
	}
	return paths[len(paths)-1]
}

// Start runs a script in a new folder, with $PORT and env set, and later stops it with a signal.
func Start(script, signal string, env ...string) (Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Server{}, err
	}
	server := Server{Port: listener.Addr().(*net.TCPAddr).Port}
	if err := listener.Close(); err != nil {
		return server, err
	}
	if server.Dir, err = os.MkdirTemp("", "database"); err != nil {
		return server, err
	}
	cmd := exec.Command("sh", "-c", keeper, "sh", script, signal)
	cmd.Dir, cmd.Env = server.Dir, append(env, "PATH="+os.Getenv("PATH"), "HOME="+server.Dir, "TMPDIR="+server.Dir, "PORT="+strconv.Itoa(server.Port))
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		if err := os.Chown(server.Dir, nobody, nobody); err != nil {
			return server, err
		}
	}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return server, err
	}
	lifelines <- lifeline
	return server, cmd.Start()
}

// Await is AwaitAnswer for a database.
func (s Server) Await(db *sql.DB) error { return s.AwaitAnswer(startTimeout, db.Ping) }

// AwaitAnswer waits until the server answers, and otherwise says what it logged.
func (s Server) AwaitAnswer(limit time.Duration, ping func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(50 * time.Millisecond) {
		if err := ping(); err == nil {
			return nil
		} else if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(s.Dir, "log"))
			return fmt.Errorf("%w\n%s", err, log[max(0, len(log)-4000):])
		}
	}
}
