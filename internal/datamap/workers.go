package datamap

import (
	"math"
	"net"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

const (
	defaultHeartbeatTimeout = 30 * time.Second
	defaultWaitForWorker    = time.Minute
	maxConcurrency          = 10_000
	minBytesPerSecond       = 1000
)

// Limits keep expunge from starving whatever else uses the storage. Zero is no limit.
type Limits struct {
	// Concurrency is how many files are rewritten at once, and how many reads a search has under way.
	Concurrency int
	// BytesPerSecond is for reading and writing together.
	BytesPerSecond int64
}

// Temporal is the service through which workers are given files to rewrite.
type Temporal struct {
	Address, Namespace, TaskQueue, APIKey string
	TLS                                   bool
	CAFile, CertFile, KeyFile             string
	// SharedDisk is the map's word that a local path leads workers to the same file.
	SharedDisk bool
	// HeartbeatTimeout is how long a worker may be silent before another gets its files.
	HeartbeatTimeout time.Duration
	// WaitForWorker is how long a batch waits while no worker is busy with it.
	WaitForWorker time.Duration
}

func (r *reader) readLimits(node *yaml.Node) (limits Limits) {
	fields := r.fields(node, "limits", "concurrency", "bytes_per_second")
	if node := fields["concurrency"]; node != nil {
		n := r.count(node, 8)
		if limits.Concurrency = int(n); n < 1 || n > maxConcurrency {
			r.failf(node, "concurrency is from 1 to %d", maxConcurrency)
		}
	}
	if node := fields["bytes_per_second"]; node != nil {
		text := r.text(node, "")
		n, err := humanize.ParseBytes(strings.ReplaceAll(text, "_", ""))
		// The parser would take 100Mb for bytes, and 1,5MB for 15.
		if limits.BytesPerSecond = int64(n); err != nil || n < minBytesPerSecond || n > math.MaxInt64 || strings.ContainsAny(text, "b,") {
			r.failf(node, "expected a number of bytes of at least 1kB, such as 200MB or 1.5GiB")
		}
	}
	return limits
}

func (r *reader) readTemporal(node *yaml.Node) *Temporal {
	if node == nil {
		return nil
	}
	fields := r.fields(node, "temporal", "address", "namespace", "task_queue", "api_key", "tls", "ca_file", "cert_file", "key_file", "shared_disk", "heartbeat_timeout", "wait_for_worker")
	file := func(name string) string {
		if fields[name] == nil {
			return ""
		}
		return absolute(r.dir, r.text(fields[name], ""))
	}
	t := &Temporal{
		Address: r.text(fields["address"], ""), Namespace: r.text(fields["namespace"], "default"), TaskQueue: r.text(fields["task_queue"], "expunge"),
		APIKey: r.text(fields["api_key"], ""), CAFile: file("ca_file"), CertFile: file("cert_file"), KeyFile: file("key_file"),
		SharedDisk:       choice(r, fields["shared_disk"], "false", "true") == "true",
		HeartbeatTimeout: r.duration(fields["heartbeat_timeout"], defaultHeartbeatTimeout),
		WaitForWorker:    r.duration(fields["wait_for_worker"], defaultWaitForWorker),
	}
	needsTLS := t.APIKey+t.CAFile+t.CertFile != ""
	t.TLS = choice(r, fields["tls"], "false", "true") == "true" || needsTLS && fields["tls"] == nil
	switch host, port, err := net.SplitHostPort(t.Address); {
	case err != nil || host == "" || port == "" || strings.Contains(t.Address, "/"):
		r.failf(node, "temporal needs its server's host and port, as in address: temporal.example.com:7233")
	case needsTLS && !t.TLS:
		r.failf(fields["tls"], "api_key, ca_file and cert_file are only used over TLS; remove them, or `tls: false`")
	case (t.CertFile == "") != (t.KeyFile == ""):
		r.failf(node, "cert_file and key_file go together")
	case t.HeartbeatTimeout < time.Second || t.WaitForWorker < time.Second:
		r.failf(node, "heartbeat_timeout and wait_for_worker are at least 1s")
	}
	return t
}
