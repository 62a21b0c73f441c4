package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"lagwatch/internal/yamldoc"
)

const (
	oauthBearer = "oauthbearer"
	mskIAM      = "aws-msk-iam"
)

var mechanisms = []string{"plain", "scram-sha-256", "scram-sha-512", oauthBearer, mskIAM}

// SASL is how lagwatch logs in.
type SASL struct {
	Mechanism    string `yaml:"mechanism" jsonschema:"required,enum=plain,enum=scram-sha-256,enum=scram-sha-512,enum=oauthbearer,enum=aws-msk-iam"`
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
}

func (s *SASL) mechanism() string { return strings.ReplaceAll(strings.ToLower(s.Mechanism), "_", "-") }

func (s *SASL) check() error {
	if s == nil {
		return nil
	}
	oneOf := func(value, file string) bool { return (value == "") != (file == "") }
	switch mechanism := s.mechanism(); {
	case !slices.Contains(mechanisms, mechanism):
		return fmt.Errorf("unknown SASL mechanism %.40q; %s", s.Mechanism, yamldoc.Suggest(mechanism, mechanisms))
	case mechanism == oauthBearer:
		if u, err := url.Parse(s.TokenURL); err != nil || !strings.HasPrefix(u.Scheme, "http") || s.ClientID == "" || !oneOf(s.ClientSecret, s.ClientSecretFile) {
			return errors.New("oauthbearer needs a token URL, a client id, and either a client secret or its file")
		}
	case mechanism != mskIAM && (s.Username == "" || !oneOf(s.Password, s.PasswordFile)):
		return fmt.Errorf("%s needs a username, and either a password or its file", mechanism)
	}
	return nil
}

func (s *SASL) open() (sasl.Mechanism, error) {
	_, err := Secret("", cmp.Or(s.PasswordFile, s.ClientSecretFile))
	switch s.mechanism() {
	case oauthBearer:
		return bearer(s.Extensions, s.clientCredentials()), err
	case mskIAM:
		return bearer(nil, s.mskToken), err
	}
	return &login{strings.ToUpper(s.mechanism()), func(ctx context.Context) (sasl.StateMachine, []byte, error) {
		password, err := Secret(s.Password, s.PasswordFile)
		if err != nil {
			return nil, nil, err
		}
		var mechanism sasl.Mechanism = plain.Mechanism{Username: s.Username, Password: password}
		if algorithm := map[string]scram.Algorithm{"scram-sha-256": scram.SHA256, "scram-sha-512": scram.SHA512}[s.mechanism()]; algorithm != nil {
			mechanism, err = scram.Mechanism(algorithm, s.Username, password)
			if err != nil { // which quotes the password
				return nil, nil, errors.New("the username or password has a character that SCRAM does not allow")
			}
		}
		return mechanism.Start(ctx)
	}}, err
}

// A login starts afresh for each connection, with its secret as it then is.
type login struct {
	name  string
	start func(context.Context) (sasl.StateMachine, []byte, error)
}

func (l *login) Name() string { return l.name }

func (l *login) Start(ctx context.Context) (sasl.StateMachine, []byte, error) { return l.start(ctx) }

// bearer is OAUTHBEARER, as RFC 7628 has it.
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

// Next takes any challenge for the refusal that it is. Otherwise the user would see only a hang-up.
func (bearerAnswer) Next(_ context.Context, challenge []byte) (bool, []byte, error) {
	if len(challenge) > 0 {
		return false, nil, errors.New("it refused the token; check its audience, issuer and scope against the listener's settings")
	}
	return true, nil, nil
}

var oauthErrorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,3}$`)

// clientCredentials keeps a token until shortly before it expires. No error holds the endpoint's answer.
func (s *SASL) clientCredentials() func(context.Context) (string, error) {
	var mu sync.Mutex
	var token *oauth2.Token
	return func(ctx context.Context) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		if token.Valid() && !token.Expiry.IsZero() {
			return token.AccessToken, nil
		}
		secret, err := Secret(s.ClientSecret, s.ClientSecretFile)
		if err != nil {
			return "", err
		}
		client := clientcredentials.Config{ClientID: s.ClientID, ClientSecret: secret, TokenURL: s.TokenURL, Scopes: s.Scopes}
		token, err = client.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: 10 * time.Second}))
		var refused *oauth2.RetrieveError
		var failed *url.Error
		switch {
		case errors.As(err, &refused):
			return "", fmt.Errorf("the token endpoint answered HTTP %d %s; check the client id and secret", refused.Response.StatusCode, oauthErrorCode.FindString(refused.ErrorCode))
		case errors.As(err, &failed):
			return "", fmt.Errorf("cannot reach the token endpoint: %s; check its URL", failed.Err.Error())
		case err != nil:
			return "", errors.New("the token endpoint gave no token; check its URL")
		}
		return token.AccessToken, nil
	}
}

var mskHost = regexp.MustCompile(`\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com`)

// mskToken signs with the credentials that AWS's SDK finds, which it keeps fresh itself.
func (s *SASL) mskToken(ctx context.Context) (string, error) {
	region := s.Region
	if broker := sasl.MetadataFromContext(ctx); region == "" && broker != nil {
		if match := mskHost.FindStringSubmatch(broker.Host); match != nil {
			region = match[1]
		}
	}
	if region == "" {
		return "", errors.New("the broker's name does not give its AWS region; set the SASL region")
	}
	token, _, err := signer.GenerateAuthToken(ctx, region)
	if err != nil {
		return "", fmt.Errorf("no AWS credentials (%s); give lagwatch a role, or set AWS_ACCESS_KEY_ID", err.Error())
	}
	return token, nil
}
