// Package config reads the config file, and turns it into what the other packages take.
package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/yamldoc"
	"lagwatch/notifiers"
)

// A File is the whole config. The zero File is none.
type File struct {
	Clusters       []Cluster  `yaml:"clusters" jsonschema_description:"the Kafka clusters to watch"`
	Overrides      []Override `yaml:"overrides" jsonschema_description:"what cannot be learned of some groups; the first to give a setting wins"`
	Rules          []string   `yaml:"rules" jsonschema_description:"rule files, and folders of them"`
	NoBuiltinRules bool       `yaml:"no_builtin_rules" jsonschema_description:"drop the built-in rules"`
	Receivers      []Receiver `yaml:"receivers" jsonschema_description:"where alerts can be sent"`
	Routes         []Route    `yaml:"routes" jsonschema_description:"the first that matches wins; with none, every receiver gets everything"`
	Heartbeat      *Heartbeat `yaml:"heartbeat" jsonschema_description:"a dead man's switch, called only while lagwatch can see"`
	Listen         string     `yaml:"listen" jsonschema_description:"HOST:PORT of the HTTP server"`
	DataDir        string     `yaml:"data_dir" jsonschema_description:"the folder for state"`
	ExternalURL    BaseURL    `yaml:"external_url" jsonschema_description:"where people reach lagwatch, for the links in alerts"`
	APIToken       string     `yaml:"api_token" jsonschema_description:"the bearer token for routes that change anything"`
	APITokenFile   string     `yaml:"api_token_file"`
	WebConfigFile  string     `yaml:"web_config_file" jsonschema_description:"TLS and basic auth for the server, in Prometheus's form"`
	Replica        Replica    `yaml:"replica" jsonschema_description:"share the work with other lagwatches, through Kafka"`
	Metrics        struct {
		Partitions    bool `yaml:"partitions" jsonschema_description:"add series for each partition"`
		KafkaExporter bool `yaml:"kafka_exporter" jsonschema_description:"add kafka_exporter's series of groups and offsets"`
	} `yaml:"metrics"`

	doc     *yamldoc.Document
	secrets []string // files that receivers read
}

// A Heartbeat is a URL that is to raise the alarm when it is no longer called.
type Heartbeat struct {
	URL      string           `yaml:"url"`
	URLFile  string           `yaml:"url_file"`
	Interval yamldoc.Duration `yaml:"interval" jsonschema_description:"by default 1m"`
}

// Load reads a config file, and reports all its mistakes. It reads no secret, and dials nothing.
func Load(path string) (*File, error) {
	data, err := yamldoc.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; give a config file that lagwatch may read", err)
	}
	f := &File{doc: &yamldoc.Document{Name: path, Secretive: true}}
	for _, root := range f.doc.Roots(data) {
		f.doc.Decode(root, "the config", f)
	}
	f.anchor(&f.DataDir, &f.WebConfigFile, &f.APITokenFile)
	for i := range f.Rules {
		f.anchor(&f.Rules[i])
	}
	if f.Listen != "" && !IsHostPort(f.Listen) {
		f.fail(&f.Listen, "listen must be HOST:PORT, such as 127.0.0.1:9740, or :9740 for every interface")
	}
	f.checkTwins("api_token", &f.APIToken, &f.APITokenFile)
	if h := f.Heartbeat; h != nil {
		f.checkSecret(h, "url", &h.URL, &h.URLFile)
		if h.Interval != 0 && time.Duration(h.Interval) < time.Second {
			f.fail(&h.Interval, "interval must be 1s or more")
		}
	}
	f.checkAccess(new(string), new(string), f.Replica.BasicAuth, f.Replica.TLS)
	f.checkClusters()
	f.checkOverrides()
	f.checkReceivers()
	f.checkRoutes()
	return f, f.doc.Err()
}

func (f *File) fail(at any, format string, args ...any) { f.doc.FailAt(f.doc.Of(at), format, args...) }

// anchor makes paths relative to the file.
func (f *File) anchor(paths ...*string) {
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(filepath.Dir(f.doc.Name), *path)
		}
	}
}

func (f *File) checkTwins(key string, value, file *string) {
	if *value != "" && *file != "" {
		f.fail(file, "give %s or %s_file, not both", key, key)
	}
}

// checkSecret is for one that a receiver needs.
func (f *File) checkSecret(in any, key string, value, file *string) {
	f.checkOptionalSecret(key, value, file)
	if *value == "" && *file == "" {
		f.fail(in, "give %s, or %s_file", key, key)
	}
}

func (f *File) checkOptionalSecret(key string, value, file *string) {
	f.checkTwins(key, value, file)
	f.anchor(file)
	if *file != "" {
		f.secrets = append(f.secrets, *file)
	}
}

// SecretFiles lists those whose change calls for a reload.
func (f *File) SecretFiles() []string { return f.secrets }

// IsHostPort allows an empty host.
func IsHostPort(addr string) bool {
	host, port, err := net.SplitHostPort(addr)
	_, badPort := strconv.ParseUint(port, 10, 16)
	return err == nil && badPort == nil && !strings.ContainsAny(host, "/@ ")
}

// A BaseURL is where people reach lagwatch's server. It has no trailing slash.
type BaseURL string

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *BaseURL) UnmarshalText(text []byte) error {
	u, err := url.Parse(string(text))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || strings.ContainsAny(string(text), "?#") {
		return errors.New("write it like https://lagwatch.example.com, with no password or query")
	}
	*b = BaseURL(strings.TrimRight(u.String(), "/"))
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (b BaseURL) MarshalText() ([]byte, error) { return []byte(b), nil }

// Fixed gives the part that does not reload.
func (f *File) Fixed() File {
	fixed := *f
	fixed.Overrides = nil
	fixed.Rules = nil
	fixed.NoBuiltinRules = false
	fixed.Receivers = nil
	fixed.Routes = nil
	fixed.doc = nil
	fixed.secrets = nil
	return fixed
}

// IsConfig tells a config from a rule file, by the keys at its top.
func IsConfig(path string) bool {
	data, _ := yamldoc.ReadFile(path) // whoever loads it reports that
	doc := &yamldoc.Document{}
	for _, root := range doc.Roots(data) {
		for _, e := range doc.Entries(root, "") {
			namesPaths := e.Key.Value == "rules" && len(e.Value.Content) > 0 && e.Value.Kind == yaml.SequenceNode && e.Value.Content[0].Kind == yaml.ScalarNode
			if namesPaths || slices.Contains([]string{"clusters", "receivers", "routes", "overrides", "listen", "data_dir", "external_url", "heartbeat", "replica"}, e.Key.Value) {
				return true
			}
		}
	}
	return false
}

// CheckSecrets reads all the files that the config names, and tries its templates. A file that
// is not to be had is only a warning, since a pull request's checks have no secrets.
func (f *File) CheckSecrets(notes func(string) notifiers.Notes) error {
	_, err := f.OpenReceivers(notes)
	problems := []error{err}
	note := func(at any, err error) {
		if err != nil {
			problems = append(problems, f.problem(at, err))
		}
	}
	for i := range f.Clusters {
		_, err := f.Clusters[i].Open()
		note(&f.Clusters[i], err)
	}
	_, err = Secret("", f.APITokenFile)
	note(&f.APITokenFile, err)
	_, err = f.Replica.Access()
	note(&f.Replica, err)
	if h := f.Heartbeat; h != nil {
		address, err := Secret(h.URL, h.URLFile)
		if err == nil {
			_, err = notifiers.NewHeartbeat(address)
		}
		note(h, err)
	}
	return errors.Join(problems...)
}

func (f *File) problem(at any, err error) error {
	problem := f.doc.Problem(f.doc.Of(at), "%s", strings.ReplaceAll(err.Error(), "\n", "; "))
	problem.Warning = errors.Is(err, errUnreadable)
	return problem
}
