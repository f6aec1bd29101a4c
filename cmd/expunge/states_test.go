package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/expunge-dev/expunge/internal/demo"
)

func (e estate) want(line string, code int, text string) string {
	e.Helper()
	output := e.run(line, code)
	if !strings.Contains(output, text) {
		e.Fatalf("%s did not say %q:\n%s", line, text, output)
	}
	return output
}

// Each state is laid beside the demo's data as it was before the erasure, as after a restore.
func TestTheStatesOfEarlierReleasesOpenWhole(t *testing.T) {
	migrations, err := filepath.Glob("../../internal/ledger/migrations/*.sql")
	check(t, err)
	newest, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(migrations[len(migrations)-1]), "0"), "_")
	if _, err := os.Stat("testdata/states/format-" + newest); err != nil {
		t.Errorf("%v; testdata/states/README.md says how to add it", err)
	}
	states, err := filepath.Glob("testdata/states/format-*")
	check(t, err)
	for _, state := range states {
		t.Run(filepath.Base(state), func(t *testing.T) {
			e := estate{t, t.TempDir()}
			check(t, demo.Build(t.Context(), e.dir))
			check(t, os.Remove(filepath.Join(e.dir, "expunge.yaml")))
			check(t, os.CopyFS(e.dir, os.DirFS(state)))

			e.run("expunge ledger check --against certificate.json", 0)
			e.want("expunge certificate verify certificate.json --key public.key", 0, "The signature is valid")
			id := regexp.MustCompile(`req_\w+`).FindString(e.want("expunge request find "+demo.Person(demo.Erased), 0, "DSR-1042"))
			e.want("expunge request show "+id, 0, "closed")
			e.run("expunge certificate export "+id+" | cmp - certificate.json", 0)
			e.want("expunge certificate page "+id, 0, "tax records")
			e.run("expunge audit export --from 2020-01-01 --to 2999-01-01 -o audit.json && expunge audit verify audit.json --key public.key", 0)

			gated := e.want("expunge filter --quiet --dataset contacts crm/contacts.csv", 0, fmt.Sprint("customer", demo.Erased+1))
			if strings.Contains(gated, fmt.Sprint("customer", demo.Erased)) {
				t.Error("the gate let them through")
			}
			e.want("expunge sweep reviews", 4, id)
			e.run("expunge ledger backup ledger.backup && expunge ledger restore --yes ledger.backup && expunge ledger check", 0)
		})
	}
}
