package datamap

import (
	"net"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/expunge-dev/expunge/internal/match"
)

// OpenDSR lets privacy tools submit erasures to the server.
type OpenDSR struct {
	// Certificate and Key are files, for signing.
	Certificate, Key string
	// Identities has a kind of identifier for each identity type that is taken.
	Identities map[string]string
	// origins are all that callbacks may go to.
	origins []string
}

var identityTypes = []string{
	"controller_customer_id", "email", "android_advertising_id", "android_id", "fire_advertising_id", "ios_advertising_id", "ios_vendor_id",
	"microsoft_advertising_id", "microsoft_publisher_id", "roku_advertising_id", "roku_publisher_id",
}

// Allows reports whether a callback may go to a URL.
func (o *OpenDSR) Allows(address string) bool { return slices.Contains(o.origins, Origin(address)) }

// Origin returns a URL's scheme, host and port in one spelling, or "" unless it is plainly HTTP or HTTPS.
func Origin(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.User != nil || u.Hostname() == "" || strings.ContainsFunc(u.Host, func(r rune) bool { return r > '~' || r == '*' }) {
		return ""
	}
	port, known := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if !known {
		return ""
	} else if u.Port() != "" {
		port = u.Port()
	}
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

func (r *reader) readOpenDSR(node *yaml.Node, kinds map[string]match.Kind) *OpenDSR {
	if node == nil {
		return nil
	}
	fields := r.fields(node, "opendsr", "certificate", "key", "identities", "callbacks")
	o := &OpenDSR{Certificate: absolute(r.dir, r.text(fields["certificate"], "")), Key: absolute(r.dir, r.text(fields["key"], "")), Identities: map[string]string{}}
	for identity, kind := range r.fields(fields["identities"], "identities", identityTypes...) {
		if o.Identities[identity] = r.text(kind, ""); kinds[o.Identities[identity]].Name == "" {
			r.failf(kind, "%s must be one of the map's identifiers: %s", identity, Names(kinds))
		}
	}
	if fields["certificate"] == nil || fields["key"] == nil || len(o.Identities) == 0 {
		r.failf(node, "opendsr needs a certificate, its key, and identities, as in identities: {controller_customer_id: user_id}")
	}
	for _, address := range r.texts(fields["callbacks"]) {
		u, err := url.Parse(address)
		if err != nil || Origin(address) == "" || strings.TrimSuffix(u.RequestURI(), "/") != "" {
			r.failf(fields["callbacks"], "callbacks lists whole hosts with no path, such as https://privacy.example.com")
		} else if u.Scheme == "http" && !net.ParseIP(u.Hostname()).IsLoopback() {
			r.failf(fields["callbacks"], "a callback goes by TLS unless it is to a loopback address; use https")
		}
		o.origins = append(o.origins, Origin(address))
	}
	return o
}
