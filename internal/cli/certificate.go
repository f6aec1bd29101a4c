package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/mod/sumdb/note"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/evidence"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (a *app) certificateCommand() *cobra.Command {
	return parent("certificate", "Export certificates, and check them offline", a.certificateExport(), a.certificatePage(), a.certificateReply(), a.certificateVerify(), a.certificateKey())
}

func (a *app) certificateExport() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use: "export REQUEST", Short: "Print a closed request's signed certificate", Args: cobra.ExactArgs(1),
		RunE: run(func(ctx context.Context, args []string) error {
			certified, err := call(ctx, a, ops.ExportCertificate, ops.OfRequest{Request: args[0]})
			if err != nil {
				return err
			}
			if certified.State != engine.Closed {
				fmt.Fprintf(a.stderr, "expunge: warning: this certificate was true when it was signed, but %s is now %s\n", args[0], certified.State)
			}
			defer a.hint("Next: anybody who has `expunge certificate key` can run `expunge certificate verify FILE --key KEY`.")
			return a.deliverJSON(output, certified.Certificate)
		}),
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write it to a new `file`")
	return command
}

func (a *app) certificateKey() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use: "key", Short: "Print the public key that checks certificates", Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			key, err := call(ctx, a, ops.CertificateKey, ops.None{})
			switch {
			case err != nil:
				return err
			case a.json && output == "":
				return a.printJSON(key)
			default:
				return a.deliver(output, []byte(key.Key+"\n"))
			}
		}),
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write it to a new `file`")
	return command
}

func (a *app) deliverJSON(output string, document []byte) error {
	var indented bytes.Buffer
	if err := json.Indent(&indented, append(document, '\n'), "", "  "); err != nil {
		return err
	}
	return a.deliver(output, indented.Bytes())
}

// deliver writes to standard output, or to a file that it does not overwrite.
func (a *app) deliver(output string, content []byte) error {
	if output == "" {
		_, err := a.stdout.Write(content)
		return err
	}
	file, err := os.OpenFile(output, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return usagef("cannot write %s: %w; name another file", output, errors.Unwrap(err))
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func (a *app) certificateVerify() *cobra.Command {
	var keyFile string
	command := &cobra.Command{
		Use: "verify FILE --key KEY", Short: "Check a certificate against a public key; needs no map, ledger or network", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			signed, key, err := readSigned(args[0], keyFile, evidence.MaxBytes)
			if err != nil {
				return err
			}
			certificate, err := evidence.Verify(signed, key)
			if err != nil {
				return err
			}
			return a.show(map[string]any{"valid": true, "certificate": certificate}, func(p *page) { p.certificate(certificate) })
		},
	}
	command.Flags().StringVar(&keyFile, "key", "", "the issuer's public `key`, or a file that holds it")
	return command
}

// readSigned returns a file to check, and the key that --key gives or names.
func readSigned(name, keyFile string, limit int64) (signed []byte, key note.Verifier, err error) {
	if keyFile == "" {
		return nil, nil, usagef("give the issuer's public key with --key; get it from them, apart from the file")
	}
	if key, err = evidence.ParseKey([]byte(keyFile)); err != nil {
		text, err := readBounded(keyFile)
		if err != nil {
			return nil, nil, err
		}
		if key, err = evidence.ParseKey(text); err != nil {
			return nil, nil, usagef("%s: %w", keyFile, err)
		}
	}
	signed, err = readUpTo(name, limit)
	return signed, key, err
}

func readBounded(name string) ([]byte, error) { return readUpTo(name, evidence.MaxBytes) }

// readUpTo reads one byte more than the limit, by which the caller knows that it was passed.
func readUpTo(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, usageError{err}
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}
