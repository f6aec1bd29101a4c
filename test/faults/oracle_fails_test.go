package faults

import (
	"strings"
	"testing"
)

// TestTheOracleSeesEachBrokenPromise does by hand what a faulty release might do.
func TestTheOracleSeesEachBrokenPromise(t *testing.T) {
	w := newWorld(t, scenario{sort: "files"})
	const header = "n,tenant,user_id,name\n"
	theirs := "3,a," + strings.Join(secrets, ",") + "\n"
	put := func(name, content string) func() { return func() { w.write(t, name, content) } }
	for _, c := range []struct {
		erased  bool
		damage  func()
		end     ending
		finding string
	}{
		{true, put("t/1.csv", header), ending{}, "another person's row is lost"},
		{true, put("t/1.csv", header+"4,a,3,di\n"), ending{}, "changed or repeated"},
		{true, put("t/2.csv", header+"4,a,3,cy\n"), ending{}, "changed or repeated"},
		{true, put("t/0.parquet", "PAR1"), ending{}, "cannot be read"},
		{true, put("t/2.csv", header+theirs), ending{}, "claims too much"},
		{true, put("t/.hidden", theirs), ending{}, "the bytes are in"},
		{true, put(".expunge/ledger.db", strings.Repeat("?", 4096)), ending{}, "`ledger check` exits with 5"},
		{true, put("t/.expunge-0.tmp", ""), ending{}, "is left"},
		{true, put(".expunge-secrets/.gitignore", ""), ending{}, "no .gitignore"},
		{false, put("t/1.csv", header+"4,a,3,cy\n"), ending{}, "no record of why"},
		{false, func() {}, ending{}, "not finished"},
		{false, func() {}, ending{1, theirs}, "names the person"},
		{false, func() {}, ending{2, "panic"}, "exit code"},
		{false, put("t/.hidden.csv", "\"\n"), ending{code: killed}, "after the rerun"},
	} {
		if w.reset(t); c.erased {
			_, err := w.expunge(w.deletion()...)
			check(t, err)
		}
		c.damage()
		if err := w.judge(t, c.end); err == nil || !strings.Contains(err.Error(), c.finding) {
			t.Errorf("want %q, got %v", c.finding, err)
		}
	}
}
