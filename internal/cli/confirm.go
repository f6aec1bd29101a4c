package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// confirm returns nil if the user agrees, or has agreed with --yes.
func (a *app) confirm(ctx context.Context, question string) error {
	if a.yes {
		return nil
	}
	fmt.Fprintf(a.stderr, "%s Type yes to go ahead: ", question)
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is an answer
		answered <- answer
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(a.stderr)
		return errDeclined
	case answer := <-answered:
		if answer == "" {
			fmt.Fprintln(a.stderr)
			return usagef("nobody is there to confirm, so nothing was changed; add --yes")
		}
		if !slices.Contains([]string{"yes", "y"}, strings.ToLower(strings.TrimSpace(answer))) {
			return errDeclined
		}
		return nil
	}
}

var errDeclined = errors.New("not confirmed, so nothing was changed")
