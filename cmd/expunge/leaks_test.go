package main

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/expunge-dev/expunge/internal/notify"
	"github.com/expunge-dev/expunge/internal/notify/smtptest"
	"github.com/expunge-dev/expunge/internal/testenv/kafka"
	"github.com/expunge-dev/expunge/internal/testenv/postgres"
	"github.com/expunge-dev/expunge/internal/testenv/temporal"
)

// planted is what the script's data says of its person: two identifiers, and a value that only rows and filters have.
var planted = []string{strconv.Itoa(person), "wqzvkxjplanted", "jxkvzqwnickname"}

// spellings returns the forms that a planted value could take, in lower case.
func spellings() (all []string) {
	for _, value := range planted {
		all = append(all, value, hex.EncodeToString([]byte(value)))
		for skipped := range 3 { // one of these is in step with any longer text's base64
			whole := value[skipped:]
			all = append(all, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
		}
	}
	all = append(all, string(binary.BigEndian.AppendUint64(nil, person)), string(binary.LittleEndian.AppendUint64(nil, person)), string(binary.AppendUvarint(nil, person)))
	for i := range all {
		all[i] = lowerASCII(all[i])
	}
	return all
}

func lowerASCII(text string) string {
	lowered := []byte(text)
	for i, c := range lowered {
		if 'A' <= c && c <= 'Z' {
			lowered[i] += 'a' - 'A'
		}
	}
	return string(lowered)
}

func leaks(content string) bool {
	content = lowerASCII(content)
	return slices.ContainsFunc(spellings(), func(spelling string) bool { return strings.Contains(content, spelling) })
}

// searchAfter searches what the last command printed, and all that expunge keeps or has exported.
func searchAfter(ts *testscript.TestScript, showsRows bool) {
	if leaks(ts.ReadFile("stderr")) || leaks(ts.ReadFile("stdout")) != showsRows {
		ts.Fatalf("the person is in its output, or is not where rows were asked for")
	}
	for _, dir := range []string{".expunge", ".expunge-secrets", "keys", "out", ts.Getenv("TMPDIR")} {
		files, _ := contents(ts.MkAbs(dir)) // some come later, and a server's files come and go
		for name, content := range files {
			if leaks(name + content) {
				ts.Fatalf("the person is in %s/%s", dir, name)
			}
		}
	}
}

// commands returns all that the help lists below a command.
func commands(ts *testscript.TestScript, path ...string) (all []string) {
	ts.Check(ts.Exec("expunge", slices.Concat([]string{"__complete"}, path, []string{""})...))
	for _, child := range regexp.MustCompile(`(?m)^([a-z-]+)\t`).FindAllStringSubmatch(ts.ReadFile("stdout"), -1) {
		if child[1] != "help" && child[1] != "completion" {
			below := append(slices.Clone(path), child[1])
			if all = append(all, strings.Join(below, " ")); len(path) == 0 {
				all = append(all, commands(ts, below...)...)
			}
		}
	}
	return all
}

func TestNothingKeptOrLoggedNamesThePerson(t *testing.T) {
	workflows, database, bus, mail := temporal.New(t), postgres.New(t), kafka.New(t), smtptest.Start(t, notify.Clear)
	bus.Create("raw", 1)
	bus.Create("clean", 1)
	bus.Put("raw", fmt.Sprintf(`1={"user_id":%d}`, person), fmt.Sprintf(`2={"user_id":%d,torn`, person))
	vendor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/alerts" && leaks(string(body)) {
			t.Errorf("an alert has the person: %s", body)
		} else if r.URL.Path == "/broken" {
			http.Error(w, string(body), http.StatusInternalServerError) // as an API that quotes its input does
		}
	}))
	defer vendor.Close()
	var driven []string
	drive := func(showsRows bool) func(*testscript.TestScript, bool, []string) {
		return func(ts *testscript.TestScript, _ bool, args []string) {
			driven = append(driven, strings.Join(args[1:], " ")+" ")
			exits(ts, false, args)
			searchAfter(ts, showsRows)
		}
	}
	t.Run("script", func(t *testing.T) { // which waits for the script, while the servers are up
		testscript.Run(t, testscript.Params{
			Dir: "testdata/leaks",
			Setup: func(env *testscript.Env) error {
				env.Vars = append(env.Vars, "TEMPORAL="+workflows.Address, "DATABASE="+database.URI, "BUS="+bus.URI, "SMTP="+mail.Mail.Server, "VENDOR="+vendor.URL,
					"TODAY="+time.Now().UTC().Format(time.DateOnly), "GOCOVERDIR="+os.Getenv("GOCOVERDIR"))
				return nil
			},
			Cmds: map[string]func(*testscript.TestScript, bool, []string){
				"exits": drive(false), "shows": drive(true), "capture": capture, "call": call, "await": await,
				// ended COMMAND searches after one that ran in the background.
				"ended": func(ts *testscript.TestScript, _ bool, args []string) {
					driven = append(driven, args[0]+" ")
					searchAfter(ts, false)
				},
				"complete": func(ts *testscript.TestScript, _ bool, _ []string) {
					for _, command := range commands(ts) {
						if !slices.ContainsFunc(driven, func(line string) bool { return strings.HasPrefix(line, command+" ") }) {
							t.Errorf("the script never runs `expunge %s`", command)
						}
					}
				},
			},
		})
	})
	if leaks(string(workflows.History(t))) {
		t.Error("the person is in Temporal's history")
	}
}

// await FILE PATTERN waits for a file to match, and prints it.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if content, _ := os.ReadFile(ts.MkAbs(args[0])); regexp.MustCompile(args[1]).Match(content) {
			fmt.Fprintf(ts.Stdout(), "%s", content)
			return
		}
	}
	ts.Fatalf("%s never had %s", args[0], args[1])
}

// call STATUS METHOD PATH [BODY] calls $SERVER with $TOKEN, and prints the answer. That of a GET must not have the person.
func call(ts *testscript.TestScript, _ bool, args []string) {
	request, err := http.NewRequest(args[1], ts.Getenv("SERVER")+args[2], strings.NewReader(strings.Join(args[3:], "")))
	ts.Check(err)
	request.Header.Set("Authorization", "Bearer "+ts.Getenv("TOKEN"))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", planted[0]+time.Now().String())
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if ts.Check(err); strconv.Itoa(response.StatusCode) != args[0] || args[1] == http.MethodGet && leaks(string(body)) {
		ts.Fatalf("it answered %s: %s", response.Status, body)
	}
	fmt.Fprintf(ts.Stdout(), "%s", body)
}
