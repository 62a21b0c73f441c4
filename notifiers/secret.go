package notifiers

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

const maxURL = 8192 // bytes

// A secret is a credential. It is a function so that no way of printing it can show its value.
type secret func() string

func hide(text string) secret {
	text = strings.TrimSpace(text) // a secret that was read from a file ends in a newline
	return func() string { return text }
}

// parseSecretURL checks a receiver's URL, which counts as a credential. Its error does not quote the URL.
func parseSecretURL(raw string) (secret, error) {
	hidden := hide(raw)
	if len(raw) > maxURL || !isWebAddress(hidden()) {
		return nil, fmt.Errorf("not a web address; give one that starts with https:// or http://, "+
			"of at most %d bytes", maxURL)
	}
	return hidden, nil
}

func isWebAddress(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// withoutURL strips the address that net/http puts in its errors.
func withoutURL(err error) error {
	var failed *url.Error
	if !errors.As(err, &failed) {
		return err
	}
	if failed.Timeout() {
		return fmt.Errorf("no answer within %s", sendTimeout)
	}
	// The error for a malformed response quotes that response, which may echo the request.
	if strings.Contains(failed.Err.Error(), "malformed") {
		return errors.New("it does not answer in HTTP; check the address")
	}
	return failed.Err
}
