package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	franzsasl "github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"lagwatch/internal/text/yamldoc"
)

const (
	oauthBearer = "oauthbearer"
	mskIAM      = "aws-msk-iam"
	gssAPI      = "gssapi"
)

var mechanisms = []string{"plain", "scram-sha-256", "scram-sha-512", oauthBearer, mskIAM, gssAPI}

// SASL configures how lagwatch authenticates to the brokers.
type SASL struct {
	Mechanism    string `yaml:"mechanism" jsonschema:"required,enum=plain,enum=scram-sha-256,enum=scram-sha-512,enum=oauthbearer,enum=aws-msk-iam,enum=gssapi,enum=GSSAPI"`
	Username     string `yaml:"username"`
	Password     string `yaml:"password"`
	PasswordFile string `yaml:"password_file"`

	TokenURL         string            `yaml:"token_url" jsonschema_description:"oauthbearer: where client credentials are exchanged for a token"`
	ClientID         string            `yaml:"client_id"`
	ClientSecret     string            `yaml:"client_secret"`
	ClientSecretFile string            `yaml:"client_secret_file"`
	Scopes           []string          `yaml:"scopes"`
	Extensions       map[string]string `yaml:"extensions" jsonschema_description:"oauthbearer: such as Confluent Cloud's logicalCluster and identityPoolId"`

	Region string `yaml:"region" jsonschema_description:"aws-msk-iam: by default the one in the broker's name"`

	KeytabFile   string `yaml:"keytab_file" jsonschema_description:"gssapi: holds the key of the principal in username"`
	Krb5ConfFile string `yaml:"krb5_conf_file" jsonschema_description:"gssapi: by default KRB5_CONFIG, or else /etc/krb5.conf"`
	ServiceName  string `yaml:"service_name" jsonschema_description:"gssapi: the first part of the brokers' principals; by default kafka"`

	// Only a properties file gives these.
	ticketCache string // gssapi: the name of the cache, in place of a keytab
	aws         awsIdentity
}

// Over returns the settings of s, with those of base where it has none. A secret and its file count as one setting.
func (s SASL) Over(base SASL) *SASL {
	base.Mechanism = cmp.Or(s.Mechanism, base.Mechanism)
	base.Username = cmp.Or(s.Username, base.Username)
	base.Region = cmp.Or(s.Region, base.Region)
	base.TokenURL = cmp.Or(s.TokenURL, base.TokenURL)
	base.ClientID = cmp.Or(s.ClientID, base.ClientID)
	base.KeytabFile = cmp.Or(s.KeytabFile, base.KeytabFile)
	base.Krb5ConfFile = cmp.Or(s.Krb5ConfFile, base.Krb5ConfFile)
	base.ServiceName = cmp.Or(s.ServiceName, base.ServiceName)
	if len(s.Scopes) > 0 {
		base.Scopes = s.Scopes
	}
	if len(s.Extensions) > 0 {
		base.Extensions = s.Extensions
	}
	if s.Password+s.PasswordFile != "" {
		base.Password, base.PasswordFile = s.Password, s.PasswordFile
	}
	if s.ClientSecret+s.ClientSecretFile != "" {
		base.ClientSecret, base.ClientSecretFile = s.ClientSecret, s.ClientSecretFile
	}
	return &base
}

// AsksForLogin is false if s has no more than details, such as a region.
func (s *SASL) AsksForLogin() bool {
	return cmp.Or(s.Mechanism, s.Username, s.Password, s.PasswordFile, s.TokenURL, s.ClientID, s.KeytabFile) != ""
}

func (s *SASL) mechanism() string { return strings.ReplaceAll(strings.ToLower(s.Mechanism), "_", "-") }

func (s *SASL) check() error {
	if s == nil {
		return nil
	}

	switch mechanism := s.mechanism(); {
	case !slices.Contains(mechanisms, mechanism):
		return fmt.Errorf("unknown SASL mechanism %.40q; %s", s.Mechanism, yamldoc.Suggest(mechanism, mechanisms))
	case mechanism == mskIAM: // AWS's SDK finds the credentials
	case mechanism == gssAPI:
		return s.checkKerberos()
	case mechanism == oauthBearer:
		if !isTokenURL(s.TokenURL) || s.ClientID == "" || !exactlyOne(s.ClientSecret, s.ClientSecretFile) {
			return errors.New("oauthbearer needs a token URL, a client id, and either a client secret or its file")
		}
	case s.Username == "" || !exactlyOne(s.Password, s.PasswordFile):
		return fmt.Errorf("%s needs a username, and either a password or its file", mechanism)
	}
	return nil
}

func exactlyOne(value, file string) bool { return (value == "") != (file == "") }

// open returns the mechanism, even with an error. The error says that the secret's file cannot be read now.
func (s *SASL) open() (sasl.Mechanism, error) {
	_, err := Secret("", cmp.Or(s.PasswordFile, s.ClientSecretFile))
	switch s.mechanism() {
	case oauthBearer:
		oauth := OAuth{s.TokenURL, s.ClientID, s.ClientSecret, s.ClientSecretFile, s.Scopes}
		return bearer(s.Extensions, oauth.tokens(nil)), err
	case gssAPI:
		return s.openKerberos()
	case mskIAM:
		return bearer(nil, (&mskSigner{region: s.Region, identity: s.aws}).token), err
	default:
		return &login{strings.ToUpper(s.mechanism()), s.startWithPassword}, err
	}
}

// startWithPassword starts a PLAIN or SCRAM exchange.
func (s *SASL) startWithPassword(ctx context.Context) (sasl.StateMachine, []byte, error) {
	password, err := Secret(s.Password, s.PasswordFile)
	if err != nil {
		return nil, nil, err
	}

	if !strings.HasPrefix(s.mechanism(), "scram") {
		return plain.Mechanism{Username: s.Username, Password: password}.Start(ctx)
	}
	auth := scram.Auth{User: s.Username, Pass: password}
	mechanism := auth.AsSha256Mechanism()
	if s.mechanism() == "scram-sha-512" {
		mechanism = auth.AsSha512Mechanism()
	}
	session, first, err := mechanism.Authenticate(ctx, "")
	return scramAnswer{session}, first, err
}

// A scramAnswer lets kafka-go use franz-go's SCRAM, which takes a password's bytes as they are, as Kafka does.
// kafka-go's own builds large tables of Unicode at every start.
type scramAnswer struct{ session franzsasl.Session }

func (a scramAnswer) Next(_ context.Context, challenge []byte) (bool, []byte, error) {
	return a.session.Challenge(challenge)
}

// A login is a SASL mechanism that reads its secret again for each connection, so that the secret can be rotated.
type login struct {
	name  string
	start func(context.Context) (sasl.StateMachine, []byte, error)
}

func (l *login) Name() string { return l.name }

func (l *login) Start(ctx context.Context) (sasl.StateMachine, []byte, error) { return l.start(ctx) }

// bearer implements OAUTHBEARER (RFC 7628).
func bearer(extensions map[string]string, token func(context.Context) (string, error)) sasl.Mechanism {
	return &login{"OAUTHBEARER", func(ctx context.Context) (sasl.StateMachine, []byte, error) {
		value, err := token(ctx)
		message := "n,,\x01auth=Bearer " + value + "\x01"
		for name, value := range extensions {
			message += name + "=" + value + "\x01"
		}
		return bearerAnswer{}, []byte(message + "\x01"), err
	}}
}

type bearerAnswer struct{}

// Next reports any challenge as a refusal, since a broker sends one only to reject the token. Otherwise the user
// would see just a closed connection.
func (bearerAnswer) Next(_ context.Context, challenge []byte) (bool, []byte, error) {
	if len(challenge) > 0 {
		return false, nil, errors.New("it refused the token; " +
			"check its audience, issuer and scope against the listener's settings")
	}
	return true, nil, nil
}
