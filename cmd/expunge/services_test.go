package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/expunge-dev/expunge/internal/testenv/daemon"
	"github.com/expunge-dev/expunge/internal/testenv/kafka"
	"github.com/expunge-dev/expunge/internal/testenv/redis"
)

// TestServices gives the scripts the Redis servers CACHE, COPY and HELD, the Kafka cluster BUS with its
// REGISTRY, and the address SILENT, which never answers. Each has topics of its own.
func TestServices(t *testing.T) {
	caches, bus := map[string]*redis.Server{"CACHE": redis.New(t), "COPY": redis.New(t), "HELD": redis.New(t)}, kafka.New(t)
	variables := []string{
		"CACHE=" + caches["CACHE"].URI, "CACHE_DIR=" + caches["CACHE"].Dir, "COPY=" + caches["COPY"].URI, "COPY_DIR=" + caches["COPY"].Dir, "BUS=" + bus.URI,
		"HELD=" + caches["HELD"].URI,
		"REGISTRY=" + kafka.Registry(t, `{"type": "record", "name": "r", "fields": [{"name": "user_id", "type": "long"}, {"name": "name", "type": "string"}]}`),
		"SILENT=" + daemon.Silent(t), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
	}
	testscript.Run(t, testscript.Params{
		Dir:   "testdata/services",
		Setup: func(env *testscript.Env) error { env.Vars = append(env.Vars, variables...); return placeLedger(t, env) },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "capture": capture, "absent": absent,
			// redis SERVER COMMAND... prints the answer.
			"redis": func(ts *testscript.TestScript, _ bool, args []string) {
				var command []any
				for _, word := range args[1:] {
					command = append(command, word)
				}
				answer, err := caches[args[0]].Do(context.Background(), command...).Result()
				ts.Check(err)
				fmt.Fprintln(ts.Stdout(), answer)
			},
			// topic NAME PARTITIONS SETTING... creates one.
			"topic": func(ts *testscript.TestScript, _ bool, args []string) {
				partitions, err := strconv.Atoi(args[1])
				ts.Check(err)
				bus.Create(args[0], int32(partitions), args[2:]...)
			},
			// produce TOPIC PARTITION KEY=VALUE... takes \x00 and the like for bytes.
			"produce": func(ts *testscript.TestScript, _ bool, args []string) {
				partition, err := strconv.Atoi(args[1])
				ts.Check(err)
				for _, text := range args[2:] {
					text, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
					ts.Check(err)
					r := kafka.Record(text)
					r.Partition, r.Headers = int32(partition), []kgo.RecordHeader{{Key: "trace", Value: []byte("t")}}
					bus.Write(args[0], r)
				}
			},
			// consume TOPIC COUNT waits for that many records, and prints a line for each partition.
			"consume": func(ts *testscript.TestScript, _ bool, args []string) {
				want, err := strconv.Atoi(args[1])
				ts.Check(err)
				records := bus.Read(args[0])
				for deadline := time.Now().Add(2 * time.Minute); len(records) < want && time.Now().Before(deadline); records = bus.Read(args[0]) {
					time.Sleep(50 * time.Millisecond)
				}
				partitions := map[int32]string{}
				for _, r := range records {
					partitions[r.Partition] += fmt.Sprintf(" %s=%s%s", r.Key, strings.ReplaceAll(strings.Trim(strconv.Quote(string(r.Value)), `"`), `\"`, `"`), strings.Repeat("+", len(r.Headers)))
				}
				for partition, line := range partitions {
					fmt.Fprintf(ts.Stdout(), "%d:%s\n", partition, line)
				}
			},
			"compact": func(*testscript.TestScript, bool, []string) { bus.Compact() },
		},
	})
}
