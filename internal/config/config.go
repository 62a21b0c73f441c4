// Package config reads the config file, and converts it into the settings of the other packages.
//
// That takes two steps. [Load] parses and checks the file, without reading any secret. [Cluster.Open] and
// [File.OpenReceivers] then read the secrets and certificates that it names. Neither step connects to anything.
//
// Every secret can be given inline, as in "password", or in a file, as in "password_file".
package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/text/input"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
	"lagwatch/notifiers/webclient"
)

// A File is the whole config. The zero File stands for running without a config file.
type File struct {
	Clusters       []Cluster     `yaml:"clusters" jsonschema_description:"the Kafka clusters to watch"`
	Overrides      []Override    `yaml:"overrides" jsonschema_description:"what cannot be learned of some groups; the first to give a setting wins"`
	Rules          []string      `yaml:"rules" jsonschema_description:"rule files, and folders of them"`
	NoBuiltinRules bool          `yaml:"no_builtin_rules" jsonschema_description:"drop the built-in rules"`
	Receivers      []Receiver    `yaml:"receivers" jsonschema_description:"where alerts can be sent"`
	Routes         []Route       `yaml:"routes" jsonschema_description:"the first that matches wins; with none, every receiver gets everything"`
	Teams          []string      `yaml:"teams" jsonschema_description:"folders with one file for each team"`
	TeamSecrets    string        `yaml:"team_secrets" jsonschema_description:"the folder with a folder of secrets for each team; by default that of its file"`
	TeamReceivers  TeamReceivers `yaml:"team_receivers" jsonschema_description:"where the teams' receivers may connect"`
	Access         *Access       `yaml:"access" jsonschema_description:"lets named users silence their own teams' groups, without the token"`
	Heartbeat      *Heartbeat    `yaml:"heartbeat" jsonschema_description:"a dead man's switch, called only while lagwatch can see"`
	Listen         string        `yaml:"listen" jsonschema_description:"HOST:PORT of the HTTP server"`
	DataDir        string        `yaml:"data_dir" jsonschema_description:"the folder for state"`
	ExternalURL    BaseURL       `yaml:"external_url" jsonschema_description:"where people reach lagwatch, for the links in alerts"`
	APIToken       string        `yaml:"api_token" jsonschema_description:"the bearer token for routes that change anything"`
	APITokenFile   string        `yaml:"api_token_file"`
	WebConfigFile  string        `yaml:"web_config_file" jsonschema_description:"TLS and basic auth for the server, in Prometheus's form"`
	Replica        Replica       `yaml:"replica" jsonschema_description:"share the work with other lagwatches, through Kafka"`
	History        History       `yaml:"history" jsonschema_description:"how much of the past to keep, in the folder for state"`
	Metrics        struct {
		Partitions       bool `yaml:"partitions" jsonschema_description:"add series for each partition"`
		KafkaExporter    bool `yaml:"kafka_exporter" jsonschema_description:"add kafka_exporter's series"`
		KafkaLagExporter bool `yaml:"kafka_lag_exporter" jsonschema_description:"add kafka-lag-exporter's series"`
	} `yaml:"metrics"`

	doc        *yamldoc.Document
	secrets    []string // see SecretFiles
	pathsAt    map[string]yamldoc.Position
	hasContent bool
	confinedTo *confinement    // for a team's file, the folder that its paths must stay in
	guard      *netguard.Guard // for a team's file, where its receivers may connect
}

// A Heartbeat is a dead man's switch: a URL that raises an alarm when lagwatch stops calling it.
type Heartbeat struct {
	URL      string           `yaml:"url"`
	URLFile  string           `yaml:"url_file"`
	Interval yamldoc.Duration `yaml:"interval" jsonschema_description:"by default 1m"`
}

// Load reads a config file, and reports all its mistakes. It reads no secret, and opens no connection.
func Load(path string) (*File, error) {
	data, err := input.Read(path)
	if err != nil {
		return nil, input.WithCure(err, "give a config file that lagwatch may read")
	}

	f := &File{doc: &yamldoc.Document{Name: path, Secretive: true}, pathsAt: map[string]yamldoc.Position{}}
	for _, root := range f.doc.Roots(data) {
		f.doc.Decode(root, "the config", f)
		f.hasContent = true
	}
	f.resolvePaths(&f.DataDir, &f.WebConfigFile, &f.APITokenFile)
	for i := range f.Rules {
		f.resolvePaths(&f.Rules[i])
	}

	if f.Listen != "" && !IsHostPort(f.Listen) {
		f.fail(&f.Listen, "listen must be HOST:PORT, such as 127.0.0.1:9740, or :9740 for every interface")
	}
	f.checkNotBoth("api_token", &f.APIToken, &f.APITokenFile)
	f.checkHeartbeat()
	f.checkAccess(new(string), new(string), f.Replica.BasicAuth, f.Replica.TLS) // replicas have no bearer token
	f.checkClusters()
	f.checkOverrides()
	f.checkReceivers()
	f.checkRoutes()
	f.checkUsers()
	f.checkTeamFolders()
	return f, f.doc.Err()
}

func (f *File) checkHeartbeat() {
	h := f.Heartbeat
	if h == nil {
		return
	}
	f.checkRequiredSecret(h, "url", &h.URL, &h.URLFile)
	if h.Interval != 0 && time.Duration(h.Interval) < time.Second {
		f.fail(&h.Interval, "interval must be 1s or more")
	}
}

// fail records a mistake. at is a pointer to the field that is wrong, from which its position is looked up.
func (f *File) fail(at any, format string, args ...any) { f.doc.FailAt(f.doc.Of(at), format, args...) }

// resolvePaths rewrites relative paths so that they start from the config file's folder.
func (f *File) resolvePaths(paths ...*string) {
	for _, path := range paths {
		if *path != "" && f.confinedTo != nil {
			f.confine(path)
		} else if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(filepath.Dir(f.doc.Name), *path)
		}
		if at := f.doc.Of(path); at.Line > 0 {
			f.pathsAt[*path] = at
		}
	}
}

func (f *File) checkNotBoth(key string, value, file *string) {
	if *value != "" && *file != "" {
		f.fail(file, "give %s or %s_file, not both", key, key)
	}
}

// checkRequiredSecret is checkOptionalSecret for a secret that must be given. If it is not, the mistake is
// reported at parent.
func (f *File) checkRequiredSecret(parent any, key string, value, file *string) {
	f.checkOptionalSecret(key, value, file)
	if *value == "" && *file == "" {
		f.fail(parent, "give %s, or %s_file", key, key)
	}
}

// checkOptionalSecret also resolves the path of the secret's file, and adds it to SecretFiles.
func (f *File) checkOptionalSecret(key string, value, file *string) {
	f.checkNotBoth(key, value, file)
	f.resolvePaths(file)
	if *file != "" {
		f.secrets = append(f.secrets, *file)
	}
}

// IsEmpty reports whether the file had nothing but space and comments.
func (f *File) IsEmpty() bool { return !f.hasContent }

// SecretFiles lists the files of secrets and certificates that trigger a reload when they change.
func (f *File) SecretFiles() []string { return f.secrets }

// IsHostPort reports whether addr has the form HOST:PORT. The host may be empty.
func IsHostPort(addr string) bool {
	host, port, err := net.SplitHostPort(addr)
	if err != nil || strings.ContainsAny(host, "/@ ") {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil
}

// A BaseURL is the address of a lagwatch server. It has no trailing slash.
type BaseURL string

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *BaseURL) UnmarshalText(text []byte) error {
	u, err := url.Parse(string(text))
	isWebAddress := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
	if !isWebAddress || u.User != nil || strings.ContainsAny(string(text), "?#") {
		return errors.New("write it like https://lagwatch.example.com, with no password or query")
	}
	*b = BaseURL(strings.TrimRight(u.String(), "/"))
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (b BaseURL) MarshalText() ([]byte, error) { return []byte(b), nil }

// reloadedKeys are those whose changes take effect without a restart.
var reloadedKeys = []string{"overrides", "rules", "no_builtin_rules", "receivers", "routes", "teams", "team_secrets", "team_receivers", "access"}

// AwaitsRestart lists the keys that a reload cannot change, and that differ from those with which the process started.
func (f *File) AwaitsRestart(first *File) (keys []string) {
	now, then := reflect.ValueOf(*f), reflect.ValueOf(*first)
	for i := range now.NumField() {
		key := now.Type().Field(i).Tag.Get("yaml")
		if key != "" && !slices.Contains(reloadedKeys, key) && !reflect.DeepEqual(now.Field(i).Interface(), then.Field(i).Interface()) {
			keys = append(keys, key)
		}
	}
	return keys
}

// configKeys are top-level keys that mark a file as a config.
var configKeys = []string{
	"clusters", "receivers", "routes", "overrides", "listen", "data_dir", "external_url", "heartbeat", "replica", "teams", "access",
	"team_receivers",
}

// IsConfig reports whether a file is a config rather than a rule file, judging by its top-level keys.
func IsConfig(path string) bool {
	return slices.ContainsFunc(topLevelOf(path), func(e yamldoc.Entry) bool {
		// Both kinds of file have the key "rules", but a config lists paths there, and a rule file mappings.
		return slices.Contains(configKeys, e.Key.Value) || (e.Key.Value == "rules" && isListOfScalars(e.Value))
	})
}

func topLevelOf(path string) (entries []yamldoc.Entry) {
	data, _ := input.Read(path) // an error is reported later, when the file is loaded
	doc := &yamldoc.Document{}
	for _, root := range doc.Roots(data) {
		entries = append(entries, doc.Entries(root, "")...)
	}
	return entries
}

func isListOfScalars(n *yaml.Node) bool {
	return n.Kind == yaml.SequenceNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.ScalarNode
}

// CheckSecrets reads every secret and certificate that the config names, and tests its templates. An unreadable
// file is only a warning, because the CI checks of a pull request have no secrets.
func (f *File) CheckSecrets(notes func(string) notifiers.Notes) error {
	_, err := f.OpenReceivers(notes)
	problems := []error{err}
	report := func(at any, err error) {
		if err != nil {
			problems = append(problems, f.problem(at, err))
		}
	}

	for i := range f.Clusters {
		_, err := f.Clusters[i].Open()
		report(&f.Clusters[i], err)
	}
	_, err = Secret("", f.APITokenFile)
	report(&f.APITokenFile, err)
	_, err = f.Replica.Access()
	report(&f.Replica, err)
	if f.Heartbeat != nil {
		report(f.Heartbeat, f.Heartbeat.checkURL())
	}
	return errors.Join(problems...)
}

func (h *Heartbeat) checkURL() error {
	address, err := Secret(h.URL, h.URLFile)
	if err != nil {
		return err
	}
	_, err = webclient.ParseURL(address, nil)
	return err
}

// problem gives an error the position of a field. For an unreadable file it is a warning, at that file's name.
func (f *File) problem(at any, err error) error {
	position := f.doc.Of(at)
	file, isUnreadable := errors.AsType[unreadableFile](err)
	if isUnreadable {
		position = cmp.Or(f.pathsAt[file.path], position)
	}
	problem := f.doc.Problem(position, "%s", strings.ReplaceAll(err.Error(), "\n", "; "))
	problem.Warning = isUnreadable
	return problem
}
