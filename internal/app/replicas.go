package app

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"

	"lagwatch/internal/app/option"
	"lagwatch/internal/config"
	"lagwatch/internal/kafka"
	"lagwatch/internal/replica"
	"lagwatch/offsets"
)

// ReplicaOptions say which other lagwatches to share the clusters with.
type ReplicaOptions struct {
	Group config.ReplicaGroup
	URL   config.BaseURL // at which the others reach this one
	Host  ReplicaHost    // in place of URL, whose scheme and port are then the server's
}

// A ReplicaHost is a bare IP address or host name. A manifest cannot write a URL with a pod's address in it,
// because it does not know whether that needs the brackets of IPv6.
type ReplicaHost string

const longestHostName = 253

var hostName = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *ReplicaHost) UnmarshalText(text []byte) error {
	if net.ParseIP(string(text)) == nil && (len(text) > longestHostName || !hostName.Match(text)) {
		return errors.New("write an IP address or a name of up to 253 characters, with no brackets, scheme or port")
	}
	*h = ReplicaHost(text)
	return nil
}

// ownURL returns where the other replicas reach this one, given the URL at which its server listens.
func (o ReplicaOptions) ownURL(file *config.File, listening string) string {
	u, err := url.Parse(listening)
	if o.Host == "" || err != nil {
		return cmp.Or(string(o.URL), string(file.Replica.URL), listening)
	}
	u.Host = net.JoinHostPort(string(o.Host), u.Port())
	return u.String()
}

// replicaConfig returns what this process's replicas of all clusters have in common. Its Group is empty if there
// are no replicas. It changes the sources so that they leave out the replicas' own Kafka group.
func (o Options) replicaConfig(file *config.File, sources []offsets.Config) (replica.Config, error) {
	group := string(cmp.Or(o.Replica.Group, file.Replica.Group))
	switch {
	case group == "" && o.Replica.URL != "":
		return replica.Config{}, option.Errorf("--replica-url needs --replica-group")
	case group == "" && o.Replica.Host != "":
		return replica.Config{}, option.Errorf("--replica-host needs --replica-group")
	case o.Replica.URL != "" && o.Replica.Host != "":
		return replica.Config{}, option.Errorf("give --replica-url or --replica-host, not both")
	case group == "" || o.DryRun != nil: // a dry run must not take shards from the replicas that page
		return replica.Config{}, nil
	case o.Record != "":
		return replica.Config{}, option.Errorf(
			`a replica sees only some groups; in place of --record, run "lagwatch record" beside it`)
	}
	for i := range sources {
		sources[i].Groups.Exclude = alsoMatching(sources[i].Groups.Exclude, group)
	}

	access, err := file.Replica.Access()
	self := replica.Peer{ID: strings.ToLower(rand.Text()[:10])} // its URL is known once the server listens
	return replica.Config{Group: group, Self: self, Peers: replica.NewClient(access)}, err
}

// alsoMatching returns a pattern that matches one name, and all that another pattern matches. That one may be nil.
func alsoMatching(pattern *regexp.Regexp, name string) *regexp.Regexp {
	text := "^" + regexp.QuoteMeta(name) + "$"
	if pattern != nil {
		text += "|" + pattern.String()
	}
	return regexp.MustCompile(text)
}

// newReplica makes this process's replica in one cluster. It returns nil if there are no replicas.
func (p *Process) newReplica(source offsets.Config) *replica.Replica {
	c := p.replicas
	if c.Group == "" {
		return nil
	}
	c.Brokers = source.Brokers
	c.Security = kafka.Security{TLS: source.TLS, SASL: source.SASL, ClientID: source.ClientID}
	c.Dispatcher = p.dispatcher
	c.Log = source.Log
	return replica.New(c)
}
