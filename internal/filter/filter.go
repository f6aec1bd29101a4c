// Package filter takes a file or a stream through the gate.
package filter

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/expunge-dev/expunge/gate/source"
	"github.com/expunge-dev/expunge/internal/blob"
	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/sieve"
)

// Job is one run of the filter.
type Job struct {
	Gate    *sieve.Gate
	Dataset string
	Storage blob.Storage
	// In and Out are locations. Where one is empty, Stdin or Stdout takes its place.
	In, Out string
	Stdin   io.Reader
	Stdout  io.Writer
	// Format is one of Formats, or empty to go by the input's name and content.
	Format string
	// Quarantine, if set, is a local file that takes the rows which cannot be checked.
	Quarantine string
}

// Result is what a job did.
type Result struct {
	Dataset string `json:"dataset"`
	Format  string `json:"format"`
	source.Counts
	// Version is of the list that every row was checked against. A stream's later rows may have
	// met later ones, up to LastVersion.
	Version     source.Version `json:"list_version"`
	LastVersion source.Version `json:"last_list_version"`
	// FirstRefusal says why the first of the refused rows was.
	FirstRefusal string `json:"first_refusal,omitempty"`
	// MissingKeys are those that the input has no column for, so that only its others were checked.
	MissingKeys []string `json:"missing_keys,omitempty"`
	// GuessedPrimaryKey is set if before-images were cut down to the dataset's first key.
	GuessedPrimaryKey bool `json:"guessed_primary_key,omitempty"`
}

// run is one pass over the input.
type run struct {
	*Job
	Result
	rules *sieve.Rules
	sieve *sieve.Sieve
	// refused takes the rows that cannot be checked. It is nil if they stop the job.
	refused *quarantine
	// replaced is what was at Out when the job began, or nil.
	replaced *blob.Object
}

// Run does the job. After an error, Out is as it was, and Stdout has only rows that passed.
func (j Job) Run(ctx context.Context) (_ *Result, err error) {
	r := &run{Job: &j}
	if r.rules, err = j.Gate.Rules(j.Dataset); err != nil {
		return nil, err
	}
	r.supplyPartitions()
	if r.refused, err = j.newQuarantine(); err != nil {
		return nil, err
	}
	closePipes, err := j.openPipes()
	if err != nil {
		return nil, err
	}
	defer closePipes()
	if err = errors.Join(r.filter(ctx), r.refused.close()); err != nil {
		return nil, explain(err)
	}
	r.Result.Dataset, r.GuessedPrimaryKey = r.rules.Name, r.Stripped > 0 && !r.rules.HasPrimaryKey()
	r.MissingKeys = r.sieve.MissingKeys
	return &r.Result, nil
}

// readSize is that of a pipe.
const readSize = 64 << 10

func (r *run) filter(ctx context.Context) error {
	if err := r.noteOutput(ctx); err != nil {
		return err
	}
	if r.In != "" {
		src, err := r.Storage.Open(ctx, blob.Object{Location: r.In})
		if err != nil {
			return fmt.Errorf("cannot read the input: %w; name one file, and not a folder or a pattern", err)
		}
		defer src.Close()
		return r.filterFile(ctx, src)
	}
	in := bufio.NewReaderSize(interruptible{ctx, r.Stdin}, readSize)
	if r.Out == "" && !r.mayBeBinary(in) {
		return r.stream(ctx, in)
	}
	// The whole is needed: a footer comes last, and a file that is published at once may be read again.
	spooled, err := newSpool()
	if err != nil {
		return err
	}
	defer spooled.Close()
	size, err := io.Copy(spooled, in)
	if err != nil {
		return fmt.Errorf("cannot copy the input to a temporary file: %w", err)
	}
	return r.filterFile(ctx, io.NewSectionReader(spooled, 0, size))
}

// newSpool returns a file that has no name, so that no crash leaves it behind.
func newSpool() (*os.File, error) {
	file, err := os.CreateTemp("", "expunge-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file; set TMPDIR to a folder that has room: %w", err)
	}
	return file, os.Remove(file.Name())
}

// interruptible gives up on a read when its context ends. What that read brings is lost.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	type result struct {
		n   int
		err error
	}
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	done := make(chan result, 1)
	go func() {
		n, err := i.Reader.Read(p)
		done <- result{n, err}
	}()
	select {
	case r := <-done:
		return r.n, r.err
	case <-i.ctx.Done():
		return 0, i.ctx.Err()
	}
}

// explain gives a fault of the input its remedy.
func explain(err error) error {
	if fault, ok := errors.AsType[*format.Unreadable](err); ok {
		return fmt.Errorf("the input cannot be checked: %s; %s", fault.Cause, remedyOf(fault))
	}
	if refusal, ok := errors.AsType[*blob.Protected](err); ok {
		return fmt.Errorf("%w; %s", err, refusal.Remedy)
	}
	return err
}
