package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
	"lagwatch/rules"
)

const maxReceivers = 500

// A Receiver is a named destination for alerts. Exactly one of its other fields must be set.
type Receiver struct {
	Name         string        `yaml:"name" jsonschema:"required"`
	Slack        *Slack        `yaml:"slack"`
	Webhook      *Webhook      `yaml:"webhook"`
	PagerDuty    *PagerDuty    `yaml:"pagerduty"`
	Alertmanager *Alertmanager `yaml:"alertmanager"`
	Email        *Email        `yaml:"email"`
}

// Slack configures a Slack receiver, with either an incoming webhook, or a bot's token and a channel.
type Slack struct {
	WebhookURL     string                      `yaml:"webhook_url"`
	WebhookURLFile string                      `yaml:"webhook_url_file"`
	Token          string                      `yaml:"token" jsonschema_description:"a bot's, with the scope chat:write; gives each incident a thread"`
	TokenFile      string                      `yaml:"token_file"`
	AppToken       string                      `yaml:"app_token" jsonschema_description:"the app's, with the scope connections:write; gives pages their buttons"`
	AppTokenFile   string                      `yaml:"app_token_file"`
	Channel        string                      `yaml:"channel"`
	Mentions       map[rules.Severity][]string `yaml:"mentions" jsonschema_description:"for each severity: @here, @channel, or ids of users and user groups"`
	APIURL         string                      `yaml:"api_url"`
}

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

// BasicAuth holds the credentials for HTTP basic authentication.
type BasicAuth struct {
	Username     string `yaml:"username" jsonschema:"required"`
	Password     string `yaml:"password"`
	PasswordFile string `yaml:"password_file"`
}

// PagerDuty configures a receiver for the Events API v2 integration of a PagerDuty service.
type PagerDuty struct {
	RoutingKey     string `yaml:"routing_key"`
	RoutingKeyFile string `yaml:"routing_key_file"`
	URL            string `yaml:"url" jsonschema_description:"by default https://events.pagerduty.com/v2/enqueue"`
}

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

var receiverName = regexp.MustCompile(`^[\pL\d_][\pL\d_.@ -]*$`)

func (f *File) checkReceivers() {
	if len(f.Receivers) > maxReceivers {
		f.fail(&f.Receivers, "more than %d receivers; send to an Alertmanager, and route there", maxReceivers)
	}
	for i := range f.Receivers {
		r := &f.Receivers[i]
		f.checkReceiverName(r, f.Receivers[:i])
		switch {
		case r.countKinds() != 1:
			f.fail(r, "a receiver needs exactly one of slack, webhook, pagerduty, alertmanager and email")
		case r.Slack != nil:
			f.checkSlack(r.Slack)
		case r.Webhook != nil:
			f.checkWebhook(r.Webhook)
		case r.Email != nil:
			f.checkEmail(r.Email)
		case r.PagerDuty != nil:
			f.checkRequiredSecret(r.PagerDuty, "routing_key", &r.PagerDuty.RoutingKey, &r.PagerDuty.RoutingKeyFile)
		default:
			am := r.Alertmanager
			f.checkAccess(&am.BearerToken, &am.BearerTokenFile, am.BasicAuth, am.TLS)
			f.checkHeaderFiles(am.HeadersFile)
		}
	}
}

func (f *File) checkReceiverName(r *Receiver, earlier []Receiver) {
	switch {
	case r.Name == "": // the decoder reports a missing name
	case !receiverName.MatchString(r.Name) || len([]rune(r.Name)) > 128:
		f.fail(&r.Name, "a receiver's name can have up to 128 letters, digits, spaces and _ . @ -")
	case slices.ContainsFunc(earlier, func(other Receiver) bool { return other.Name == r.Name }):
		f.fail(&r.Name, "two receivers are named %q; rename one", r.Name)
	}
}

func (r *Receiver) countKinds() (n int) {
	for _, given := range []bool{r.Slack != nil, r.Webhook != nil, r.PagerDuty != nil, r.Alertmanager != nil, r.Email != nil} {
		if given {
			n++
		}
	}
	return n
}

func (f *File) checkSlack(s *Slack) {
	f.checkOptionalSecret("webhook_url", &s.WebhookURL, &s.WebhookURLFile)
	f.checkOptionalSecret("token", &s.Token, &s.TokenFile)
	f.checkOptionalSecret("app_token", &s.AppToken, &s.AppTokenFile)

	hasWebhook := s.WebhookURL != "" || s.WebhookURLFile != ""
	hasToken := s.Token != "" || s.TokenFile != ""
	isWebhook := hasWebhook && !hasToken && s.Channel == ""
	isBot := hasToken && !hasWebhook && s.Channel != ""
	if !isWebhook && !isBot {
		f.fail(s, `slack needs either webhook_url, or token and channel; put a channel that starts with # in quotes`)
	}
	if isWebhook && s.AppToken+s.AppTokenFile != "" {
		f.fail(s, "an incoming webhook cannot have buttons; leave out app_token, or give token and channel in place of webhook_url")
	}
}

func (f *File) checkWebhook(w *Webhook) {
	f.checkRequiredSecret(w, "url", &w.URL, &w.URLFile)
	f.checkOptionalSecret("signing_secret", &w.SigningSecret, &w.SigningSecretFile)
	f.checkAccess(&w.BearerToken, &w.BearerTokenFile, w.BasicAuth, w.TLS)
	f.checkHeaderFiles(w.HeadersFile)
	if w.Signature != "" && w.SigningSecret+w.SigningSecretFile == "" {
		f.fail(&w.Signature, "a signature needs signing_secret, or signing_secret_file")
	}
}

func (f *File) checkHeaderFiles(files map[string]string) {
	for name, file := range files {
		f.checkOptionalSecret("headers", new(string), &file)
		files[name] = file
	}
}

// checkAccess checks the credentials and TLS settings of an HTTP client.
func (f *File) checkAccess(token, tokenFile *string, basic *BasicAuth, t *TLS) {
	f.checkOptionalSecret("bearer_token", token, tokenFile)
	if basic != nil {
		f.checkRequiredSecret(basic, "password", &basic.Password, &basic.PasswordFile)
		if *token+*tokenFile != "" {
			f.fail(basic, "give basic_auth or a bearer token, not both")
		}
	}

	if err := t.check(); err != nil {
		f.fail(t, "%v", err)
	} else if t != nil {
		for _, file := range []*string{&t.CAFile, &t.CertFile, &t.KeyFile} {
			f.checkOptionalSecret("tls", new(string), file)
		}
	}
}

// An opener reads one receiver's secrets, and builds its notifier. If it cannot read a secret, it records the
// error and goes on with a placeholder, so that the receiver's other settings are still checked.
type opener struct {
	guard *netguard.Guard
	errs  []error
}

func (o *opener) secret(value, file, placeholder string) string {
	text, err := Secret(value, file)
	o.errs = append(o.errs, err)
	if err != nil {
		return placeholder
	}
	return text
}

func (o *opener) access(token, tokenFile string, basic *BasicAuth, t *TLS) notifiers.Access {
	access := notifiers.Access{BearerToken: o.secret(token, tokenFile, ""), Guard: o.guard}
	if basic != nil {
		access.Username = basic.Username
		access.Password = o.secret(basic.Password, basic.PasswordFile, "")
	}
	var err error
	access.TLS, err = t.load()
	o.errs = append(o.errs, err)
	return access
}

const placeholderURL = "https://example.com"

func (o *opener) open(r *Receiver, notes notifiers.Notes) (notifiers.Notifier, error) {
	switch {
	case r.Slack != nil:
		return o.slack(r.Slack, notes)
	case r.PagerDuty != nil:
		key := o.secret(r.PagerDuty.RoutingKey, r.PagerDuty.RoutingKeyFile, strings.Repeat("0", 32))
		return notifiers.NewPagerDuty(key, r.PagerDuty.URL, o.guard, notes)
	case r.Alertmanager != nil:
		return o.alertmanager(r.Alertmanager, notes)
	case r.Email != nil:
		return o.email(r.Email)
	default:
		return o.webhook(r.Webhook)
	}
}

func (o *opener) slack(s *Slack, notes notifiers.Notes) (notifiers.Notifier, error) {
	if s.Channel == "" {
		return notifiers.NewSlack(o.secret(s.WebhookURL, s.WebhookURLFile, placeholderURL), s.Mentions, o.guard)
	}
	_, err := s.ReadAppToken()
	o.errs = append(o.errs, err)
	bot := notifiers.SlackBot{
		Token:    o.secret(s.Token, s.TokenFile, "token"),
		Channel:  s.Channel,
		Mentions: s.Mentions,
		APIURL:   s.APIURL,
		Guard:    o.guard,
	}
	return notifiers.NewSlackBot(bot, notes)
}

func (o *opener) alertmanager(a *Alertmanager, notes notifiers.Notes) (notifiers.Notifier, error) {
	urls := slices.DeleteFunc(append([]string{a.URL}, a.URLs...), func(url string) bool { return url == "" })
	access := o.access(a.BearerToken, a.BearerTokenFile, a.BasicAuth, a.TLS)
	access.Headers = o.headers(a.Headers, a.HeadersFile)
	return notifiers.NewAlertmanager(urls, access, notes)
}

func (o *opener) webhook(w *Webhook) (notifiers.Notifier, error) {
	hook := notifiers.Webhook{
		URL:           o.secret(w.URL, w.URLFile, placeholderURL),
		Access:        o.access(w.BearerToken, w.BearerTokenFile, w.BasicAuth, w.TLS),
		Signature:     notifiers.Signature(strings.ToLower(w.Signature)),
		SigningSecret: o.secret(w.SigningSecret, w.SigningSecretFile, ""),
		Body:          w.Body,
		StatusField:   w.StatusField,
		PerMinute:     w.PerMinute,
	}
	for _, code := range w.RetryCodes {
		hook.RetryCodes = append(hook.RetryCodes, int(code))
	}

	hook.Headers = o.headers(w.Headers, w.HeadersFile)
	return notifiers.NewWebhook(hook)
}

func (o *opener) headers(values, files map[string]string) map[string]string {
	headers := map[string]string{}
	maps.Copy(headers, values)
	for name, file := range files {
		headers[name] = o.secret("", file, "")
	}
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.TrimSpace(value)) {
			o.errs = append(o.errs, errors.New("a header's name can have only letters, digits and -, and its value only one line"))
			break
		}
	}
	return headers
}

// OpenReceivers builds a notifier for each receiver, which reads its secrets and checks its templates. It opens no
// connection. An unreadable file gives a [yamldoc.Problem] that is marked as a warning.
func (f *File) OpenReceivers(notes func(receiver string) notifiers.Notes) (map[string]notifiers.Notifier, error) {
	all := map[string]notifiers.Notifier{}
	var problems []error
	for i := range f.Receivers {
		r := &f.Receivers[i]
		o := opener{guard: f.guard}
		notifier, err := o.open(r, notes(r.Name))
		all[r.Name] = notifier
		for _, err := range append(o.errs, err) {
			if err != nil {
				problems = append(problems, f.problem(r, fmt.Errorf("receiver %s: %w", r.Name, err)))
			}
		}
	}
	return all, errors.Join(problems...)
}
