package config

import (
	"context"
	"strings"

	"lagwatch/notifiers"
	"lagwatch/notifiers/email"
)

// Email configures a receiver that sends mail through an SMTP server.
type Email struct {
	To           []string `yaml:"to" jsonschema:"required"`
	From         string   `yaml:"from" jsonschema:"required"`
	SMTP         string   `yaml:"smtp" jsonschema:"required" jsonschema_description:"the server's HOST:PORT"`
	TLS          string   `yaml:"tls" jsonschema:"enum=starttls,enum=implicit,enum=none" jsonschema_description:"by default implicit on port 465, and otherwise starttls"`
	CAFile       string   `yaml:"ca_file" jsonschema_description:"PEM; by default the system's authorities"`
	ServerName   string   `yaml:"server_name" jsonschema_description:"the name in the server's certificate, if that is not the one dialled"`
	Username     string   `yaml:"username"`
	Password     string   `yaml:"password"`
	PasswordFile string   `yaml:"password_file"`
	OAuth        *OAuth   `yaml:"oauth" jsonschema_description:"logs in with XOAUTH2, in place of a password"`
}

func (e *Email) check(f *File) {
	f.checkOptionalSecret("password", &e.Password, &e.PasswordFile)
	f.checkOptionalSecret("ca", new(string), &e.CAFile)
	hasPassword := e.Password+e.PasswordFile != ""
	if (e.Username != "") != (hasPassword || e.OAuth != nil) || (hasPassword && e.OAuth != nil) {
		f.fail(e, "to log in, email needs both username, and password or password_file; or username and oauth")
	}
	if o := e.OAuth; o != nil {
		f.checkRequiredSecret(o, "client_secret", &o.ClientSecret, &o.ClientSecretFile)
		if o.TokenURL != "" && !isTokenURL(o.TokenURL) {
			f.fail(&o.TokenURL, "token_url must start with https://")
		}
	}
	if strings.EqualFold(e.TLS, "none") && e.CAFile+e.ServerName != "" {
		f.fail(&e.TLS, "with tls: none, no certificate is checked; leave out ca_file and server_name, or turn TLS on")
	}
}

func (e *Email) open(o *opener) (notifiers.Receiver, error) {
	access := o.access("", "", nil, &TLS{CAFile: e.CAFile, ServerName: e.ServerName})
	var token func(context.Context) (string, error)
	if e.OAuth != nil {
		oauth := *e.OAuth // with its secret read now, while its file is known to be the team's own
		oauth.ClientSecret, oauth.ClientSecretFile = o.secret(oauth.ClientSecret, oauth.ClientSecretFile, "secret"), ""
		token = oauth.tokens(o.guard)
	}
	return email.New(email.Config{
		Token:      token,
		Guard:      o.guard,
		To:         e.To,
		From:       e.From,
		SMTP:       e.SMTP,
		Encryption: strings.ToLower(e.TLS),
		TLS:        access.TLS,
		Username:   e.Username,
		Password:   o.secret(e.Password, e.PasswordFile, "password"),
	})
}

func (e *Email) holdsSecret() bool {
	return e.Password != "" || (e.OAuth != nil && e.OAuth.ClientSecret != "")
}
