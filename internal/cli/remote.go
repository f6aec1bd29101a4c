package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/expunge-dev/expunge/gate/local"
	"github.com/expunge-dev/expunge/gate/remote"
	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/ops"
	"github.com/expunge-dev/expunge/internal/wire"
)

// machineOnly has the commands that no server does for anybody, and why.
var machineOnly = map[string]string{
	"demo":           "builds an estate of its own",
	"init":           "writes a new map",
	"serve":          "is the server",
	"worker":         "needs the map and the ledger itself",
	"replay":         "works on a copy at a place that you name",
	"ledger backup":  "writes the ledger to a file",
	"ledger restore": "replaces the ledger",
	"ledger move":    "replaces the ledger",
}

func onMachine(command, why string) error {
	return usagef("`expunge %s` %s, so a server cannot do it for you; run it where the map is, without --server and with EXPUNGE_SERVER unset", command, why)
}

// chooseServer refuses the flags that would mean nothing there, and so mislead.
func (a *app) chooseServer(command *cobra.Command) error {
	given := command.Flags().Changed
	if !given("server") && !a.touring {
		a.server = os.Getenv("EXPUNGE_SERVER")
	}
	switch _, name, _ := strings.Cut(command.CommandPath(), " "); {
	case a.server == "":
		return nil
	case machineOnly[name] != "":
		return onMachine(name, machineOnly[name])
	case given("actor"):
		return usagef("a server records the name of your token; leave out --actor")
	case given("config") && name != "relay":
		return usagef("a server has its own map; leave out --config, or add --server= to work on that map here")
	default:
		return nil
	}
}

func connection() wire.Options {
	return wire.Options{Token: os.Getenv("EXPUNGE_TOKEN"), AllowHTTP: os.Getenv("EXPUNGE_ALLOW_HTTP") == "1"}
}

func (a *app) remote() (ops.Remote, error) {
	client, err := wire.NewClient(a.server, connection())
	switch {
	case errors.Is(err, wire.ErrNoToken):
		err = usagef("%w; put it in EXPUNGE_TOKEN", err)
	case errors.Is(err, wire.ErrPlainHTTP):
		err = usagef("%w, or set EXPUNGE_ALLOW_HTTP=1 if the network is encrypted", err)
	case err != nil:
		err = usageError{err}
	}
	return ops.Remote{Client: client, Ask: a.ask, Yes: a.yes, Unseen: a.quiet || a.json}, err
}

// listSource is where a gate gets the suppression list.
func (a *app) listSource(ctx context.Context) (from source.Source, done func(), err error) {
	if a.server == "" {
		from, err := local.Open(ctx, a.config)
		return from, func() { _ = from.Close() }, err // a gate's last report has its own error
	}
	if _, err := a.remote(); err != nil {
		return nil, nil, err
	}
	from, err = remote.New(a.server, remote.Options(connection()))
	return from, func() {}, err
}
