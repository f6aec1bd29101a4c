package datamap

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestLimitsAndTemporal(t *testing.T) {
	file := save(t, users+"limits: {concurrency: 4, bytes_per_second: 1.5 MiB}\ntemporal: {address: 'host:7233', ca_file: ca.pem}\n")
	m, err := Load(file)
	if err != nil {
		t.Fatal(err)
	}
	if m.Limits != (Limits{4, 3 << 19}) || !m.Temporal.TLS || m.Temporal.CAFile != filepath.Join(filepath.Dir(file), "ca.pem") || m.Temporal.TaskQueue != "expunge" {
		t.Errorf("the map has %+v and %+v", m.Limits, m.Temporal)
	}
	for text, want := range map[string]string{
		"limits: {concurrency: 0}":                           "from 1 to",
		"limits: {bytes_per_second: 200}":                    "at least 1kB",
		"limits: {bytes_per_second: 100Mb}":                  "such as 200MB",
		"limits: {bytes_per_second: '1,5MB'}":                "such as 200MB",
		"temporal:":                                          "host and port",
		"temporal: {address: 'https://host'}":                "host and port",
		"temporal: {address: 'h:1', api_key: k, tls: false}": "only used over TLS",
		"temporal: {address: 'h:1', cert_file: c}":           "go together",
		"temporal: {address: 'h:1', wait_for_worker: 0s}":    "at least 1s",
	} {
		if _, err := Load(save(t, users+text+"\n")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
