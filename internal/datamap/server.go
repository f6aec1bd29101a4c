package datamap

import (
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Server is the settings of `expunge serve`.
type Server struct {
	Listen string
	// URL is where people reach it, with no slash at its end. It is empty if that is where it listens.
	URL string
	// Certificate and Key are files, for TLS.
	Certificate, Key string
	Session          time.Duration
	// Rate is the calls each second that one credential may make.
	Rate int64
	OIDC *OIDC
	// Zero turns RunEvery, SweepEvery or DrillEvery off. Repair has a sweep erase again whoever it finds.
	RunEvery, SweepEvery, DrillEvery time.Duration
	Repair                           bool
}

// BehindTLS reports whether people reach it by TLS, which a proxy may end.
func (s Server) BehindTLS() bool { return strings.HasPrefix(s.URL, "https:") }

// OIDC is a provider of OpenID Connect.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	Scopes                         []string
	// NameClaim, if set, names people in place of their verified email address.
	NameClaim string
	// Roles has, for each role, the values of the Claim that give it.
	Claim string
	Roles map[string][]string
}

const (
	defaultListen     = "127.0.0.1:8417"
	defaultSession    = 12 * time.Hour
	defaultRate       = 2000
	defaultRunEvery   = 5 * time.Minute
	defaultSweepEvery = 24 * time.Hour
	defaultDrillEvery = 30 * 24 * time.Hour
)

func (r *reader) readServer(node *yaml.Node) Server {
	fields := r.fields(node, "server", "listen", "url", "tls", "session", "rate", "oidc", "run_every", "sweep_every", "drill_every", "repair")
	s := Server{
		Listen: r.text(fields["listen"], defaultListen), Session: r.duration(fields["session"], defaultSession), Rate: r.count(fields["rate"], defaultRate),
		RunEvery: r.duration(fields["run_every"], defaultRunEvery), SweepEvery: r.duration(fields["sweep_every"], defaultSweepEvery),
		DrillEvery: r.duration(fields["drill_every"], defaultDrillEvery), Repair: choice(r, fields["repair"], "false", "true") == "true",
	}
	if _, _, err := net.SplitHostPort(s.Listen); err != nil {
		r.failf(fields["listen"], "listen is an address and a port, such as %s", defaultListen)
	}
	if s.Session == 0 || s.Rate == 0 {
		r.failf(node, "a session or a rate of 0 would let nobody in; leave it out for the default")
	}
	if node := fields["url"]; node != nil {
		s.URL = strings.TrimSuffix(r.text(node, ""), "/")
		if u, err := url.Parse(s.URL); err != nil || u.Host == "" || !slices.Contains([]string{"http://" + u.Host, "https://" + u.Host}, s.URL) {
			r.failf(node, "url is where people reach the server, with no path, such as https://expunge.example.com")
		}
	}
	if node := fields["tls"]; node != nil {
		files := r.fields(node, "tls", "certificate", "key")
		if len(files) < 2 {
			r.failf(node, "tls needs two PEM files, as in {certificate: tls.crt, key: tls.key}")
		}
		s.Certificate, s.Key = absolute(r.dir, r.text(files["certificate"], "")), absolute(r.dir, r.text(files["key"], ""))
	}
	if node := fields["oidc"]; node != nil {
		s.OIDC = r.readOIDC(node)
	}
	return s
}

func (r *reader) readOIDC(node *yaml.Node) *OIDC {
	fields := r.fields(node, "oidc", "issuer", "client_id", "client_secret", "scopes", "name_claim", "claim", "roles")
	o := &OIDC{
		Issuer: r.text(fields["issuer"], ""), ClientID: r.text(fields["client_id"], ""), ClientSecret: r.text(fields["client_secret"], ""),
		Scopes: r.texts(fields["scopes"]), NameClaim: r.text(fields["name_claim"], ""), Claim: r.text(fields["claim"], "groups"), Roles: map[string][]string{},
	}
	for role, values := range r.fields(fields["roles"], "roles", "viewer", "operator", "approver", "admin") {
		o.Roles[role] = r.texts(values)
	}
	if o.Issuer == "" || o.ClientID == "" || len(o.Roles) == 0 {
		r.failf(node, "oidc needs an issuer, a client_id, and roles, as in roles: {operator: [privacy-team]}")
	}
	return o
}
