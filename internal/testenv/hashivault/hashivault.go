// Package hashivault runs a real HashiCorp Vault on loopback.
package hashivault

import (
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/expunge-dev/expunge/internal/testenv"
)

// Start runs one until the test ends, points the environment at it, and returns its root's client.
func Start(t *testing.T) *api.Client {
	t.Helper()
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	check(listener.Close())
	address := listener.Addr().String()
	server := exec.CommandContext(t.Context(), testenv.Program(t, "vault"), "server", "-dev", "-dev-no-store-token", "-dev-root-token-id=test", "-dev-listen-address="+address)
	server.Env = []string{"HOME=" + t.TempDir(), "DBUS_SESSION_BUS_ADDRESS=" + os.DevNull}
	check(server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	t.Setenv("VAULT_ADDR", "http://"+address)
	t.Setenv("VAULT_TOKEN", "test")
	client, err := api.NewClient(nil)
	check(err)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if _, err := client.Sys().ListMounts(); err == nil || time.Now().After(deadline) {
			check(err)
			return client
		}
	}
}
