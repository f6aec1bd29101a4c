package faults

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"os/exec"
	"testing"
	"time"
)

// ledgerVariable is how the map names a ledger in PostgreSQL.
const ledgerVariable = "FAULTS_LEDGER"

// breakPostgres runs the deletion through a proxy that cuts the ledger's connections at its commits.
func (w *world) breakPostgres(t *testing.T, trap *trap) ending {
	address, err := url.Parse(w.database.URI)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	ctx, cutAll := context.WithCancel(t.Context())
	defer cutAll()
	server := address.Host
	address.Host = listener.Addr().String()
	return w.launch(t, func(command *exec.Cmd) (int, error) {
		command.Env = append(command.Env, ledgerVariable+"="+address.String())
		if err := command.Start(); err != nil {
			return 0, err
		}
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				go func() {
					defer client.Close()
					switch relay(ctx, client, server, trap) {
					case outage:
						cutAll()
					case kill:
						_ = command.Process.Kill()
					}
				}()
			}
		}()
		return wait(command)
	})
}

// relay serves a connection until it ends, or until the trap has an effect on it, which it returns.
func relay(ctx context.Context, client net.Conn, address string, trap *trap) effect {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return pass
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	ended := make(chan struct{})
	go func() {
		_, err := io.Copy(client, server)
		if close(ended); err == nil {
			_ = client.Close()
		}
	}()
	// The first message has no letter for its type.
	for letter, writing := 0, false; ; letter = 1 {
		message, err := readMessage(client, letter)
		if err != nil {
			return pass
		}
		effect := pass
		switch query := bytes.ToLower(message[letter+4:]); {
		case message[0] != 'Q':
		case bytes.HasPrefix(query, []byte("begin")):
			writing = !bytes.Contains(query, []byte("read only"))
		case bytes.HasPrefix(query, []byte("commit")) && writing:
			effect = trap.change("postgres", "commit")
		}
		switch effect {
		case pass:
			_, _ = server.Write(message) // the client notices a server that has gone
			continue
		case after, outage, kill:
			_ = client.SetWriteDeadline(time.Now()) // so the answer ends the copying, and is lost
			_, _ = server.Write(message)
			<-ended
		}
		return effect
	}
}

func readMessage(src io.Reader, letter int) ([]byte, error) {
	message := make([]byte, letter+4)
	if _, err := io.ReadFull(src, message); err != nil {
		return nil, err
	}
	body := make([]byte, binary.BigEndian.Uint32(message[letter:])-4)
	_, err := io.ReadFull(src, body)
	return append(message, body...), err
}
