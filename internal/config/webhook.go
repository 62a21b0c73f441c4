package config

import (
	"strings"

	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/notifiers/webhook"
)

// Webhook configures a receiver that is sent Alertmanager's webhook payload, or a custom body.
type Webhook struct {
	URL               string            `yaml:"url"`
	URLFile           string            `yaml:"url_file"`
	BearerToken       string            `yaml:"bearer_token"`
	BearerTokenFile   string            `yaml:"bearer_token_file"`
	BasicAuth         *BasicAuth        `yaml:"basic_auth"`
	Headers           map[string]string `yaml:"headers"`
	HeadersFile       map[string]string `yaml:"headers_file" jsonschema_description:"for each header, the file that holds its value"`
	TLS               *TLS              `yaml:"tls"`
	SigningSecret     string            `yaml:"signing_secret"`
	SigningSecretFile string            `yaml:"signing_secret_file"`
	Signature         string            `yaml:"signature" jsonschema:"enum=standard,enum=dingtalk,enum=feishu"`
	Body              map[string]any    `yaml:"body" jsonschema_description:"sent as JSON; each string in it is a template"`
	StatusField       string            `yaml:"status_field" jsonschema_description:"the field of a 200's JSON that is 0 on success"`
	RetryCodes        []yamldoc.Code    `yaml:"retry_codes" jsonschema_description:"its values that pass with time"`
	PerMinute         int               `yaml:"per_minute" jsonschema_description:"the most messages that the service takes"`
}

func (w *Webhook) check(f *File) {
	f.checkRequiredSecret(w, "url", &w.URL, &w.URLFile)
	f.checkOptionalSecret("signing_secret", &w.SigningSecret, &w.SigningSecretFile)
	f.checkAccess(&w.BearerToken, &w.BearerTokenFile, w.BasicAuth, w.TLS)
	f.checkHeaderFiles(w.HeadersFile)
	if w.Signature != "" && w.SigningSecret+w.SigningSecretFile == "" {
		f.fail(&w.Signature, "a signature needs signing_secret, or signing_secret_file")
	}
}

func (w *Webhook) open(o *opener) (notifiers.Receiver, error) {
	hook := webhook.Config{
		URL:           o.secret(w.URL, w.URLFile, placeholderURL),
		Access:        o.access(w.BearerToken, w.BearerTokenFile, w.BasicAuth, w.TLS),
		Signature:     strings.ToLower(w.Signature),
		SigningSecret: o.secret(w.SigningSecret, w.SigningSecretFile, ""),
		Body:          w.Body,
		StatusField:   w.StatusField,
		PerMinute:     w.PerMinute,
	}
	for _, code := range w.RetryCodes {
		hook.RetryCodes = append(hook.RetryCodes, int(code))
	}

	hook.Headers = o.headers(w.Headers, w.HeadersFile)
	return webhook.New(hook)
}

// holdsSecret counts the address, the body and every header but lagwatch's one, since services put their keys in all of those.
func (w *Webhook) holdsSecret() bool {
	return w.URL+w.BearerToken+w.SigningSecret != "" || w.BasicAuth.hasPassword() || len(w.Headers) > 1 || w.Body != nil
}
