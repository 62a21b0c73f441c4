package config

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"lagwatch/notifiers/netguard"
)

// OAuth says how to get tokens by the client credentials flow.
type OAuth struct {
	TokenURL         string   `yaml:"token_url" jsonschema:"required"`
	ClientID         string   `yaml:"client_id" jsonschema:"required"`
	ClientSecret     string   `yaml:"client_secret"`
	ClientSecretFile string   `yaml:"client_secret_file"`
	Scopes           []string `yaml:"scopes"`
}

func isTokenURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && strings.HasPrefix(u.Scheme, "http")
}

var oauthErrorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,3}$`)

// tokens returns a function that gets a token by OAuth's client credentials flow, and caches it until
// shortly before it expires.
func (o OAuth) tokens(guard *netguard.Guard) func(context.Context) (string, error) {
	caller := &http.Client{Timeout: 10 * time.Second, Transport: guard.Transport(http.DefaultTransport.(*http.Transport))}
	var mu sync.Mutex
	var token *oauth2.Token
	return func(ctx context.Context) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		if token.Valid() && !token.Expiry.IsZero() {
			return token.AccessToken, nil
		}

		secret, err := Secret(o.ClientSecret, o.ClientSecretFile)
		if err != nil {
			return "", err
		}
		client := clientcredentials.Config{
			ClientID:     o.ClientID,
			ClientSecret: secret,
			TokenURL:     o.TokenURL,
			Scopes:       o.Scopes,
		}
		token, err = client.Token(context.WithValue(ctx, oauth2.HTTPClient, caller))
		if err != nil {
			return "", tokenError(err)
		}
		return token.AccessToken, nil
	}
}

// tokenError rewords a failure to get a token. It leaves out the endpoint's response, which may echo a secret.
func tokenError(err error) error {
	var refused *oauth2.RetrieveError
	var failed *url.Error
	switch {
	case errors.As(err, &refused):
		return fmt.Errorf("the token endpoint answered HTTP %d %s; check the client id and secret",
			refused.Response.StatusCode, oauthErrorCode.FindString(refused.ErrorCode))
	case errors.As(err, &failed):
		return fmt.Errorf("cannot reach the token endpoint: %s; check its URL", failed.Err.Error())
	default:
		return errors.New("the token endpoint gave no token; check its URL")
	}
}
