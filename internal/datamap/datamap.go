// Package datamap reads and writes expunge.yaml, the map of where people's data is.
package datamap

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/expunge-dev/expunge/internal/format"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/notify"
	"github.com/expunge-dev/expunge/internal/store"
)

// FileName is where commands look for the map.
const FileName = "expunge.yaml"

// The defaults of the map's settings.
const (
	defaultState       = ".expunge"
	defaultSecrets     = ".expunge-secrets"
	defaultBatchEvery  = 24 * time.Hour
	defaultQueryWindow = 4 * time.Hour
	defaultPurgeAfter  = 7 * 24 * time.Hour
	defaultWriterGrace = 3 * 24 * time.Hour
	defaultLockTimeout = 5 * time.Second
	defaultPersonRows  = 100_000
	defaultShareRows   = 1_000
	defaultPercent     = 10
)

// DefaultArrivesWithin is how long a change is given to reach a derived dataset.
const DefaultArrivesWithin = 24 * time.Hour

// Map is a checked map, with its paths made absolute and its defaults filled in.
type Map struct {
	// Digest is the SHA-256 of the file. Evidence names the map's version by it.
	Digest string
	// State is the ledger's folder. Where Database is set, it has only working files.
	State string
	// Database is the URL of a ledger in PostgreSQL. It may have a password, and is never shown.
	Database string
	Secrets  string
	// Checkpoint is the file by which a rollback of the ledger is noticed.
	Checkpoint string
	BatchEvery time.Duration
	Guard      Guard
	Kinds      map[string]match.Kind
	// QueryWindow is how often new deletions by query are taken up.
	QueryWindow time.Duration
	// Person is the kind of which each person has one value, and each value is one person's.
	Person string
	// SkipShared has the kinds whose shared identifiers are passed over without asking.
	SkipShared map[string]bool
	Stores     map[string]*store.Connection
	Datasets   []Dataset // in the order in which they are erased from
	Registers
	Lineage Lineage
	Alerts  Alerts
	Mail    *notify.Mail
	// Policies erase people for inactivity.
	Policies []Policy
	Requests Requests
	Drill    *Drill
	Gates    []Gate
	Limits   Limits
	Temporal *Temporal
	Server   Server
	OpenDSR  *OpenDSR
}

// Guard holds the limits past which a deletion needs --force.
type Guard struct {
	// PersonRows is the most rows of one dataset that one person may match.
	PersonRows int64
	// A person or a batch may not match both more than ShareRows rows and Percent of a dataset.
	ShareRows, Percent int64
}

// Dataset is one entry under datasets.
type Dataset struct {
	Name string
	store.Spec
	// Approved is false while the keys are only discovery's guess.
	Approved bool
	// Observe makes the dataset read-only.
	Observe    bool
	PurgeAfter time.Duration
	// Fingerprint changes when a search of the dataset could find something else, which voids earlier ones.
	Fingerprint string

	Owner string
	// Description says what it holds, in words for the person.
	Description string
	// Timestamp, if set, is the column that the time bounds of a query apply to.
	Timestamp *format.Path
	// Links make the dataset a system of record.
	Links []Link
	// Retain, if set, keeps the rows until its date. Meanwhile, Anonymize applies if that is set too.
	Retain *Term
	// Residual, if set, records the dataset as out of reach, and Anonymous as holding nobody, with
	// the reason. Neither is ever opened, and both are on the certificate.
	Residual  *Term
	Anonymous string
	// Gap is why a dataset that came into scope cannot be searched. It holds every request open.
	Gap *store.Obstacle
	// Upstream names the datasets that this one is derived from, whose changes take ArrivesWithin to reach it.
	Upstream      []string
	ArrivesWithin time.Duration
	// PrimaryKey has the columns that a gate leaves in a delete event.
	PrimaryKey []string
	// Feeders are the jobs of lineage that write to it, and read no dataset that is erased from.
	Feeders []string
}

// Link says that a row's identifier of one kind leads to those of another in the same row.
type Link struct{ From, To string }

// Term is a reason why data stays, and for how long: until a date, or for a time after a request's receipt.
type Term struct {
	Why   string
	Until time.Time
	For   time.Duration
}

// End returns when the term ends for a request. It is zero for a term with no end.
func (t *Term) End(received time.Time) time.Time {
	if t.For > 0 {
		return received.Add(t.For)
	}
	return t.Until
}

// Writable reports whether anything may be deleted from the dataset.
func (d Dataset) Writable() bool { return d.Approved && !d.Observe && d.Reachable() }

// Reachable reports whether the dataset can be opened.
func (d Dataset) Reachable() bool { return d.Residual == nil && d.Anonymous == "" && d.Gap == nil }

// Seal sets the Fingerprint of a dataset that is complete.
func (d *Dataset) Seal() {
	var connection [3]string
	if d.Store != nil {
		connection = [3]string{d.Store.Type, d.Store.Name, d.Store.Warehouse}
	}
	definition, _ := json.Marshal([]any{d.Location, connection, d.Table, d.Keys, d.NotData, d.Approved, d.Anonymize, d.Retain, d.Residual, d.Anonymous, d.Rewrite})
	sum := sha256.Sum256(definition)
	d.Fingerprint = hex.EncodeToString(sum[:8])
}
