package webclient

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
)

const maxURL = 8192 // bytes

// ParseURL checks a receiver's URL, which counts as a credential, and which the guard must allow. Its error does not quote the URL.
func ParseURL(raw string, guard *netguard.Guard) (notifiers.Secret, error) {
	hidden := notifiers.Hide(raw)
	u, err := url.Parse(hidden())
	if len(raw) > maxURL || err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, fmt.Errorf("not a web address; give one that starts with https:// or http://, "+
			"of at most %d bytes", maxURL)
	}
	return hidden, guard.CheckHost(u.Hostname())
}

// WithoutURL strips the address that net/http puts in its errors.
func WithoutURL(err error) error {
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
