package datamap

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/store"
)

const maxMapBytes = 64 << 20

// Load reads and checks a map. A mistake in it is an *Error.
func Load(file string) (*Map, error) {
	content, root, err := parse(file)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	r := &reader{file: file, dir: dir}
	m := r.readMap(root)
	if r.err != nil {
		return nil, r.err
	}
	m.Digest = digest(content)
	return m, nil
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return "sha256:" + hex.EncodeToString(sum[:])
}

func parse(file string) ([]byte, *yaml.Node, error) {
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, &Error{File: file, Problem: "there is no map here; write one with `expunge init LOCATION`, or name it with --config"}
	case err == nil && info.Size() > maxMapBytes:
		return nil, nil, &Error{File: file, Problem: "it is larger than 64 MiB, so it is not a map; name the map with --config"}
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, nil, &Error{File: file, Problem: errors.Unwrap(err).Error()}
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return nil, nil, &Error{File: file, Problem: "it is empty; a map starts with `version: 1`"}
	case err != nil:
		return nil, nil, &Error{File: file, Problem: "it is not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: ") + "; indent with spaces and not tabs, and quote a value that has a colon or #"}
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].ShortTag() != "!!null") {
		return nil, nil, &Error{file, second.Line, "a map is one YAML document; remove the --- that starts another"}
	}
	return content, document.Content[0], nil
}

func (r *reader) readMap(root *yaml.Node) *Map {
	top := r.fields(root, "the map", "version", "state", "scratch", "secrets", "batch_every", "query_window", "purge_after", "writer_grace", "guard", "arrives_within", "person", "identifiers", "stores", "datasets", "recipients", "backups", "cannot_erase", "evidence", "lineage", "checkpoint", "alerts", "requests", "regimes", "mail", "inactivity", "drill", "gates", "limits", "temporal", "server", "opendsr")
	if r.text(top["version"], "") != "1" {
		r.failf(root, "this release reads maps that say `version: 1`")
	}
	guard := r.fields(top["guard"], "guard", "person_rows", "share_rows", "share_percent")
	m := &Map{
		Secrets:     r.folder(top["secrets"], defaultSecrets),
		BatchEvery:  r.duration(top["batch_every"], defaultBatchEvery),
		QueryWindow: r.duration(top["query_window"], defaultQueryWindow),
		Guard: Guard{
			PersonRows: r.count(guard["person_rows"], defaultPersonRows),
			ShareRows:  r.count(guard["share_rows"], defaultShareRows),
			Percent:    r.count(guard["share_percent"], defaultPercent),
		},
		Kinds: map[string]match.Kind{}, SkipShared: map[string]bool{}, Stores: map[string]*store.Connection{},
		Person: r.text(top["person"], ""),
	}
	m.State, m.Database = r.readState(top["state"], top["scratch"])
	for _, e := range r.entries(top["identifiers"], "identifiers") {
		m.Kinds[e.key.Value] = r.readKind(e)
		m.SkipShared[e.key.Value] = choice(r, r.named(e.value, "shared"), "ask", "skip") == "skip"
	}
	if _, known := m.Kinds[m.Person]; !known && m.Person != "" {
		r.failf(top["person"], "%q is not under identifiers", m.Person)
	}
	for _, e := range r.entries(top["stores"], "stores") {
		m.Stores[e.key.Value] = r.readStore(e)
	}
	defaults := Dataset{PurgeAfter: r.duration(top["purge_after"], defaultPurgeAfter)}
	defaults.WriterGrace = r.duration(top["writer_grace"], defaultWriterGrace)
	defaults.ArrivesWithin = r.duration(top["arrives_within"], DefaultArrivesWithin)
	datasets := r.entries(top["datasets"], "datasets")
	for _, e := range datasets {
		m.Datasets = append(m.Datasets, r.readDataset(e, defaults, m))
	}
	if len(datasets) == 0 {
		r.failf(root, "the map has no datasets, so there is nowhere to erase from; add one under `datasets:`")
	}
	m.Lineage = r.readLineage(top["lineage"], datasets, defaults, m)
	m.Checkpoint = r.folder(top["checkpoint"], filepath.Join(m.Secrets, "ledger.checkpoint"))
	m.Mail = r.readMail(top["mail"])
	m.Alerts, m.Drill = r.readAlerts(top["alerts"], m.Mail), r.readDrill(top["drill"], m.Kinds)
	m.Gates, m.Server = r.readGates(top["gates"], m), r.readServer(top["server"])
	m.OpenDSR = r.readOpenDSR(top["opendsr"], m.Kinds)
	m.Limits, m.Temporal = r.readLimits(top["limits"]), r.readTemporal(top["temporal"])
	m.Registers = r.readRegisters(top, m)
	m.Requests = r.readRequests(top["requests"], top["regimes"])
	for _, e := range r.entries(top["inactivity"], "inactivity") {
		m.Policies = append(m.Policies, r.readPolicy(e, m))
	}
	r.refuseOverlaps(m, datasets)
	r.refuseKeptOverlaps(m, datasets)
	m.IntroduceSiblings()
	return m
}

func (r *reader) folder(node *yaml.Node, fallback string) string {
	path := r.text(node, fallback)
	if strings.Contains(path, "://") {
		r.failf(node, "this is kept on a local disk; give a path")
	}
	return absolute(r.dir, path)
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

var (
	kindName    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)
	callingCode = regexp.MustCompile(`^[1-9]\d{0,2}$`)
)

func (r *reader) readKind(e entry) match.Kind {
	what := "identifier " + e.key.Value
	fields := r.fields(e.value, what, "type", "country_code", "placeholders", "parts", "shared")
	if !kindName.MatchString(e.key.Value) {
		r.failf(e.key, "an identifier's name is a letter, then letters, digits, _ or -")
	}
	if fields["type"] == nil {
		r.failf(e.key, "%s needs a type, one of %v", what, match.Types)
	}
	kind := match.Kind{Name: e.key.Value, Type: choice(r, fields["type"], match.Types...)}
	if node := fields["country_code"]; node != nil {
		kind.CountryCode = strings.TrimPrefix(r.text(node, ""), "+")
		if kind.Type != match.Phone || !callingCode.MatchString(kind.CountryCode) {
			r.failf(node, "country_code is the calling code of a phone identifier, such as 44")
		}
	}
	for _, part := range r.entries(fields["parts"], "parts") {
		kind.Parts = append(kind.Parts, match.Kind{Name: part.key.Value, Type: choice(r, part.value, match.Integer, match.String, match.Email, match.UUID, match.Phone)})
	}
	if composite := kind.Type == match.Composite; composite != (len(kind.Parts) > 0) || len(kind.Parts) == 1 {
		r.failf(e.key, "a composite identifier, and no other, has two or more parts, as in {type: composite, parts: {tenant: string, id: integer}}")
		return kind
	}
	for _, text := range r.texts(fields["placeholders"]) {
		id, err := kind.Parse(text)
		if err != nil && !errors.Is(err, match.ErrPlaceholder) {
			r.failf(fields["placeholders"], "the placeholder %q does not fit %s: %v", text, what, err)
		}
		kind.Placeholders = append(kind.Placeholders, id.Value)
	}
	return kind
}
