package ops

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/scope"
	"github.com/expunge-dev/expunge/internal/store"
)

// Overview is the scope, as `expunge map` shows it.
type Overview struct {
	Version   string          `json:"map_version"`
	Datasets  []MappedDataset `json:"datasets"`
	Gaps      []string        `json:"gaps"`
	Registers []Registered    `json:"registers,omitempty"`
	// Coverage counts the datasets by mode.
	Coverage map[string]int `json:"coverage"`
}

// MappedDataset is one in scope.
type MappedDataset struct {
	Name     string            `json:"name"`
	Location string            `json:"location,omitempty"`
	Table    string            `json:"table,omitempty"`
	Keys     map[string]string `json:"keys"`
	// Mode is erase, observe, proposed, gap, residual or anonymous.
	Mode string `json:"mode"`

	Store string `json:"store,omitempty"`
	Owner string `json:"owner,omitempty"`
	// Role is system of record, source or derived.
	Role   string `json:"role"`
	Action string `json:"action,omitempty"`
	// Listed is false for a dataset that has no entry in the map.
	Listed     bool            `json:"listed"`
	Rule       []string        `json:"rule,omitempty"`
	Upstream   []string        `json:"upstream,omitempty"`
	References []string        `json:"references,omitempty"`
	Lineage    []string        `json:"lineage,omitempty"`
	Windows    []string        `json:"residual_windows,omitempty"`
	Gap        *store.Obstacle `json:"gap,omitempty"`
}

// Modes are those of datasets, in the order in which they are shown.
var Modes = []string{"erase", "observe", "proposed", "gap", "residual", "anonymous"}

// OverviewOf describes a scope.
func OverviewOf(s *scope.Scope) Overview {
	m := s.Map
	o := Overview{Version: m.Digest, Gaps: []string{}, Registers: registersOf(m), Coverage: map[string]int{}}
	linked := map[string]bool{}
	for _, d := range m.Datasets {
		for _, link := range d.Links {
			linked[link.From], linked[link.To] = true, true
		}
	}
	var unnamed []string
	for _, d := range m.Datasets {
		origin := s.Origins[d.Name]
		mapped := MappedDataset{
			Name: d.Name, Location: d.Location, Table: d.Table, Store: m.StoreOf(d), Keys: map[string]string{}, Mode: modeOf(d),
			Owner: d.Owner, Role: roleOf(d, origin), Action: actionOf(d), Listed: !origin.Derived, Windows: windowsOf(d), Gap: d.Gap,
			Upstream: d.Upstream, References: origin.References, Lineage: origin.Names,
		}
		for _, key := range d.Keys {
			mapped.Keys[datamap.Label(key)] = key.Kind
		}
		if origin.Rule != nil {
			mapped.Rule = origin.Rule.Patterns
		}
		if gap := holdOf(d, origin); gap != "" {
			o.Gaps = append(o.Gaps, gap)
		}
		if d.Reachable() && len(d.Keys) > 0 && len(d.Kinds()) < len(m.Kinds) && !slices.ContainsFunc(d.Kinds(), func(kind string) bool { return linked[kind] }) {
			o.Gaps = append(o.Gaps, fmt.Sprintf("%s can be searched only for a request that gives %s", d.Name, english.WordSeries(d.Kinds(), "or")))
		}
		if m.Lineage.HasSources() && !origin.Derived && origin.Names == nil && d.Anonymous == "" {
			unnamed = append(unnamed, d.Name)
		}
		o.Datasets = append(o.Datasets, mapped)
		o.Coverage[mapped.Mode]++
	}
	if o.Gaps = append(o.Gaps, s.Notes...); unnamed != nil {
		o.Gaps = append(o.Gaps, "Lineage does not mention "+strings.Join(unnamed, ", ")+", so it shows nothing made from there; if it uses other names, give them under lineage.namespaces")
	}
	return o
}

func modeOf(d datamap.Dataset) string {
	switch {
	case d.Gap != nil:
		return "gap"
	case d.Residual != nil:
		return "residual"
	case d.Anonymous != "":
		return "anonymous"
	case !d.Approved:
		return "proposed"
	case d.Observe:
		return "observe"
	default:
		return "erase"
	}
}

// holdOf says why a dataset holds every request open, if it does.
func holdOf(d datamap.Dataset, origin scope.Origin) string {
	switch {
	case d.Gap != nil:
		return fmt.Sprintf("%s holds every request open: %s; %s", d.Name, d.Gap.Cause, d.Gap.Remedy)
	case d.Approved || !d.Reachable():
		return ""
	case len(d.Keys) == 0:
		return d.Name + " has no keys, and holds every request open; add them, or remove it from the map"
	case origin.Doubt != "":
		return fmt.Sprintf("%s has keys that are not approved, and holds every request open: %s; approve it by name, or list the column that is no key under lineage.not_keys", d.Name, origin.Doubt)
	default:
		return d.Name + " has keys that are not approved, and holds every request open"
	}
}

func roleOf(d datamap.Dataset, origin scope.Origin) string {
	switch {
	case len(d.Links) > 0:
		return "system of record"
	case origin.Derived || len(d.Upstream) > 0:
		return "derived"
	default:
		return "source"
	}
}

func actionOf(d datamap.Dataset) string {
	switch {
	case !d.Reachable() || d.Observe:
		return ""
	case d.Vault != nil:
		return "destroy_key"
	case d.Retain != nil && len(d.Anonymize) > 0:
		return "retain, anonymize"
	case d.Retain != nil:
		return "retain"
	case len(d.Anonymize) > 0:
		return "anonymize"
	default:
		return "delete"
	}
}

// windowsOf says how long the map lets somebody remain in a dataset. Its store may know of more.
func windowsOf(d datamap.Dataset) (windows []string) {
	if d.Residual != nil {
		return []string{termOf(d.Residual)}
	}
	if !d.Reachable() || d.Observe {
		return nil
	}
	if d.Vault != nil {
		return []string{"backups until the master key is retired"}
	}
	if d.Retain != nil {
		windows = append(windows, "retained "+termOf(d.Retain))
	}
	if d.Store == nil || d.Store.Type == "iceberg" {
		windows = append(windows, "history "+span(d.PurgeAfter))
	} else if d.Store.LogWindow > 0 {
		windows = append(windows, "logs "+span(d.Store.LogWindow))
	}
	if len(d.Upstream) > 0 {
		windows = append(windows, "arrival "+span(d.ArrivesWithin))
	}
	return windows
}

func termOf(t *datamap.Term) string {
	switch {
	case t.For > 0:
		return "for " + span(t.For)
	case t.Until.IsZero():
		return "with no end"
	default:
		return "until " + t.Until.AddDate(0, 0, -1).UTC().Format(time.DateOnly)
	}
}

func span(d time.Duration) string {
	const day, year = 24 * time.Hour, (365*24 + 6) * time.Hour
	switch {
	case d == 0:
		return "0s"
	case d%year == 0:
		return fmt.Sprintf("%dy", d/year)
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return d.String()
	}
}
