package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/expunge-dev/expunge/internal/testenv"
	"github.com/expunge-dev/expunge/internal/testenv/seaweed"
)

// startLake returns a way to ask test/engines/lake.py, which takes seconds to start.
func startLake(t *testing.T) (ask func(answer any, request ...any) error) {
	command := exec.Command(testenv.Python(t), "-B", filepath.Join("..", "..", "test", "engines", "lake.py"))
	command.Stderr = os.Stderr
	in, _ := command.StdinPipe()
	out, _ := command.StdoutPipe()
	check(t, command.Start())
	t.Cleanup(func() { _, _ = in.Close(), command.Wait() })
	var turn sync.Mutex
	requests, answers := json.NewEncoder(in), json.NewDecoder(out)
	return func(answer any, request ...any) error {
		turn.Lock()
		defer turn.Unlock()
		return cmp.Or(requests.Encode(request), answers.Decode(&answer))
	}
}

// TestLakes runs scripts on tables that delta-rs and PyIceberg write and read.
func TestLakes(t *testing.T) {
	type row struct {
		N    int         `json:"n"`
		User json.Number `json:"user_id"`
	}
	ask := startLake(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/lakes",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GOCOVERDIR", os.Getenv("GOCOVERDIR"))
			return placeLedger(t, env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "capture": capture,
			// write SORT FOLDER USER,USER... makes a table, with a commit for each list.
			"write": func(ts *testscript.TestScript, _ bool, args []string) {
				batches := make([][]row, len(args[2:]))
				for i, users := range args[2:] {
					for user := range strings.SplitSeq(users, ",") {
						batches[i] = append(batches[i], row{i, json.Number(user)})
					}
				}
				ts.Check(ask(nil, "write", args[0], ts.MkAbs(args[1]), []string{}, batches))
			},
			// users SORT FOLDER USER... requires exactly those rows.
			"users": func(ts *testscript.TestScript, _ bool, args []string) {
				var rows []row
				ts.Check(ask(&rows, "read", args[0], ts.MkAbs(args[1]), ""))
				slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.User, b.User) })
				if !slices.EqualFunc(rows, args[2:], func(r row, user string) bool { return string(r.User) == user }) {
					ts.Fatalf("the rows are %v", rows)
				}
			},
			// judged FOLDER VALUE... requires that the judge finds none of them.
			"judged": func(ts *testscript.TestScript, negated bool, args []string) {
				var places []string
				if ts.Check(ask(&places, "search", ts.MkAbs(args[0]), args[1:])); (len(places) > 0) != negated {
					ts.Fatalf("the judge finds %q", places)
				}
			},
		},
	})
}

func TestASweepOnS3ReadsEachVersionOnce(t *testing.T) {
	server := seaweed.Start(t)
	server.Setenv(t)
	e, bucket := estate{t, t.TempDir()}, server.VersionedBucket(t)
	check(t, os.WriteFile(filepath.Join(e.dir, "expunge.yaml"),
		fmt.Appendf(nil, "version: 1\nidentifiers: {user_id: {type: integer}}\ndatasets: {lake: {location: 's3://%s/lake', keys: {user_id: user_id}}}", bucket), 0o666))
	put := func(user string) {
		_, err := server.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: new("lake/a.csv"), Body: strings.NewReader("user_id\n1\n" + user + "\n")})
		check(t, err)
	}
	want := func(line string, code int, text string) {
		t.Helper()
		if output := e.run(line, code); !strings.Contains(output, text) {
			t.Fatalf("%s printed\n%s", line, output)
		}
	}
	put("4242")
	e.run("expunge erase --yes --purge-now user_id=4242", 0)
	want("expunge sweep", 0, "read 1 file")
	want("expunge sweep", 0, "read 0 files, and skipped 1 file")
	// They come back between two sweeps, in a version that is overwritten at once by one of the same size.
	put("4242")
	put("7007")
	want("expunge sweep", 4, "read 2 files, and skipped 1 file")
	e.run("expunge sweep --repair --purge-now --yes", 0)
	e.run("expunge find user_id=4242", 0)
	e.run("expunge find user_id=7007", 4)
}
