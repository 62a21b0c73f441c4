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

	"lagwatch/internal/yamldoc"
	"lagwatch/offsets"
)

const (
	maxClusters    = 100
	maxBrokers     = 100
	maxClusterName = 128 // bytes
)

// A Cluster is one to watch, from the file or from flags.
type Cluster struct {
	Name    string           `yaml:"name" jsonschema_description:"the cluster label; by default Kafka's cluster id"`
	Brokers []string         `yaml:"brokers" jsonschema:"required" jsonschema_description:"HOST:PORT of a few; the rest are found through them"`
	TLS     *TLS             `yaml:"tls" jsonschema_description:"{} for the system's authorities"`
	SASL    *SASL            `yaml:"sasl"`
	Source  string           `yaml:"source" jsonschema:"enum=auto,enum=topic,enum=poll" jsonschema_description:"where commits are read from"`
	Poll    yamldoc.Duration `yaml:"poll" jsonschema_description:"the time between watermark polls; by default 2s"`
	Groups  Filter           `yaml:"groups"`
	Topics  Filter           `yaml:"topics"`
}

// A Filter passes the names that match some of Include, if there are any, and none of Exclude.
type Filter struct {
	Include []yamldoc.Pattern `yaml:"include"`
	Exclude []yamldoc.Pattern `yaml:"exclude"`
}

var methods = map[string]offsets.Method{"": offsets.Auto, "auto": offsets.Auto, "topic": offsets.FromTopic, "poll": offsets.ByPolling}

var listenerPrefix = regexp.MustCompile(`^(PLAINTEXT|SSL|SASL_PLAINTEXT|SASL_SSL)://`)

// addrs takes a list as Kafka's own tools do, with commas, and as people paste it.
func (c *Cluster) addrs() (addrs []string) {
	for _, entry := range c.Brokers {
		for _, addr := range strings.FieldsFunc(entry, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			addrs = append(addrs, listenerPrefix.ReplaceAllString(addr, ""))
		}
	}
	return addrs
}

// Check calls fail with the address of each field that is wrong.
func (c *Cluster) Check(fail func(at any, format string, args ...any)) {
	addrs := c.addrs()
	if i := slices.IndexFunc(addrs, func(addr string) bool { return !IsHostPort(addr) || addr[0] == ':' }); i >= 0 {
		fail(&c.Brokers, "brokers: entry %d is not HOST:PORT; write it like kafka-1:9092", i+1)
	} else if len(addrs) > maxBrokers || (len(addrs) == 0 && c.Brokers != nil) {
		fail(&c.Brokers, "brokers takes from 1 to %d; a few are enough to find the rest", maxBrokers)
	}
	if len(c.Name) > maxClusterName || !utf8.ValidString(c.Name) {
		fail(&c.Name, "a cluster's name must be UTF-8 text of at most %d bytes", maxClusterName)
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
			f.anchor(&c.TLS.CAFile, &c.TLS.CertFile, &c.TLS.KeyFile)
		}
		if c.SASL != nil {
			f.anchor(&c.SASL.PasswordFile, &c.SASL.ClientSecretFile)
		}
		if c.Name == "" && len(f.Clusters) > 1 {
			f.fail(c, "where there are several clusters, each needs a name")
		} else if slices.ContainsFunc(f.Clusters[:i], func(other Cluster) bool { return other.Name == c.Name }) {
			f.fail(&c.Name, "two clusters are named %q; rename one", c.Name)
		}
	}
}

// Open reads the cluster's secrets and certificates once, to report one that is missing. They
// are read again for each connection, so they can rotate.
func (c *Cluster) Open() (offsets.Config, error) {
	config := offsets.Config{
		Brokers: c.addrs(), Cluster: c.Name, Method: methods[strings.ToLower(c.Source)], Poll: cmp.Or(time.Duration(c.Poll), offsets.DefaultPoll),
		Groups: offsets.Filter{Include: yamldoc.AnyOf(c.Groups.Include), Exclude: yamldoc.AnyOf(c.Groups.Exclude)},
		Topics: offsets.Filter{Include: yamldoc.AnyOf(c.Topics.Include), Exclude: yamldoc.AnyOf(c.Topics.Exclude)},
	}
	secured := c.TLS
	if secured == nil && c.SASL != nil && c.SASL.mechanism() == mskIAM {
		secured = &TLS{} // MSK offers it in no other way
	}
	var tlsErr, saslErr error
	_, tlsErr = secured.load()
	if secured != nil {
		config.TLS = secured.load
	}
	if c.SASL != nil {
		config.SASL, saslErr = c.SASL.open()
	}
	if err := errors.Join(tlsErr, saslErr); err != nil {
		return config, fmt.Errorf("cluster %s: %w", cmp.Or(c.Name, config.Brokers[0]), err)
	}
	return config, nil
}

// Principal is who the cluster takes lagwatch for, as far as that can be told from here.
func (c *Cluster) Principal() string {
	if c.SASL != nil {
		return "User:" + cmp.Or(c.SASL.Username, c.SASL.ClientID, "lagwatch")
	}
	if config, err := c.TLS.load(); err == nil && config != nil && config.GetClientCertificate != nil {
		pair, _ := config.GetClientCertificate(nil) // it has been loaded
		return "User:" + pair.Leaf.Subject.String()
	}
	return "User:ANONYMOUS"
}
