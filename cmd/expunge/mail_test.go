package main

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/expunge-dev/expunge/internal/notify"
	"github.com/expunge-dev/expunge/internal/notify/smtptest"
)

func TestInactivityByMail(t *testing.T) {
	server := smtptest.Start(t, notify.Clear)
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/mail/inactivity.txtar"},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "SMTP="+server.Mail.Server, "GOCOVERDIR="+os.Getenv("GOCOVERDIR"))
			return placeLedger(t, env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "absent": absent,
			// letters ADDRESS... requires that the letters so far went to these, in order.
			"letters": func(ts *testscript.TestScript, _ bool, want []string) {
				var got []string
				for _, letter := range server.Received() {
					got = append(got, letter.To...)
				}
				if !slices.Equal(got, want) {
					ts.Fatalf("the letters went to %q", got)
				}
			},
			// today FILE USER writes a visit.
			"today": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), fmt.Appendf(nil, `{"user": %s, "day": %q}`+"\n", args[1], time.Now().UTC().Format(time.DateOnly)), 0o600))
			},
		},
	})
}
