package datamap

import (
	"regexp"

	"go.yaml.in/yaml/v3"
)

var (
	postgresURL = regexp.MustCompile(`^postgres(ql)?://`)
	// Taken for a path, a mistyped URL would become a folder with a password in its name.
	meantForDatabase = regexp.MustCompile(`(?i)://|^\s*postgres(ql)?[:+]|\b(host|password|dbname)=`)
)

// StatePlaces says where a ledger can be.
const StatePlaces = "the ledger is kept in a local folder, or at a URL such as postgres://user:${PASSWORD}@host:5432/database"

// LocateState reads the place of a ledger, which is either a folder or a database. ok is false for anything else.
func LocateState(dir, written string) (folder, database string, ok bool) {
	if postgresURL.MatchString(written) {
		return "", written, true
	}
	return absolute(dir, written), "", !meantForDatabase.MatchString(written)
}

func (r *reader) readState(state, scratch *yaml.Node) (folder, database string) {
	folder, database, ok := LocateState(r.dir, r.text(state, defaultState))
	switch {
	case !ok:
		r.failf(state, "%s", StatePlaces)
	case database != "":
		folder = r.folder(scratch, defaultState)
	case scratch != nil:
		r.failf(scratch, "scratch is for a ledger in PostgreSQL; remove it, since the state folder serves")
	}
	return folder, database
}
