package config

import (
	"errors"
	"regexp"
	"strings"
)

var appTokenSyntax = regexp.MustCompile(`^xapp-[!-~]{1,995}$`)

// ReadAppToken returns "" for a receiver that has none.
func (s *Slack) ReadAppToken() (string, error) {
	token, err := Secret(s.AppToken, s.AppTokenFile)
	token = strings.TrimSpace(token)
	if err == nil && token != "" && !appTokenSyntax.MatchString(token) {
		return "", errors.New("app_token must start with xapp-, and have at most 1,000 characters; " +
			"make one under App-Level Tokens, on the app's page Basic Information")
	}
	return token, err
}
