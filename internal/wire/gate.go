package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/expunge-dev/expunge/gate/source"
)

// The gate's operations.
const (
	GateConfig  = "GET /gate/config"
	GateChanges = "GET /gate/changes"
	GateReport  = "POST /gate/report"
)

// Version is a source.Version.
type Version struct {
	Number int64  `json:"number" doc:"the sets of changes so far"`
	Total  int64  `json:"total" doc:"the changes in them"`
	Digest []byte `json:"digest" doc:"the SHA-256 of the digest before it and the last set"`
}

// VersionOf is the inverse of Source.
func VersionOf(v source.Version) Version { return Version{v.Number, v.Total, v.Digest[:]} }

// Source reports whether the version is whole.
func (v Version) Source() (source.Version, bool) {
	if len(v.Digest) != sha256.Size {
		return source.Version{}, false
	}
	return source.Version{Number: v.Number, Total: v.Total, Digest: [sha256.Size]byte(v.Digest)}, true
}

// Feed is the list's state, and a page of its changes.
type Feed struct {
	Version Version  `json:"version" doc:"of the list now; ask again until the changes have reached it"`
	Changes [][]byte `json:"changes" doc:"the next sets, in order; a change is 32 bytes of token and a little-endian uint32, which is 0 for a lift"`

	SecretID string               `json:"secret_id" doc:"changes if the token secret does"`
	Kinds    []source.Kind        `json:"kinds" doc:"as the map has them now"`
	KindSets [][]string           `json:"kind_sets" doc:"each set of kinds by which somebody on the list is known"`
	Held     map[string]time.Time `json:"held" doc:"the datasets under a hold, with its end"`
	Filters  []source.Filter      `json:"filters" doc:"the standing ones"`
	Spared   []Token              `json:"spared" doc:"those under a hold, whose rows no filter drops"`
}

// Token is a source.Token.
type Token struct {
	Kind  string `json:"kind"`
	Token []byte `json:"token"`
}

// SecretID names a token secret without giving it away.
func SecretID(secret []byte) string {
	sum := sha256.Sum256(append([]byte("expunge secret id\n"), secret...))
	return hex.EncodeToString(sum[:8])
}

// Report is a source.Report.
type Report struct {
	Gate    string  `json:"gate"`
	Version Version `json:"version"`
	source.Counts
}
