// Package faults breaks an erasure at each of its steps, from outside the program, and has other
// engines' readers judge what is left. docs/faults.md gives the method.
package faults

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/expunge-dev/expunge/internal/cli"
	"github.com/expunge-dev/expunge/internal/testenv"
)

var (
	program = flag.String("expunge", "", "the absolute `path` of the binary to break (default: this one, acting as expunge)")
	all     = flag.Bool("all", false, "try every fault, in every scenario")
	sample  = flag.Int("faults", 4, "how many faults to try in each scenario, without -all")
	kills   = flag.Int("kills", 1, "how many kills at a random time to try in each scenario")
	seed    = flag.Uint64("seed", 1, "chooses the faults and the times")
)

// actAsExpunge saves the default run from linking the program a second time.
const actAsExpunge = "FAULTS_ACT_AS_EXPUNGE"

func TestMain(m *testing.M) {
	if os.Getenv(actAsExpunge) != "" {
		os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readers is readers.py, which takes seconds to start and so serves every test. It ends with its input.
var readers struct {
	requests *json.Encoder
	answers  *json.Decoder
}

func ask[T any](t testing.TB, request ...any) (T, error) {
	t.Helper()
	if readers.requests == nil {
		command := exec.Command(testenv.Python(t), "-B", "-W", "ignore", "readers.py")
		command.Stderr = os.Stderr
		in, _ := command.StdinPipe()
		out, _ := command.StdoutPipe()
		check(t, command.Start())
		readers.requests, readers.answers = json.NewEncoder(in), json.NewDecoder(out)
	}
	var answer struct {
		Result T
		Error  string
	}
	check(t, cmp.Or(readers.requests.Encode(request), readers.answers.Decode(&answer)))
	if answer.Error != "" {
		return answer.Result, errors.New(answer.Error)
	}
	return answer.Result, nil
}
