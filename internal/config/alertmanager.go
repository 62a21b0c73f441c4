package config

import (
	"slices"

	"lagwatch/notifiers"
	"lagwatch/notifiers/alertmanager"
)

// Alertmanager configures a receiver for one Alertmanager cluster. It must list every peer.
type Alertmanager struct {
	URL             string     `yaml:"url"`
	URLs            []string   `yaml:"urls" jsonschema_description:"every peer, and no load balancer"`
	BearerToken     string     `yaml:"bearer_token"`
	BearerTokenFile string     `yaml:"bearer_token_file"`
	BasicAuth       *BasicAuth `yaml:"basic_auth"`
	TLS             *TLS       `yaml:"tls"`

	Headers     map[string]string `yaml:"headers" jsonschema_description:"such as X-Scope-OrgID, for Mimir"`
	HeadersFile map[string]string `yaml:"headers_file" jsonschema_description:"for each header, the file that holds its value"`
}

func (a *Alertmanager) check(f *File) {
	f.checkAccess(&a.BearerToken, &a.BearerTokenFile, a.BasicAuth, a.TLS)
	f.checkHeaderFiles(a.HeadersFile)
}

func (a *Alertmanager) open(o *opener) (notifiers.Receiver, error) {
	urls := slices.DeleteFunc(append([]string{a.URL}, a.URLs...), func(url string) bool { return url == "" })
	access := o.access(a.BearerToken, a.BearerTokenFile, a.BasicAuth, a.TLS)
	access.Headers = o.headers(a.Headers, a.HeadersFile)
	return alertmanager.New(urls, access, o.notes)
}

func (a *Alertmanager) holdsSecret() bool {
	return a.BearerToken != "" || a.BasicAuth.hasPassword() || len(a.Headers) > 0 || hasCredentials(a.URL) || hasCredentials(a.URLs...)
}
