package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"lagwatch/internal/text/pattern"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/offsets"
)

const (
	maxClusters    = 100
	maxBrokers     = 100
	maxClusterName = 128 // bytes
	maxClientID    = 255 // bytes
)

// A Cluster is a Kafka cluster to watch. It comes from the config file or from flags.
type Cluster struct {
	Name     string           `yaml:"name" jsonschema_description:"the cluster label; by default Kafka's cluster id"`
	Brokers  []string         `yaml:"brokers" jsonschema:"required" jsonschema_description:"HOST:PORT of a few; the rest are found through them"`
	TLS      *TLS             `yaml:"tls" jsonschema_description:"{} for the system's authorities"`
	SASL     *SASL            `yaml:"sasl"`
	ClientID string           `yaml:"client_id" jsonschema_description:"what lagwatch is called in the brokers' logs and quotas; by default lagwatch"`
	Source   string           `yaml:"source" jsonschema:"enum=auto,enum=topic,enum=poll" jsonschema_description:"where commits are read from"`
	Poll     yamldoc.Duration `yaml:"poll" jsonschema_description:"the time between watermark polls; by default 2s"`
	Groups   Filter           `yaml:"groups"`
	Topics   Filter           `yaml:"topics"`
}

// A Filter selects the names that match a pattern in Include and none in Exclude. An empty Include matches all.
type Filter struct {
	Include []yamldoc.Pattern `yaml:"include"`
	Exclude []yamldoc.Pattern `yaml:"exclude"`
}

func (f Filter) compile() pattern.Filter {
	return pattern.Filter{Include: yamldoc.AnyOf(f.Include), Exclude: yamldoc.AnyOf(f.Exclude)}
}

// methods maps the values of Cluster.Source.
var methods = map[string]offsets.Method{
	"":      offsets.Auto,
	"auto":  offsets.Auto,
	"topic": offsets.FromTopic,
	"poll":  offsets.ByPolling,
}

var clientID = regexp.MustCompile(`^[[:print:]]*$`)

var listenerPrefix = regexp.MustCompile(`^(PLAINTEXT|SSL|SASL_PLAINTEXT|SASL_SSL)://`)

// addrs returns the brokers' addresses. An entry may hold several, separated by commas as in Kafka's own tools or
// by spaces, and each may have a listener prefix such as SSL://.
func (c *Cluster) addrs() (addrs []string) {
	for _, entry := range c.Brokers {
		for _, addr := range strings.FieldsFunc(entry, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			addrs = append(addrs, listenerPrefix.ReplaceAllString(addr, ""))
		}
	}
	return addrs
}

// Check calls fail for each field that is wrong, with a pointer to that field.
func (c *Cluster) Check(fail func(at any, format string, args ...any)) {
	addrs := c.addrs()
	isInvalid := func(addr string) bool { return !IsHostPort(addr) || addr[0] == ':' }
	givenButEmpty := c.Brokers != nil && len(addrs) == 0
	if i := slices.IndexFunc(addrs, isInvalid); i >= 0 {
		fail(&c.Brokers, "brokers: entry %d is not HOST:PORT; write it like kafka-1:9092", i+1)
	} else if len(addrs) > maxBrokers || givenButEmpty {
		fail(&c.Brokers, "brokers takes from 1 to %d; a few are enough to find the rest", maxBrokers)
	}

	if len(c.Name) > maxClusterName || !utf8.ValidString(c.Name) {
		fail(&c.Name, "a cluster's name must be UTF-8 text of at most %d bytes", maxClusterName)
	}
	if !clientID.MatchString(c.ClientID) || len(c.ClientID) > maxClientID {
		fail(&c.ClientID, "a client id can have up to %d printable ASCII characters", maxClientID)
	}
	if poll := time.Duration(c.Poll); poll != 0 && (poll < 100*time.Millisecond || poll > time.Minute) {
		fail(&c.Poll, "poll must be from 100ms to 1m")
	}
	if _, known := methods[strings.ToLower(c.Source)]; !known {
		fail(&c.Source, "unknown source %.40q; use auto, topic or poll", c.Source)
	}
	if err := c.TLS.check(); err != nil {
		fail(c.TLS, "%v", err)
	}
	if err := c.SASL.check(); err != nil {
		fail(c.SASL, "%v", err)
	}
}

func (f *File) checkClusters() {
	if len(f.Clusters) > maxClusters {
		f.fail(&f.Clusters, "more than %d clusters; run several processes", maxClusters)
	}
	for i := range f.Clusters {
		c := &f.Clusters[i]
		c.Check(f.fail)
		if c.TLS != nil {
			f.resolvePaths(&c.TLS.CAFile, &c.TLS.CertFile, &c.TLS.KeyFile)
		}
		if c.SASL != nil {
			f.resolvePaths(&c.SASL.PasswordFile, &c.SASL.ClientSecretFile, &c.SASL.KeytabFile, &c.SASL.Krb5ConfFile)
		}

		if c.Name == "" && len(f.Clusters) > 1 {
			f.fail(c, "where there are several clusters, each needs a name")
		} else if slices.ContainsFunc(f.Clusters[:i], func(other Cluster) bool { return other.Name == c.Name }) {
			f.fail(&c.Name, "two clusters are named %q; rename one", c.Name)
		}
	}
}

// Open returns the settings for connecting to the cluster. It reads the secrets and certificates once, in order to
// report any that is missing. They are read again for each connection, so they can be rotated.
func (c *Cluster) Open() (offsets.Config, error) {
	config := offsets.Config{
		Brokers:  c.addrs(),
		Cluster:  c.Name,
		ClientID: c.ClientID,
		Method:   methods[strings.ToLower(c.Source)],
		Poll:     cmp.Or(time.Duration(c.Poll), offsets.DefaultPoll),
		Groups:   c.Groups.compile(),
		Topics:   c.Topics.compile(),
	}

	tlsSettings := c.TLS
	if tlsSettings == nil && c.SASL != nil && c.SASL.mechanism() == mskIAM {
		tlsSettings = &TLS{} // MSK offers IAM only over TLS
	}
	var tlsErr, saslErr error
	if tlsSettings != nil {
		config.TLS = tlsSettings.load
		_, tlsErr = tlsSettings.load()
	}
	if c.SASL != nil {
		config.SASL, saslErr = c.SASL.open()
	}

	if err := errors.Join(tlsErr, saslErr); err != nil {
		return config, fmt.Errorf("cluster %s: %w", cmp.Or(c.Name, config.Brokers[0]), err)
	}
	return config, nil
}

// Principal returns lagwatch's name in the cluster's ACLs, as far as the config reveals it.
func (c *Cluster) Principal() string {
	if c.SASL != nil && c.SASL.mechanism() == gssAPI {
		return "User:" + c.SASL.kerberosUser()
	}
	if c.SASL != nil {
		return "User:" + cmp.Or(c.SASL.Username, c.SASL.ClientID, "lagwatch")
	}
	if config, err := c.TLS.load(); err == nil && config != nil && config.GetClientCertificate != nil {
		pair, _ := config.GetClientCertificate(nil) // cannot fail: load has already read the certificate
		return "User:" + pair.Leaf.Subject.String()
	}
	return "User:ANONYMOUS"
}
