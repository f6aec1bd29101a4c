package api_test

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/expunge-dev/expunge/internal/access"
	"github.com/expunge-dev/expunge/internal/cli"
	"github.com/expunge-dev/expunge/internal/ops"
)

// withoutOperation has the commands that work with --server all the same, and how.
var withoutOperation = map[string]string{
	"task done":          "it is `recipient ack`",
	"certificate verify": "it needs only its file and a key",
	"audit verify":       "it needs only its file and a key",
	"filter":             "rows stay here, and the list comes from the server",
	"relay":              "records stay here, and the list comes from the server",
	"vault encrypt":      "values stay here, and keys come from the server",
	"vault decrypt":      "values stay here, and keys come from the server",
}

// leaves returns the commands that hold no others, as a shell's completion finds them.
func leaves(path ...string) (commands []string) {
	var output bytes.Buffer
	cli.Main(slices.Concat([]string{"__complete"}, path, []string{""}), nil, &output, io.Discard)
	for line := range strings.Lines(output.String()) {
		if name, _, described := strings.Cut(line, "\t"); described && name != "help" && name != "completion" && name[0] != '-' {
			commands = append(commands, leaves(append(slices.Clone(path), name)...)...)
		}
	}
	if commands == nil {
		return []string{strings.Join(path, " ")}
	}
	return commands
}

func TestEveryCommandHasAnOperationOrSaysWhyNot(t *testing.T) {
	w := newWorld(t, "")
	t.Chdir(t.TempDir())
	commands := leaves()
	if len(commands) < 60 {
		t.Fatalf("only these were found: %v", commands)
	}
	for _, command := range commands {
		if withoutOperation[command] != "" || slices.ContainsFunc(ops.All, func(op ops.Operation) bool { spec, _, _ := op.Describe(); return spec.Name == command }) {
			continue
		}
		said := ""
		for _, args := range []string{"", " x"} {
			said += w.command(access.Admin, 2, nil, strings.Fields(command+args)...)
		}
		if !strings.Contains(said, "a server cannot do it") || strings.Contains(said, "works on the map itself") {
			t.Errorf("`%s` needs an operation, or a reason in machineOnly: %s", command, said)
		}
	}
}

func TestTheCommandLineSaysWhatIsWrongWithTheServer(t *testing.T) {
	w := newWorld(t, "")
	w.tokens["unknown"] = "expunge_token_x"
	contains(t, w.command("none", 2, nil, "map"), "EXPUNGE_TOKEN")
	contains(t, w.command("unknown", 2, nil, "map"), "unknown, used, expired or revoked")
	contains(t, w.command(access.Viewer, 2, nil, "plan", "user_id=1", "--json"), "needs the role operator", `"exit_code": 2`)
	contains(t, w.command(access.Viewer, 2, nil, "map", "--config", "staging.yaml"), "its own map")
	contains(t, w.command(access.Viewer, 2, nil, "map", "--server", "localhost:8417"), "such as https://")
	contains(t, w.command(access.Operator, 2, nil, "suppression", "export", "--to", "tokens"), "a server cannot do it")
	contains(t, w.command(access.Operator, 2, nil, "find", "email=caf\xe9@example.com"), "not UTF-8")

	contains(t, w.command(access.Viewer, 2, nil, "request", "show", "two@example.com"), "no request with that id")
	equal(t, strings.Contains(strings.Join(w.urls, ""), "two"), false)

	w.replace(http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect))
	contains(t, w.command(access.Operator, 1, nil, "find", "user_id=1"), "status 307, and not as expunge does")
	equal(t, slices.Contains(w.urls, "/elsewhere"), false)
	w.replace(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	contains(t, w.command(access.Operator, 1, nil, "run"), "the server carries on")
	w.Close()
	contains(t, w.command(access.Operator, 1, nil, "find", "user_id=1"), "no answer from the server")
}

func TestTokensAreMadeListedAndRevoked(t *testing.T) {
	w := newWorld(t, "")
	made := reply(w.command(access.Admin, 0, nil, "token", "create", "helpdesk", "--role", "viewer,operator", "--days", "30", "--json"))
	w.tokens["helpdesk"] = made.at("secret")
	w.command("helpdesk", 0, nil, "plan", "user_id=1")
	listed := w.command(access.Admin, 0, nil, "token", "list")
	contains(t, listed, made.at("id"), "viewer, operator", made.at("expires_at")[:10])
	equal(t, strings.Contains(listed, made.at("secret")), false)
	w.command(access.Admin, 0, nil, "token", "revoke", made.at("id"))
	w.command("helpdesk", 2, nil, "plan", "user_id=1")

	contains(t, w.command(access.Admin, 2, nil, "token", "create", "x", "--role", "root"), "one or more of the roles")
	w.command(access.Operator, 2, nil, "token", "create", "x", "--role", "admin")
	contains(t, w.command("none", 0, nil, "token", "link", "x", "--role", "admin", "--server=", "-c", w.MapFile), "http://127.0.0.1:8417/signin?code=expunge_link_")
}
